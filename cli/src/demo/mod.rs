//! `domgym demo`: serves the shop, and explores it as it would any other app.

mod orders;
mod shop;

use std::net::Ipv4Addr;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::paint::Paint;
use domgym_check::settings::Settings;
use domgym_env::App;
use domgym_env::duration::Time;
use domgym_hunt::options::{PolicyKind, RunOptions};
use domgym_hunt::store::format::EndReason;
use tokio::net::TcpListener;

use self::orders::Orders;
use crate::commands::explore::explore;
use crate::config::Configuration;
use crate::flags::BrowserArgs;
use crate::terminal;

#[derive(Debug, clap::Args)]
pub struct DemoArgs {
    /// Use the shop's twin, which has no bugs
    #[arg(long)]
    healthy: bool,
    /// Only serve the shop, until Ctrl-C
    #[arg(long, conflicts_with_all = ["steps", "time", "confirm_time", "seed", "out", "policy"])]
    serve: bool,
    /// The shop's port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// With --serve: a folder for the shop's database and log, shop.db and shop.log [default: none are kept]
    #[arg(long, value_name = "DIR", requires = "serve")]
    data: Option<PathBuf>,
    /// Stop after this many steps
    #[arg(long, value_name = "N", default_value = "600")]
    steps: NonZeroU64,
    /// Stop after this long, if that comes first
    #[arg(long, value_name = "DURATION", default_value = "2m")]
    time: Time,
    /// The longest to spend afterwards on confirming and shortening findings
    #[arg(long, value_name = "DURATION", default_value = "5m")]
    confirm_time: Time,
    /// The seed of every random choice
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// A new or empty folder for the report [default: a new one in ./domgym-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Make no experiments, and so look only for the bugs that give a signal
    #[arg(long)]
    no_experiments: bool,
    /// What chooses the actions [default: hybrid]
    #[arg(long)]
    policy: Option<PolicyKind>,
    #[command(flatten)]
    browser: BrowserArgs,
}

/// The shop with its bugs, or its twin without them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
enum Edition {
    #[strum(to_string = "a small shop with planted bugs")]
    Planted,
    #[strum(to_string = "a small shop without bugs")]
    Healthy,
}

pub async fn demo(args: DemoArgs) -> Result<Exit> {
    let edition = if args.healthy { Edition::Healthy } else { Edition::Planted };
    let url = open(edition, args.port, args.data.as_deref()).await?;
    if !args.serve {
        return explore_shop(edition, url, args).await;
    }
    let mut interrupts = Interrupts::catch()?;
    terminal::status(&format!("Serving {edition}, until Ctrl-C."));
    terminal::print(&format!("{url}\n"))?;
    interrupts.next().await;
    Ok(Exit::Fine)
}

/// Passes if the run confirms planted bugs in the shop, or finds nothing in its healthy twin.
async fn explore_shop(edition: Edition, url: String, args: DemoArgs) -> Result<Exit> {
    // No configuration file is read: one in the working folder is about another app.
    let mut settings = Settings::default();
    args.browser.apply(&mut settings.env);
    settings.env.url = url;
    settings.env.invariants = vec![shop::invariant()];
    // No page depends on earlier orders. Saying so lets replays leave them out.
    settings.env.app = Some(App { reset: Some("true".into()), ..App::default() });
    let run = RunOptions {
        steps: Some(args.steps),
        time: Some(args.time),
        confirm_time: Some(args.confirm_time),
        seed: Some(args.seed),
        out: args.out,
        policy: args.policy,
        experiments: Some(!args.no_experiments),
        ..RunOptions::default()
    };
    terminal::status(&format!(
        "Serving {edition}. The explorer is told its address, and that no price may read $NaN."
    ));
    let report = explore(&Configuration { settings, run, ..Configuration::default() }).await?;
    if report.ended == EndReason::Interrupted {
        return Ok(Exit::CouldNotRun);
    }
    let failed = |message: &str| Error { exit: Exit::Failed, ..Error::could_not_run(message) };
    let result = match (edition, report.findings.iter().filter(|finding| finding.confirmed).count()) {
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
