//! The `upload` step.

use std::path::PathBuf;

use domgym_env::File;
use domgym_env::files::{Short, read_bytes};
use domgym_env::locator::Locator;
use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "UploadKeys")]
pub struct Upload {
    pub into: Locator,
    pub files: Vec<String>,
    /// The content of its one file, which then need not exist.
    pub text: Option<String>,
    pub folder: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "`into` and `file`")]
struct UploadKeys {
    into: Short<Locator>,
    file: Vec<String>,
    text: Option<String>,
}

impl TryFrom<UploadKeys> for Upload {
    type Error = &'static str;

    fn try_from(UploadKeys { into, file, text }: UploadKeys) -> Result<Self, Self::Error> {
        match (file.len(), &text) {
            (0, _) => Err("`file` is empty"),
            (2.., Some(_)) => Err("with `text`, `file` is the name of one file"),
            _ => Ok(Self { into: into.into(), files: file, text, folder: PathBuf::new() }),
        }
    }
}

impl Upload {
    /// The paths that it reads, as they are written.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.iter().filter(|_| self.text.is_none())
    }

    /// Its texts must have been filled in.
    pub fn read(&self) -> Result<Vec<File>, String> {
        let read = |name: &String| {
            let path = self.folder.join(name);
            let bytes = self.text.clone().map_or_else(|| read_bytes(&path), |text| Ok(text.into()));
            Ok(File::new(&path.file_name().unwrap_or_default().to_string_lossy(), bytes?.into()))
        };
        self.files.iter().map(read).collect::<domgym_env::Result<_>>().map_err(|error| error.to_string())
    }
}
