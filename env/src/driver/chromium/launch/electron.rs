//! Starts an Electron app in a sandbox. It is a Chromium that opens its own windows.

use std::sync::Arc;

use crate::config::{Config, Program};
use crate::driver::chromium::protocol::{AnyCommand, Connection, Pipe};
use crate::driver::sandbox::{START_LIMIT, Sandbox};
use crate::error::{Error, Result};

/// Chromium's own sandbox cannot be set up inside ours, and the app's window may be under another.
const FLAGS: [&str; 8] = [
    "--remote-debugging-pipe",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-site-isolation-trials",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--password-store=basic",
];

pub(crate) struct Running {
    pub sandbox: Sandbox,
    /// What its first window loaded, which is its start page.
    pub first_page: String,
}

/// Gives the app once it has answered. It gets `commands` before it can open a window.
pub(crate) async fn start(
    config: &Config,
    program: &Program,
    commands: &[AnyCommand],
) -> Result<(Running, Connection)> {
    let failed = |error: std::io::Error| Error::Confinement(error.to_string());
    let ((app_reads, we_write), (we_read, app_writes)) =
        (std::io::pipe().map_err(failed)?, std::io::pipe().map_err(failed)?);
    let flags: Vec<_> =
        FLAGS.into_iter().map(str::to_owned).chain(config.browser_args.iter().cloned()).collect();
    let mut sandbox =
        Sandbox::new(config, program, &flags, vec![app_reads.into(), app_writes.into()]).await?;
    let pipe = Pipe::new(we_read.into(), we_write.into());
    let mut connection = Connection::new(Arc::new(pipe.into())).map_err(failed)?;
    sandbox.start();
    let Ok(Some(version)) =
        tokio::time::timeout(START_LIMIT, super::product_before(&mut connection, commands)).await
    else {
        return Err(sandbox.failure_to_start(program, "it did not answer as Electron does"));
    };
    let path = program.0[0].clone().into();
    super::recent_enough(super::BrowserInfo { path, version, headless_shell: false, sandbox: true })?;
    Ok((Running { sandbox, first_page: String::new() }, connection))
}
