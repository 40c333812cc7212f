//! Writes the exported tests. People edit them, so a file is replaced only if it is still as we wrote it.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use domgym_check::error::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::store::folder::{write_file, write_json};

const MANIFEST_FILE: &str = "domgym/written.json";
const FORMAT: u32 = 1;
/// The digests of the shared files of version 0.1, whose folders have no manifest.
const RELEASE_1_DIGESTS: [&str; 9] = [
    "8dafe654415b46ec",
    "494fd38dcc0e0774",
    "15cb0e69bd46e726",
    "945b6f911cf41d94",
    "e96c48c86cd82b40",
    "d9b22ba6224b38ea",
    "3b13aface6c8b196",
    "6596f6928c44a4ca",
    "455b53f54f70a627",
];

#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    format: u32,
    /// The digest of each file as it was last written, by its path.
    files: BTreeMap<String, String>,
}

/// Writes each of `files`, a path in `folder` with its text, and returns those that were left as they are.
pub fn write(folder: &Path, files: Vec<(String, String)>) -> Result<Vec<PathBuf>> {
    let listed = fs::read(folder.join(MANIFEST_FILE)).ok();
    let listed = listed.and_then(|text| serde_json::from_slice::<Manifest>(&text).ok());
    let mut manifest = listed.filter(|manifest| manifest.format == FORMAT).unwrap_or_default();
    let mut kept = Vec::new();
    for (name, text) in files {
        let (path, wanted) = (folder.join(&name), digest(text.as_bytes()));
        let is_ours = match fs::read(&path).map(|bytes| digest(&bytes)) {
            Ok(found) => {
                found == wanted
                    || manifest.files.get(&name) == Some(&found)
                    || RELEASE_1_DIGESTS.contains(&&*found)
            }
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        if is_ours {
            write_file(&path, &text)?;
            manifest.files.insert(name, wanted);
        } else {
            kept.push(path);
        }
    }
    if !manifest.files.is_empty() {
        write_json(&folder.join(MANIFEST_FILE), &Manifest { format: FORMAT, ..manifest })?;
    }
    Ok(kept)
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_as_it_was_written_is_written_again() {
        let scratch = tempfile::tempdir().unwrap();
        let path = |name| scratch.path().join(name);
        let names = ["edited", "untouched", "deleted"];
        let write_all =
            |text: &str| write(scratch.path(), names.map(|name| (name.into(), text.into())).into());
        assert!(write_all("first").unwrap().is_empty());
        fs::write(path("edited"), "mine").unwrap();
        fs::remove_file(path("deleted")).unwrap();
        for text in ["second", "third"] {
            assert_eq!(write_all(text).unwrap(), [path("edited")]);
            assert_eq!(names.map(|name| fs::read_to_string(path(name)).unwrap()), ["mine", text, text]);
        }
    }
}
