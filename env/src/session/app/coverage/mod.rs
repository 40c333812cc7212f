//! Measures the app's server: `app.source`.
//!
//! Reporters inside the server write files. A step ends by asking those that listen to write theirs, and by waiting
//! for the files that have been begun, so nothing depends on how fast either side is.

mod inbox;
mod report;
mod reporters;
mod sources;

use std::path::PathBuf;
use std::sync::Arc;

use self::inbox::Inbox;
pub use self::sources::SourceFiles;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::page::{Coverage, Traceback};

/// Names the session that read the reports last, where several share one app.
const READER_FILE: &str = "reader";

/// One session's connection to the reporters of its app.
pub(crate) struct ServerCoverage {
    sources: SourceFiles,
    link: PathBuf,
    inbox: Option<Arc<Inbox>>,
    /// False if only the exceptions are wanted.
    counts_lines: bool,
    /// Those that its steps have run, until they are taken.
    pub lines: Coverage,
    id: String,
}

impl ServerCoverage {
    /// `None` without `app.source`. Sessions that share an app have the same `link`.
    pub fn new(config: &Config, link: PathBuf) -> Result<Option<Self>> {
        let (sources, id) = (SourceFiles::new(config)?, format!("{:x}", rand::random::<u64>()));
        let (counts_lines, lines) = (config.coverage, Coverage::default());
        Ok((!sources.is_empty()).then_some(Self { sources, link, inbox: None, counts_lines, lines, id }))
    }

    /// Comes before the app is started.
    pub fn open(&mut self) -> Result<()> {
        self.join();
        if !self.inbox.as_ref().is_some_and(|inbox| inbox.is_made_here()) {
            let failed = |error| Error::AppCommand(format!("its reporters cannot be written: {error}"));
            self.inbox = Some(Inbox::create(&self.link).map_err(failed)?);
        }
        Ok(())
    }

    /// Finds the reports of an app that another session has started.
    pub fn join(&mut self) {
        self.inbox = Inbox::join(&self.link).or(self.inbox.take());
    }

    pub fn close(&mut self) {
        self.inbox = None;
    }

    /// What the app's commands need in their environment.
    pub fn variables(&self) -> Vec<(String, String)> {
        self.inbox.iter().flat_map(|inbox| reporters::variables(&inbox.folder, &self.sources)).collect()
    }

    /// Makes the server report each line again, and drops the exceptions so far, which no step of ours caused.
    pub async fn reset(&self) {
        let Some(inbox) = &self.inbox else { return };
        inbox.collect(if self.counts_lines { "reset\n" } else { "flush\n" }, usize::MAX, &self.sources).await;
        inbox.received.lock().tracebacks.clear();
        let _ = std::fs::write(inbox.folder.join(READER_FILE), &self.id);
    }

    /// Comes before a step on a shared app. The lines that another session has been told are still news here.
    pub async fn take_turn(&self) {
        let last = self.inbox.as_ref().and_then(|inbox| std::fs::read(inbox.folder.join(READER_FILE)).ok());
        if last.is_some_and(|last| last != self.id.as_bytes()) {
            self.reset().await;
        }
    }

    /// Waits for the reports of a step whose page has `in_flight` requests open, and gives its exceptions.
    pub async fn end_step(&mut self, in_flight: usize) -> Vec<Traceback> {
        let Some(inbox) = &self.inbox else { return Vec::new() };
        inbox.collect("flush\n", in_flight, &self.sources).await;
        let mut received = inbox.received.lock();
        if self.counts_lines {
            self.lines.add(&std::mem::take(&mut received.coverage));
        }
        std::mem::take(&mut received.tracebacks)
    }

    /// What keeps a part of the server from being measured, if another part is.
    pub fn problems(&self) -> Vec<String> {
        let Some(inbox) = self.inbox.as_ref().filter(|_| self.counts_lines) else { return Vec::new() };
        let received = inbox.received.lock();
        received.problems.iter().filter(|_| received.why_unmeasured().is_none()).cloned().collect()
    }

    /// Why no line has been reported, if none has.
    pub fn why_unmeasured(&self) -> Option<String> {
        match &self.inbox {
            _ if !self.counts_lines => None,
            Some(inbox) => inbox.received.lock().why_unmeasured(),
            None => {
                Some("the app was running already, and only one that app.start starts can be measured".into())
            }
        }
    }
}
