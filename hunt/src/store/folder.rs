//! The folder that a run writes to. What an earlier run wrote is never overwritten.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use domgym_check::error::{Error, Result};
use domgym_check::output::{
    REPORT_FILE, RUN_STORE_FILE, RUNS, create_folder, holds_run, replace_file, taken,
};
use domgym_env::Coverage;

use crate::store::event::{Event, Invocation};
use crate::store::format::{Report, STEPS_FILE, StepLine};
use crate::store::sqlite::EventLog;
use crate::store::state::RunState;

/// A run's files, and its state. The two never differ, since both change only by [`record`](Self::record).
pub struct RunFolder {
    pub(crate) path: PathBuf,
    pub(crate) state: RunState,
    events: EventLog,
    /// Its lock keeps a second process out.
    steps: File,
}

impl RunFolder {
    /// The run in `./domgym-runs` that began last.
    pub fn latest() -> Option<PathBuf> {
        let folders = fs::read_dir(RUNS).ok()?.flatten().map(|entry| entry.path());
        folders.filter(|folder| holds_run(folder)).max()
    }

    /// What the run in `path` was last asked to do.
    pub fn invocation(path: &Path) -> Result<Option<Invocation>> {
        if !holds_run(path) {
            return Ok(None);
        }
        Ok(EventLog::open_to_read(path)?.state("{\"called\"%")?.invocation)
    }

    /// The final state of the run in `path`. The folder may be read-only.
    pub(crate) fn read(path: &Path) -> Result<RunState> {
        complete_state(path, &EventLog::open_to_read(path)?)
    }

    /// Gives `take` each event of the run in `path`, in order.
    pub(crate) fn each_event(path: &Path, mut take: impl FnMut(Event)) -> Result<()> {
        EventLog::open_to_read(path)?.each("%", |event| {
            take(event);
            Ok(())
        })
    }

    /// Begins a run in a folder as [`create_folder`] makes it.
    pub(crate) fn create(out: Option<&Path>, started: &str) -> Result<Self> {
        let path = create_folder(out, started)?;
        // Of two runs given the same empty folder, only one gets to make this file.
        match File::create_new(path.join(RUN_STORE_FILE)).map(drop) {
            Ok(()) => Self::open(&path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(taken(&path, "is not empty")),
            Err(error) => Err(Error::cannot_write(&path, &error)),
        }
    }

    /// Resumes the run in `path`.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let log = path.join(STEPS_FILE);
        let failed = |error: io::Error| Error::cannot_write(&log, &error);
        let mut steps =
            File::options().write(true).create(true).truncate(false).open(&log).map_err(failed)?;
        // Some network file systems have no locks, which is no reason not to run.
        if let Err(TryLockError::WouldBlock) = steps.try_lock() {
            return Err(Error::usage(format!("another run is writing to {}", path.display()))
                .with_hint("wait for it to end, or give --out another folder"));
        }
        let mut events = EventLog::open(path)?;
        let state = complete_state(path, &events)?;
        events.prepare_to_write()?;
        // A kill may have come between a step's two writes, so `steps.jsonl` is rewritten from the events.
        let mut writer = BufWriter::new(&mut steps);
        events.each("{\"step\"%", |event| match event {
            Event::Step(step) => write_line(&mut writer, &step.line).map_err(failed),
            _ => Ok(()),
        })?;
        let end = writer.stream_position().map_err(failed)?;
        drop(writer);
        steps.set_len(end).map_err(failed)?;
        Ok(Self { path: path.to_owned(), state, events, steps })
    }

    /// Stores an event, and then applies it to the state.
    pub(crate) fn record(&mut self, event: Event) -> Result<()> {
        self.events.add(&event)?;
        let logged = if let Event::Step(step) = &event { self.log(&step.line) } else { Ok(()) };
        self.state.apply(event);
        logged.map_err(|error| Error::cannot_write(&self.path.join(STEPS_FILE), &error))
    }

    /// Stores those of `lines` that are new, which the server has run in no step.
    pub(crate) fn add_lines(&mut self, lines: &Coverage) -> Result<()> {
        let new = lines.without(&self.state.lines.server);
        if new.is_empty() { Ok(()) } else { self.record(Event::Lines(new)) }
    }

    /// Shows and stores a warning, unless it is a repeat or there are too many.
    pub(crate) fn warn(&mut self, warning: &str) -> Result<()> {
        if !self.state.has_room_for_warning(warning) {
            return Ok(());
        }
        tracing::warn!("{warning}");
        self.record(Event::Warning(warning.to_owned()))
    }

