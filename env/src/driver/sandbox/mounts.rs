//! What a sandbox shows of the machine. All of it is read-only, and the rest is absent.
//!
//! It is a list of what is shown, and not of what is hidden, because a socket can be used on a read-only
//! file system too, and because a file dialog can bring any file into a report.

use std::path::{Path, PathBuf};

use crate::config::{Config, Program};
use crate::error::{Error, Result};

const SYSTEM: [&str; 14] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix/store",
    "/sys/devices/system/cpu",
    "/var/cache/fontconfig",
    "/var/lib/aspell",
    "/var/lib/dbus",
    "/var/lib/dictionaries-common",
];

#[derive(Debug, PartialEq)]
pub(super) struct Mounts {
    pub shown: Vec<PathBuf>,
    /// The program's file.
    pub program: PathBuf,
    /// Where it runs, unless that is its throwaway home.
    pub folder: Option<PathBuf>,
}

impl Mounts {
    pub fn of(config: &Config, program: &Program) -> Result<Self> {
        let absolute = |path: &Path| {
            let missing =
                |error: std::io::Error| Error::InvalidFile { path: path.into(), cause: error.to_string() };
            path.canonicalize().map_err(missing)
        };
        let folder = absolute(config.program_folder.as_deref().unwrap_or(Path::new(".")))?;
        let name = &program.0[0];
        let file = which::which_in(name, std::env::var_os("PATH"), &folder)
            .map_err(|_| Error::InvalidSetting(format!("no program {name:?} was found")))?;
        let readable: Vec<_> = config.readable.iter().map(|path| absolute(path)).collect::<Result<_>>()?;
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or("/".into());
        Ok(Self::choose(program, [absolute(&file)?, file], folder, &home, readable))
    }

    /// `files` are the program's own, and the link by which it was found.
    fn choose(
        program: &Program,
        files: [PathBuf; 2],
        folder: PathBuf,
        home: &Path,
        readable: Vec<PathBuf>,
    ) -> Self {
        let is_private = |path: &Path| {
            home.starts_with(path)
                || path == home.join(".local")
                || ["/tmp", "/run", "/var"].map(Path::new).contains(&path)
        };
        let mut shown: Vec<PathBuf> = SYSTEM.map(PathBuf::from).into();
        // An installed program with no arguments has no use for the working folder.
        let names_files = program.0.len() > 1 || program.0[0].contains('/');
        let is_asked = readable.iter().any(|path| folder.starts_with(path));
        let folder = Some(folder).filter(|folder| is_asked || (names_files && !is_private(folder)));
        let mut wanted: Vec<_> = readable.into_iter().chain(folder.clone()).collect();
        for file in &files {
            // A program in `bin` has its libraries beside that folder.
            let levels = if file.parent().is_some_and(|parent| parent.ends_with("bin")) { 3 } else { 2 };
            wanted.extend(
                file.ancestors().take(levels).filter(|path| !is_private(path)).last().map(Path::to_owned),
            );
        }
        wanted.sort();
        for path in wanted {
            if !shown.iter().any(|known| path.starts_with(known)) {
                shown.push(path);
            }
        }
        let [_, program] = files;
        Self { shown, program, folder }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extra(command: &str, files: [&str; 2], folder: &str) -> Vec<String> {
        let (program, home) = (Program::new(command, &[]).unwrap(), Path::new("/home/ann"));
        let mounts = Mounts::choose(&program, files.map(PathBuf::from), folder.into(), home, Vec::new());
        mounts.shown[SYSTEM.len()..].iter().map(|path| path.display().to_string()).collect()
    }

    #[test]
    fn the_home_folder_is_never_shown_unasked() {
        let none: [&str; 0] = [];
        assert_eq!(extra("edit", ["/usr/bin/edit", "/bin/edit"], "/home/ann/shop"), none);
        assert_eq!(extra("edit a", ["/usr/bin/edit"; 2], "/home/ann/shop"), ["/home/ann/shop"]);
        assert_eq!(extra("edit a", ["/usr/bin/edit"; 2], "/home"), none);
        assert_eq!(extra("./edit", ["/home/ann/edit"; 2], "/home/ann"), ["/home/ann/edit"]);
        assert_eq!(extra("edit", ["/home/ann/.local/bin/edit"; 2], "/"), ["/home/ann/.local/bin"]);
        assert_eq!(
            extra(
                "python a.py",
                ["/home/ann/py/bin/python3", "/home/ann/shop/.venv/bin/python"],
                "/home/ann/shop"
            ),
            ["/home/ann/py", "/home/ann/shop"]
        );
    }
}
