//! A run's evidence in SQLite. A piece is masked, hashed and committed as it is added, and never changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use domgym_env::text::shorten;
use domgym_env::{MASK, Secrets};
use parking_lot::Mutex;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::RawEvidence;
use crate::assertions::{Source, hex};
use crate::error::{Error, Result};
use crate::output::replace_file;

pub const STORE_FILE: &str = "evidence.sqlite";
const PICTURES: &str = "evidence";
const LONGEST_RAW: usize = 64_000;
const SET_UP: &str = "
    PRAGMA synchronous = OFF;
    PRAGMA user_version = 1;
    CREATE TABLE evidence (
        id TEXT PRIMARY KEY, name TEXT NOT NULL, source TEXT NOT NULL, credibility INTEGER NOT NULL,
        time TEXT NOT NULL, hash TEXT NOT NULL, query TEXT NOT NULL, raw TEXT NOT NULL, fields TEXT NOT NULL,
        problem TEXT, picture TEXT);";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredEvidence {
    pub id: String,
    pub name: String,
    pub source: Source,
    /// From 0 for a model to 5 for a database.
    pub credibility: u8,
    pub time: String,
    /// SHA-256 of `raw`, or of the picture if there is one.
    pub hash: String,
    pub query: String,
    pub raw: String,
    pub fields: BTreeMap<String, Vec<String>>,
    /// Why it has no fields.
    pub problem: Option<String>,
    /// A PNG's path within the run's folder.
    pub picture: Option<String>,
}

/// The default one keeps its pieces in memory only. Its clones add to the same pieces.
#[derive(Clone, Default)]
pub struct Store(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    pieces: Vec<StoredEvidence>,
    disk: Option<(PathBuf, Connection)>,
}

impl Store {
    /// Fails if `folder` has a store already.
    pub fn create(folder: &Path) -> Result<Self> {
        let path = folder.join(STORE_FILE);
        std::fs::File::create_new(&path).map_err(|error| Error::cannot_write(&path, &error))?;
        let connection = Connection::open(&path).and_then(|made| made.execute_batch(SET_UP).map(|()| made));
        let connection = connection.map_err(|error| Error::cannot_write(&path, &error))?;
        Ok(Self(Arc::new(
            Contents { pieces: Vec::new(), disk: Some((folder.to_owned(), connection)) }.into(),
        )))
    }

    pub fn get(&self, id: &str) -> Option<StoredEvidence> {
        self.0.lock().pieces.iter().find(|piece| piece.id == id).cloned()
    }

    pub fn pieces(&self) -> Vec<StoredEvidence> {
        self.0.lock().pieces.clone()
    }

    /// Stores what was found without its secrets, and returns the id of the piece.
    pub fn add(
        &mut self,
        name: &str,
        found: &RawEvidence,
        png: Option<&[u8]>,
        secrets: &Secrets,
    ) -> Result<String> {
        let Contents { pieces, disk } = &mut *self.0.lock();
        let id = format!("e{}", pieces.len() + 1);
        let masked = secrets.masked_document(&found.raw);
        let mut fields = BTreeMap::new();
        for field in found.fields.iter().flatten() {
            let shown = field.values.iter().map(|scalar| shown(&scalar.text, &found.raw, &masked, secrets));
            fields.insert(field.name.clone(), shown.collect());
        }
        let raw = shorten(&secrets.masked(&masked), LONGEST_RAW);
        let mut piece = StoredEvidence {
            id: id.clone(),
            name: name.to_owned(),
            source: found.source,
            credibility: found.source.credibility(),
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            hash: hex(&Sha256::digest(png.unwrap_or(raw.as_bytes()))),
            query: secrets.masked(&found.query),
            raw,
            fields,
            problem: found.fields.as_ref().err().map(|problem| secrets.masked(problem)),
            picture: None,
        };
        if let Some((folder, connection)) = disk {
            if let Some(png) = png {
                let pictures = folder.join(PICTURES);
                std::fs::create_dir_all(&pictures).map_err(|error| Error::cannot_write(&pictures, &error))?;
                replace_file(&folder.join(piece.picture.insert(format!("{PICTURES}/{id}.png"))), png)?;
            }
            insert(connection, &piece)
                .map_err(|error| Error::cannot_write(&folder.join(STORE_FILE), &error))?;
        }
        pieces.push(piece);
        Ok(id)
    }
}

/// A value without its secrets. `masked` is `raw`, which it was taken from, without its own.
fn shown(value: &str, raw: &str, masked: &str, secrets: &Secrets) -> String {
    let shown = secrets.masked_document(value);
    // It stood under a sensitive name, such as `token`.
    let has_gone = |spelling: &String| raw.contains(spelling) && !masked.contains(spelling);
    let escaped = serde_json::json!(value).to_string().trim_matches('"').to_owned();
    if shown == value && [escaped.replace('/', "\\/"), escaped, value.to_owned()].iter().any(has_gone) {
        secrets.add(value);
        return MASK.to_owned();
    }
    shown
}

fn insert(connection: &Connection, piece: &StoredEvidence) -> rusqlite::Result<usize> {
    let StoredEvidence { id, name, source, credibility, time, hash, query, raw, fields, problem, picture } =
        piece;
    let (source, fields) = (source.to_string().to_lowercase(), serde_json::json!(fields).to_string());
    let values = params![id, name, source, credibility, time, hash, query, raw, fields, problem, picture];
    connection.execute("INSERT INTO evidence VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
}
