//! The folder that a run writes to. What an earlier run wrote is never overwritten.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Error, Result};

const RUNS: &str = "domgym-runs";
const REPORT: &str = "report.json";
const STEPS: &str = "steps.jsonl";

pub struct RunFolder {
    path: PathBuf,
    steps: File,
}

impl RunFolder {
    /// Refuses a path that holds anything, without making it: a run that never starts leaves nothing.
    pub fn check(path: &Path) -> Result<()> {
        match fs::read_dir(path).map(|mut entries| entries.next().is_none()) {
            Ok(true) => Ok(()),
            Ok(false) => Err(taken(path, "is not empty")),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) if error.kind() == ErrorKind::NotADirectory => Err(taken(path, "is not a folder")),
            Err(error) => Err(Error::cannot_write(path, &error)),
        }
    }

    /// Makes the folder `out`, or else a new one in `./domgym-runs`, named after the time `started`.
    pub fn create(out: Option<&Path>, started: &str) -> Result<Self> {
        let path = match out {
            Some(out) => fs::create_dir_all(out).map(|()| out.to_owned()),
            None => create_fresh(Path::new(RUNS), &started.replace(':', "-")),
        };
        let path = path.map_err(|error| Error::cannot_write(out.unwrap_or(Path::new(RUNS)), &error))?;
        // Of two runs given the same empty folder, only one gets to make this file.
        match File::create_new(path.join(STEPS)) {
            Ok(steps) => Ok(Self { path, steps }),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(taken(&path, "is not empty")),
            Err(error) => Err(Error::cannot_write(&path, &error)),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn report_path(&self) -> PathBuf {
        self.path.join(REPORT)
    }

    /// Adds a line to `steps.jsonl` with one write, so that a killed run leaves whole lines.
    pub fn log(&mut self, step: &impl Serialize) -> Result<()> {
        write_line(&mut self.steps, serde_json::to_vec(step))
            .map_err(|error| Error::cannot_write(&self.path.join(STEPS), &error))
    }

    /// Writes `report.json` so that a reader finds either all of it or the one before.
    pub fn save(&self, report: &impl Serialize) -> Result<()> {
        let draft = self.path.join(format!(".{REPORT}.part"));
        let saved = File::create(&draft).and_then(|mut file| {
            write_line(&mut file, serde_json::to_vec_pretty(report))?;
            file.sync_all()?;
            fs::rename(&draft, self.report_path())
        });
        saved.map_err(|error| {
            let _ = fs::remove_file(&draft);
            Error::cannot_write(&self.report_path(), &error)
        })
    }
}

fn taken(path: &Path, how: &str) -> Error {
    Error::usage(format!("{} {how}, and a run overwrites nothing", path.display()))
        .with_hint("give --out a new or empty folder")
}

fn write_line(file: &mut File, json: serde_json::Result<Vec<u8>>) -> io::Result<()> {
    let mut line = json?;
    line.push(b'\n');
    file.write_all(&line)
}

fn create_fresh(parent: &Path, name: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let (mut path, mut number) = (parent.join(name), 1);
    loop {
        match fs::create_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            created => return created.map(|()| path),
        }
        path = parent.join(format!("{name}-{number}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_serves_one_run() {
        let scratch = tempfile::tempdir().unwrap();
        let out = scratch.path().join("runs/one");
        RunFolder::check(&out).unwrap();
        assert!(!out.exists());
        RunFolder::create(Some(&out), "now").unwrap().save(&1).unwrap();
        assert!(RunFolder::check(&out).unwrap_err().message.contains("is not empty"));
        assert!(RunFolder::check(&out.join(REPORT)).unwrap_err().message.contains("is not a folder"));
        assert!(RunFolder::create(Some(&out), "now").is_err());
        assert_eq!(fs::read_to_string(out.join(REPORT)).unwrap(), "1\n");
        assert_eq!(fs::read_dir(&out).unwrap().count(), 2);
    }

    #[test]
    fn runs_of_the_same_second_get_folders_of_their_own() {
        let scratch = tempfile::tempdir().unwrap();
        let made = [(); 3].map(|()| create_fresh(scratch.path(), "now").unwrap());
        assert_eq!(made, ["now", "now-2", "now-3"].map(|name| scratch.path().join(name)));
    }
}
