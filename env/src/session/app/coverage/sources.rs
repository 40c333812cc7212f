//! Which files `app.source` names, and what they are called.

use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use crate::config::Config;
use crate::error::{Error, Result};

/// Inside a folder of `app.source`, these and hidden folders hold other people's code.
pub(super) const LIBRARY_FOLDERS: [&str; 3] = ["node_modules", "site-packages", "vendor"];

/// The files and folders of `app.source`.
#[derive(Debug, Clone)]
pub struct SourceFiles {
    root: PathBuf,
    /// Each entry's real path, and that of the first worker's copy, by which all copies are called.
    entries: Vec<(PathBuf, PathBuf)>,
}

impl SourceFiles {
    /// Checks that they exist. There may be none.
    pub fn new(config: &Config) -> Result<Self> {
        let app = config.app.clone().unwrap_or_default();
        let invalid = |message: String| Error::InvalidSetting(format!("app.source {message}"));
        if !app.source.is_empty() && app.start.is_none() {
            return Err(invalid("needs app.start: only an app that domgym starts can be measured".into()));
        }
        let folder = app.folder.clone().unwrap_or_else(|| ".".into());
        let root = folder.canonicalize().unwrap_or(folder);
        let entry = |entry: &String| {
            let of = |worker: u32| root.join(entry.replace("{worker}", &worker.to_string()));
            let path = of(config.worker);
            let real =
                path.canonicalize().map_err(|error| invalid(format!("{}: {error}", path.display())))?;
            Ok((real.clone(), of(0).canonicalize().unwrap_or(real)))
        };
        let entries = app.source.iter().map(entry).collect::<Result<_>>()?;
        Ok(Self { root, entries })
    }

    /// The app's folder, at which the names of files start.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether there is no `app.source`.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The first entry if that is a folder, or else the folder that holds it.
    pub fn first_folder(&self) -> Option<&Path> {
        self.entries.first()?.1.ancestors().find(|path| path.is_dir())
    }

    /// What the file at `path` is called, if it is one of these.
    pub fn name(&self, path: &Path) -> Option<String> {
        let path = self.root.join(path).canonicalize().ok()?;
        self.entries.iter().find_map(|(real, first)| {
            let rest = path.strip_prefix(real).ok().filter(|rest| !rest.components().any(is_library))?;
            Some(self.relative(&first.components().chain(rest.components()).collect::<PathBuf>()))
        })
    }

    /// A real path from the app's folder on, or in full if it lies outside that.
    pub fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into_owned()
    }

    /// Every file among them.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> + '_ {
        self.entries.iter().flat_map(|(_, first)| Self::files_in(first))
    }

    /// The files below `folder`, but for libraries, in a fixed order.
    pub fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
        let own = walk.filter_entry(|it| it.depth() == 0 || !is_library(Component::Normal(it.file_name())));
        own.flatten().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
    }

    pub(super) fn real_paths(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().map(|(real, _)| real.as_path())
    }
}

fn is_library(part: Component<'_>) -> bool {
    let name = part.as_os_str().to_string_lossy();
    name.starts_with('.') || LIBRARY_FOLDERS.contains(&&*name)
}
