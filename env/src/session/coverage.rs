//! The lines of source that a session has run, on the server and in the browser.

use std::time::Duration;

use super::Session;
use crate::driver::{BrowserSource, Reaction, Scripts};
use crate::page::Coverage;

const DOWNLOAD_LIMIT: Duration = Duration::from_secs(15);

impl Session {
    /// The lines of `app.source` that the server has reported since the last call. Each is among them at least
    /// the first time that it runs in an episode.
    pub fn take_server_lines(&mut self) -> Coverage {
        let coverage = self.app.as_mut().and_then(|app| app.coverage.as_mut());
        coverage.map(|it| std::mem::take(&mut it.lines)).unwrap_or_default()
    }

    /// Why the server has reported no line of `app.source`, if it should have.
    pub fn why_unmeasured(&self) -> Option<String> {
        let why = self.app.as_ref()?.coverage.as_ref()?.why_unmeasured()?;
        Some(self.secrets.masked(&why))
    }

    /// The script files that have run since the last call, as any user.
    pub fn take_scripts(&mut self) -> Scripts {
        let mut scripts = self.driver.take_scripts();
        self.roles.waiting.values_mut().for_each(|user| scripts.add(user.driver.take_scripts()));
        scripts
    }

    /// The lines that `scripts` have run, by source file. It downloads them and their source maps from the app.
    /// Nothing in them is masked.
    pub async fn browser_sources(&mut self, scripts: &Scripts) -> Vec<BrowserSource> {
        self.driver.sources_of(scripts, DOWNLOAD_LIMIT).await
    }

    /// Waits until the server has reported on the step that `reaction` ends, and adds its exceptions.
    pub(super) async fn await_server(&mut self, reaction: &mut Reaction) {
        let Some(coverage) = self.app.as_mut().and_then(|app| app.coverage.as_mut()) else { return };
        reaction.tracebacks = coverage.end_step(reaction.page.pending_requests as usize).await;
        reaction.page.warnings.extend(coverage.problems());
        let is_first = !std::mem::replace(&mut self.has_checked_server, true) && self.config.worker == 0;
        if let Some(why) = is_first.then(|| self.why_unmeasured()).flatten() {
            tracing::warn!("the server has reported no lines so far: {why}");
        }
    }
}
