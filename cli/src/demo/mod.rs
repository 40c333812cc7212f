//! `domgym demo`: serves the shop, and explores it as it would any other app.

mod orders;
mod shop;

use std::net::Ipv4Addr;
use std::path::Path;

use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::paint::Paint;
use domgym_env::App;
use domgym_hunt::store::format::Ending;
use tokio::net::TcpListener;

use self::orders::Orders;
pub use self::shop::Edition;
use crate::config::Configuration;
use crate::terminal;

/// Passes if the run confirms planted bugs in the shop, or finds nothing in its healthy twin.
pub async fn explore(
    edition: Edition,
    port: u16,
    mut configuration: Configuration,
    interrupts: &mut Interrupts,
) -> Result<Exit> {
    configuration.settings.env.url = open(edition, port, None).await?;
    configuration.settings.env.invariants = vec![shop::invariant()];
    // No page depends on earlier orders. Saying so lets replays leave them out.
    configuration.settings.env.app = Some(App { reset: Some("true".into()), ..App::default() });
    terminal::tell(&format!(
        "Serving {edition}. The explorer is told its address, and that no price may read $NaN."
    ));
    let report = crate::commands::explore::explore(&configuration, interrupts).await?;
    if report.ended == Ending::Interrupted {
        return Ok(Exit::CouldNotRun);
    }
    let failed = |message: &str| Error { exit: Exit::Failed, ..Error::could_not_run(message) };
    let result = match (edition, report.confirmed()) {
        (Edition::Planted, 0) => {
            return Err(failed("the demo confirmed none of the planted bugs")
                .with_hint("give it more --steps and --time, and check the set-up with `domgym doctor`"));
        }
        (Edition::Planted, confirmed) => {
            format!("Confirmed {confirmed} of the {} planted bugs.", shop::PLANTED_BUGS)
        }
        (Edition::Healthy, _) if report.findings.is_empty() => "No bugs, and no false alarms.".to_owned(),
        (Edition::Healthy, _) => return Err(failed("the run has findings in a shop without bugs")),
    };
    let command = Paint::stdout().strong("domgym explore http://localhost:3000");
    terminal::print(&format!("\n{result} Now try a test copy of your own app:\n\n    {command}\n"))?;
    Ok(Exit::Fine)
}

/// Prints the shop's address, and serves it until asked to stop.
pub async fn serve(
    edition: Edition,
    port: u16,
    data: Option<&Path>,
    interrupts: &mut Interrupts,
) -> Result<Exit> {
    let url = open(edition, port, data).await?;
    terminal::tell(&format!("Serving {edition}, until Ctrl-C."));
    terminal::print(&format!("{url}\n"))?;
    interrupts.next().await;
    Ok(Exit::Fine)
}

/// Serves the shop for as long as the runtime lives, and returns its address.
async fn open(edition: Edition, port: u16, data: Option<&Path>) -> Result<String> {
    let orders = Orders::open(edition, data)
        .map_err(|error| Error::could_not_run(format!("the shop cannot keep its orders: {error}")))?;
    let refused = |error: std::io::Error| {
        Error::could_not_run(format!("cannot listen on 127.0.0.1:{port}: {error}"))
            .with_hint("leave out --port, and a free one is taken")
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(refused)?;
    let address = listener.local_addr().map_err(refused)?;
    tokio::spawn(axum::serve(listener, shop::router(edition, orders)).into_future());
    Ok(format!("http://{address}/"))
}
