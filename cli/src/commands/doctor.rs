//! `domgym doctor`: whether all that a run needs is here and works.

use domgym_check::error::{Error, Exit, Result};
use domgym_check::paint::Paint;
use domgym_env::text::printable;
use domgym_env::{BrowserInfo, Config, Layout, Observation, Page, probe_browser, probe_sandbox};
use domgym_policy::{Model, ModelPolicy, Policy, probe_runtime};

use crate::terminal;

const DESKTOP: &str = "desktop apps";

/// Prints one line for each check. It starts the browser and runs the model, rather than look for files.
pub async fn doctor(config: &Config) -> Result<Exit> {
    let confinement = probe_sandbox().await.map(|()| "a sandbox with its own display starts".to_owned());
    let mut checks = match probe_browser(config).await {
        Ok(browser) => vec![("browser", Ok(describe(&browser))), ("sandbox", Ok(sandbox(&browser, config)))],
        Err(error @ domgym_env::Error::Sandbox { .. }) => vec![("sandbox", Err(error.into()))],
        Err(error) => vec![("browser", Err(error.into()))],
    };
    match probe_runtime() {
        Ok(runtime) => {
            checks.push(("ONNX Runtime", Ok(format!("{} at {}", runtime.version, runtime.path.display()))));
            checks.push(("model", try_shipped_model()));
        }
        Err(error) => checks.push(("ONNX Runtime", Err(error.into()))),
    }
    let paint = Paint::stdout();
    checks.push((DESKTOP, confinement.map_err(Error::from)));
    // A web app needs no such sandbox, and a program no browser.
    let is_needed = |name: &str| {
        if config.is_served() { name != DESKTOP } else { !["browser", "sandbox"].contains(&name) }
    };
    let lines: String =
        checks.iter().map(|(name, result)| line(name, result, is_needed(name), paint)).collect();
    terminal::print(&format!("domgym {}\n{lines}", env!("CARGO_PKG_VERSION")))?;
    Ok(if checks.iter().all(|(name, result)| result.is_ok() || !is_needed(name)) {
        Exit::Fine
    } else {
        Exit::CouldNotRun
    })
}

fn describe(browser: &BrowserInfo) -> String {
    let build = if browser.headless_shell { "the headless shell" } else { "a full browser" };
    format!("{} at {} ({build})", browser.version, browser.path.display())
}

fn sandbox(browser: &BrowserInfo, config: &Config) -> String {
    let state = match (browser.sandbox, config.no_sandbox) {
        (true, _) => "on",
        (false, true) => "off, as asked",
        (false, false) => "off, because Chromium has none for root",
    };
    state.to_owned()
}

fn try_shipped_model() -> Result<String> {
    let (name, version) = (Model::explorer_for(Layout::latest()), Layout::latest().version);
    let blank =
        Observation::of_page(Page::default(), None, &Config { layout: Some(version), ..Config::default() });
    ModelPolicy::new(Model::load(name)?, 0).decide(&blank)?;
    Ok(format!("{name} loads and runs (observation layout {version})"))
}

fn line(name: &str, result: &Result<String>, is_needed: bool, paint: Paint) -> String {
    match result {
        Ok(found) => format!("{}      {name:<12}  {}\n", paint.good("ok"), printable(found)),
        Err(Error { message, hint, .. }) => {
            let hint = hint.as_ref().map(|hint| format!("{:22}hint: {}\n", "", printable(hint)));
            let label = if is_needed { paint.bad("failed") } else { paint.caution("unused") };
            format!("{label}  {name:<12}  {}\n{}", printable(message), hint.unwrap_or_default())
        }
    }
}
