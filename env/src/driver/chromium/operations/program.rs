//! The beginning and the end of an Electron app, which opens and closes its own windows.

use std::time::Duration;

use super::navigate::{START_LIMIT, forget_history, load};
use super::{Browser, Result};
use crate::driver::chromium::page_scripts;
use crate::driver::sandbox::Ending;
use crate::driver::{ErrorLog, Reaction, TabFailure};
use crate::error::Error;

/// How long a program may take to end once its pipe or its last window has closed.
const ENDING_LIMIT: Duration = Duration::from_secs(2);

/// Waits until the app's first window has a document.
pub(super) async fn await_window(browser: &mut Browser, seed: u64) -> Result<()> {
    browser.hooks = page_scripts::hooks(&browser.setup, seed, browser.access);
    let loaded_early = |browser: &Browser| {
        browser.program.as_ref().map(|it| it.first_page.clone()).filter(|url| !url.is_empty())
    };
    let shown = |browser: &Browser| {
        Some(browser.tab().ok()?.url().to_owned()).filter(|url| !["", "about:blank"].contains(&&**url))
    };
    browser.wait_for(START_LIMIT, |browser| loaded_early(browser).or(shown(browser)).is_some()).await?;
    // Its scripts ran before our hooks could.
    if let Some(url) = loaded_early(browser) {
        load(browser, &url).await?;
    }
    let (url, setup) = (shown(browser), browser.setup.clone());
    let (Some(running), Some(program)) = (&mut browser.program, &setup.config.electron) else {
        return Err(Error::NeedsReset.into());
    };
    running.first_page =
        url.ok_or_else(|| running.sandbox.failure_to_start(program, "it opened no window"))?;
    forget_history(browser);
    Ok(())
}

/// `url`, or the app's start page if `url` stands for the app.
pub(super) fn address_of(browser: &Browser, url: &str) -> String {
    browser
        .program
        .as_ref()
        .filter(|_| url == browser.setup.config.url)
        .map_or(url, |it| &it.first_page)
        .to_owned()
}

/// The reaction of a step that was cut short, if that was because the app has quit or crashed.
pub(crate) async fn last_reaction(browser: &mut Browser) -> Option<Reaction> {
    let (has_window, running) = (!browser.targets.tabs.is_empty(), browser.program.as_mut()?);
    let began = std::time::Instant::now();
    while running.sandbox.ending().is_none() && began.elapsed() < ENDING_LIMIT {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let ending = running.sandbox.ending();
    if ending.is_none() && has_window {
        return None;
    }
    let (output, url) = (running.sandbox.take_output(), running.first_page.clone());
    let failure =
        |ending| TabFailure { hang: None, ending: Some(ending), url: url.clone(), last_dialog: None };
    let tab_failure = ending.and_then(Ending::failure).map(failure);
    let errors = vec![ErrorLog { tab_failure, output, url, ..ErrorLog::default() }];
    Some(Reaction { is_dead: true, had_effect: true, errors, ..Reaction::default() })
}