    pub(crate) fn save(&self, report: &Report) -> Result<()> {
        write_json(&self.path.join(REPORT_FILE), report)
    }

    /// Adds a whole line to `steps.jsonl`, or nothing.
    fn log(&mut self, step: &StepLine) -> io::Result<()> {
        let end = self.steps.stream_position()?;
        write_line(&mut self.steps, step).inspect_err(|_| drop(self.steps.set_len(end)))
    }
}

/// Makes the file's folder, and replaces the file atomically.
pub(crate) fn write_file(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(|error| Error::cannot_write(path, &error))?;
    replace_file(path, content.as_ref())
}

pub(crate) fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(|error| Error::cannot_write(path, &error))?;
    write_file(path, json + "\n")
}

/// The state from all `events`. It is an error if the files beside them hold more, which resuming would overwrite.
fn complete_state(path: &Path, events: &EventLog) -> Result<RunState> {
    let state = events.state("%")?;
    let has_bytes = |name| fs::metadata(path.join(name)).is_ok_and(|file| file.len() > 0);
    let is_behind = match state.invocation {
        None => has_bytes(REPORT_FILE) || has_bytes(STEPS_FILE),
        Some(_) => Report::read(path).is_ok_and(|report| report.steps > state.now.step),
    };
    if !is_behind {
        return Ok(state);
    }
    let store = path.join(RUN_STORE_FILE);
    let message = format!("{} is empty or incomplete: the files beside it tell of more", store.display());
    let hint = "copy the whole folder again, with run.sqlite-wal if it has one, or begin a new run elsewhere";
    Err(Error::usage(message).with_hint(hint))
}

fn write_line(file: &mut impl Write, step: &StepLine) -> io::Result<()> {
    file.write_all((serde_json::to_string(step)? + "\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_serves_one_run() {
        let scratch = tempfile::tempdir().unwrap();
        let out = scratch.path().join("runs/one");
        domgym_check::output::check_unused(&out).unwrap();
        assert!(!out.exists());
        let first = RunFolder::create(Some(&out), "now").unwrap();
        first.save(&Report::default()).unwrap();
        assert!(domgym_check::output::check_unused(&out).unwrap_err().message.contains("is not empty"));
        assert!(
            domgym_check::output::check_unused(&out.join(REPORT_FILE))
                .unwrap_err()
                .message
                .contains("is not a folder")
        );
        assert!(RunFolder::create(Some(&out), "now").is_err());
        assert!(RunFolder::open(&out).err().unwrap().message.contains("another run is writing"));
    }

    #[test]
    fn what_was_recorded_is_known_again_and_a_torn_line_is_dropped() {
        let scratch = tempfile::tempdir().unwrap();
        let mut first = RunFolder::create(Some(scratch.path()), "now").unwrap();
        first.record(Event::Started(Box::default())).unwrap();
        first.record(Event::ReplayTime(2.5)).unwrap();
        drop(first);
        fs::write(scratch.path().join(STEPS_FILE), "{\"form").unwrap();
        assert_eq!(RunFolder::open(scratch.path()).unwrap().state.replay_seconds, 2.5);
        assert_eq!(fs::read(scratch.path().join(STEPS_FILE)).unwrap(), b"");
    }

    #[test]
    fn a_store_that_has_lost_its_events_overwrites_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let (path, report) = (scratch.path(), Report { format: 1, steps: 9, ..Report::default() });
        let mut first = RunFolder::create(Some(path), "now").unwrap();
        first.record(Event::Started(Box::default())).unwrap();
        first.save(&report).unwrap();
        drop(first);
        fs::write(path.join(STEPS_FILE), "{}\n").unwrap();
        for _ in ["cut short", "emptied"] {
            assert!(RunFolder::open(path).err().unwrap().message.contains("empty or incomplete"));
            assert!(RunFolder::read(path).is_err());
            fs::write(path.join(RUN_STORE_FILE), "").unwrap();
        }
        assert_eq!(fs::read(path.join(STEPS_FILE)).unwrap(), b"{}\n");
        assert_eq!(Report::read(path).unwrap(), report);
    }

    #[test]
    fn a_file_that_is_no_store_is_refused_and_left_alone() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join(RUN_STORE_FILE);
        fs::write(&path, "notes ".repeat(99)).unwrap();
        assert!(RunFolder::open(scratch.path()).err().unwrap().message.contains("not a database"));
        assert_eq!(fs::read_to_string(path).unwrap(), "notes ".repeat(99));
    }
}
