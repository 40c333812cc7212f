//! The folder that a run writes to. What an earlier run wrote is never overwritten.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use domgym_check::error::{Error, Result};
use domgym_check::output::{
    REPORT_FILE, RUN_STORE_FILE, RUNS, create_folder, holds_run, replace_file, taken,
};
use serde::Serialize;

use crate::store::format::{Report, STEPS_FILE};
use crate::store::sqlite::Store;
use crate::store::state::{Call, Event, Ledger};

const PICTURES: &str = "evidence";

/// A run's files, and what it knows. The two never differ, since both change by [`record`](Self::record).
pub struct RunFolder {
    pub path: PathBuf,
    pub ledger: Ledger,
    store: Store,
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
    pub fn call(path: &Path) -> Result<Option<Call>> {
        let mut ledger = Ledger::default();
        if holds_run(path) {
            Store::open_to_read(path)?.each("{\"called\"%", |event| {
                ledger.apply(event);
                Ok(())
            })?;
        }
        Ok(ledger.call)
    }

    /// What the run in `path` knew when it ended. The folder may be read-only.
    pub fn read(path: &Path) -> Result<Ledger> {
        let ledger = Store::open_to_read(path)?.ledger()?;
        refuse_lost_events(path, &ledger).map(|()| ledger)
    }

    /// Begins a run in a folder as [`create_folder`] makes it.
    pub fn create(out: Option<&Path>, started: &str) -> Result<Self> {
        let path = create_folder(out, started)?;
        // Of two runs given the same empty folder, only one gets to make this file.
        match File::create_new(path.join(RUN_STORE_FILE)).map(drop) {
            Ok(()) => Self::open(&path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(taken(&path, "is not empty")),
            Err(error) => Err(Error::cannot_write(&path, &error)),
        }
    }

    /// Takes up the run in `path` where it stopped.
    pub fn open(path: &Path) -> Result<Self> {
        let log = path.join(STEPS_FILE);
        let failed = |error: io::Error| Error::cannot_write(&log, &error);
        let mut steps =
            File::options().write(true).create(true).truncate(false).open(&log).map_err(failed)?;
        // Some network file systems have no locks, which is no reason not to run.
        if let Err(TryLockError::WouldBlock) = steps.try_lock() {
            return Err(Error::usage(format!("another run is writing to {}", path.display()))
                .with_hint("wait for it to end, or give --out another folder"));
        }
        let mut store = Store::open(path)?;
        let ledger = store.ledger()?;
        refuse_lost_events(path, &ledger)?;
        store.prepare_to_write()?;
        // A kill may have come between a step's two writes, so the log is written over from the store.
        let mut writer = BufWriter::new(&mut steps);
        store.each("{\"step\"%", |event| match event {
            Event::Step(stride) => write_line(&mut writer, serde_json::to_vec(&stride.line)).map_err(failed),
            _ => Ok(()),
        })?;
        let end = writer.stream_position().map_err(failed)?;
        drop(writer);
        steps.set_len(end).map_err(failed)?;
        Ok(Self { path: path.to_owned(), ledger, store, steps })
    }

    /// Stores an event, and then lets the ledger know it.
    pub fn record(&mut self, event: Event) -> Result<()> {
        self.store.add(&event)?;
        let logged = match &event {
            Event::Step(stride) => self.log(&stride.line),
            _ => Ok(()),
        };
        self.ledger.apply(event);
        logged.map_err(|error| Error::cannot_write(&self.path.join(STEPS_FILE), &error))
    }

    /// Saves a PNG, and returns its path within the folder.
    pub fn save_picture(&self, name: &str, png: &[u8]) -> Result<String> {
        let within = format!("{PICTURES}/{name}.png");
        let folder = self.path.join(PICTURES);
        fs::create_dir_all(&folder).map_err(|error| Error::cannot_write(&folder, &error))?;
        replace_file(&self.path.join(&within), png)?;
        Ok(within)
    }

    pub fn save(&self, report: &Report) -> Result<()> {
        let (path, mut text) = (self.path.join(REPORT_FILE), Vec::new());
        write_line(&mut text, serde_json::to_vec_pretty(report))
            .map_err(|error| Error::cannot_write(&path, &error))?;
        replace_file(&path, &text)
    }

    /// Adds a whole line to `steps.jsonl`, or nothing.
    fn log(&mut self, step: &impl Serialize) -> io::Result<()> {
        let end = self.steps.stream_position()?;
        write_line(&mut self.steps, serde_json::to_vec(step)).inspect_err(|_| drop(self.steps.set_len(end)))
    }
}

/// Refuses a store that knows less than the files beside it, which going on would overwrite.
fn refuse_lost_events(path: &Path, ledger: &Ledger) -> Result<()> {
    let has_bytes = |name| fs::metadata(path.join(name)).is_ok_and(|file| file.len() > 0);
    let is_behind = match ledger.call {
        None => has_bytes(REPORT_FILE) || has_bytes(STEPS_FILE),
        Some(_) => Report::read(path).is_ok_and(|report| report.steps > ledger.now.step),
    };
    if !is_behind {
        return Ok(());
    }
    let store = path.join(RUN_STORE_FILE);
    Err(Error::usage(format!("{} is empty or incomplete: the files beside it tell of more", store.display()))
        .with_hint(
            "copy the whole folder again, with run.sqlite-wal if it has one, or begin a new run elsewhere",
        ))
}

fn write_line(file: &mut impl Write, json: serde_json::Result<Vec<u8>>) -> io::Result<()> {
    let mut line = json?;
    line.push(b'\n');
    file.write_all(&line)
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
        first.record(Event::Called(Box::default())).unwrap();
        first.record(Event::Replayed(2.5)).unwrap();
        drop(first);
        fs::write(scratch.path().join(STEPS_FILE), "{\"form").unwrap();
        assert_eq!(RunFolder::open(scratch.path()).unwrap().ledger.replaying, 2.5);
        assert_eq!(fs::read(scratch.path().join(STEPS_FILE)).unwrap(), b"");
    }

    #[test]
    fn a_store_that_has_lost_its_events_overwrites_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let (path, report) = (scratch.path(), Report { format: 1, steps: 9, ..Report::default() });
        let mut first = RunFolder::create(Some(path), "now").unwrap();
        first.record(Event::Called(Box::default())).unwrap();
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
