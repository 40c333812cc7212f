//! The folder that a command writes its results to. What an earlier run wrote is never overwritten.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// Where runs go when no folder is named.
pub const RUNS: &str = "domgym-runs";
pub const REPORT_FILE: &str = "report.json";
pub const HTML_FILE: &str = "report.html";
/// An exploration's events.
pub const RUN_STORE_FILE: &str = "run.sqlite";

/// Refuses a run's folder that restoring `app.data` would wipe.
pub fn check_outside_data(out: Option<&Path>, settings: &domgym_env::Config) -> Result<()> {
    Ok(settings.app.iter().try_for_each(|app| app.require_outside_data(out.unwrap_or(Path::new(RUNS))))?)
}

/// Refuses a path that holds anything, without making it: a run that never starts leaves nothing.
pub fn check_unused(path: &Path) -> Result<()> {
    match fs::read_dir(path).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Ok(false) => Err(taken(path, "is not empty")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotADirectory => Err(taken(path, "is not a folder")),
        Err(error) => Err(Error::cannot_write(path, &error)),
    }
}

pub fn holds_run(path: &Path) -> bool {
    path.join(RUN_STORE_FILE).is_file()
}

/// Makes the folder `out`, or else a new one in `./domgym-runs`, named after the time `started`.
pub fn create_folder(out: Option<&Path>, started: &str) -> Result<PathBuf> {
    let path = match out {
        Some(out) => fs::create_dir_all(out).map(|()| out.to_owned()),
        None => create_fresh(Path::new(RUNS), &started.replace(':', "-")),
    };
    path.map_err(|error| Error::cannot_write(out.unwrap_or(Path::new(RUNS)), &error))
}

/// Writes a file so that a reader finds either all of it or the one before.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_added_extension("part");
    let saved = File::create(&draft).and_then(|mut file| {
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&draft, path)
    });
    saved.map_err(|error| {
        let _ = fs::remove_file(&draft);
        Error::cannot_write(path, &error)
    })
}

pub fn taken(path: &Path, how: &str) -> Error {
    let hint = match holds_run(path) {
        true => "give --out a new or empty folder, or add --resume to go on with that run",
        false => "give --out a new or empty folder",
    };
    Error::usage(format!("{} {how}, and a run overwrites nothing", path.display())).with_hint(hint)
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
    fn runs_of_the_same_second_get_folders_of_their_own() {
        let scratch = tempfile::tempdir().unwrap();
        let made = [(); 3].map(|()| create_fresh(scratch.path(), "now").unwrap());
        assert_eq!(made, ["now", "now-2", "now-3"].map(|name| scratch.path().join(name)));
    }
}
