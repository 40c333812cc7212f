//! What files and database servers have in common: named parts that can be stamped, read and written.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::blob::Blob;
use crate::database::Failure;
use crate::text::printable;

/// How long a lock that the app holds is waited for.
pub(super) const LOCK_WAIT: Duration = Duration::from_secs(5);
/// Snapshots are kept in memory.
const MOST_BYTES: u64 = 1_000_000_000;

pub(super) type Fallible<T = ()> = Result<T, Failure>;
/// A path below the listed one, which itself has the empty name, or the name of something in a database.
pub(super) type Name = Bytes;
pub(super) type Parts = BTreeMap<Name, Part>;
/// For each part, a number that is quick to get and changes whenever the part does. It holds across processes.
pub(super) type Stamps = BTreeMap<Name, u64>;

/// The data behind one entry of `app.data`.
pub(super) trait Store: Send {
    /// Refuses what is too large, without reading it.
    fn check_size(&mut self) -> Fallible;

    /// Refuses what could not be put back. It may try a change, so the original must be on disk already.
    fn check_rights(&mut self) -> Fallible {
        Ok(())
    }

    fn stamps(&mut self) -> Fallible<Stamps>;

    /// Those of the named parts that are there.
    fn read(&mut self, names: &[Name]) -> Fallible<Parts>;

    /// Makes the named parts as they are in `wanted`. The original is written so that it survives a power cut.
    fn write(&mut self, wanted: &Parts, names: &[Name], is_original: bool) -> Fallible;

    /// Whether the part is a SQLite database now.
    fn is_sqlite(&self, _: &Name) -> bool {
        false
    }

    /// Whether `app.start` may be yet to bring it up. One that refuses the login is there, and has data to lose.
    fn is_absent(&mut self) -> bool {
        false
    }

    fn disconnect(&mut self) {}
}

/// The smallest thing that is restored by itself.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Part {
    Folder {
        access: Access,
    },
    File {
        access: Access,
        modified: (i64, i64),
        content: Blob,
    },
    Sqlite {
        access: Access,
        is_wal: bool,
        content: Blob,
    },
    Link {
        target: Bytes,
    },
    Table {
        columns: String,
        rows: Blob,
        digest: u128,
    },
    /// A materialized view, which can only be refreshed.
    View {
        digest: u128,
    },
    /// A sequence, or a table's next automatic id.
    Counter {
        value: String,
    },
    /// MySQL cannot turn a trigger off, so it is dropped for a moment, and a kill must not lose it.
    Trigger(Trigger),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Access {
    pub mode: u32,
    pub user: u32,
    pub group: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Trigger {
    pub table: String,
    pub order: u64,
    pub sql_mode: String,
    pub definition: String,
}

impl Part {
    pub fn table(columns: String, rows: Blob) -> Self {
        Self::Table { columns, digest: rows.digest_of_rows(), rows }
    }

    /// Equal for parts that need no restoring to be the same.
    pub fn digest(&self) -> u128 {
        let text = match self {
            Self::Folder { access } => format!("folder {}", access.mode),
            Self::File { access, modified, content } => {
                format!("file {} {modified:?} {}", access.mode, content.digest())
            }
            Self::Sqlite { access, content, .. } => format!("sqlite {} {}", access.mode, content.digest()),
            Self::Link { target } => format!("link {target:?}"),
            Self::Table { columns, digest, .. } => format!("table {columns} {digest}"),
            Self::View { digest } => format!("view {digest}"),
            Self::Counter { value } => format!("counter {value}"),
            Self::Trigger(_) => "trigger".to_owned(),
        };
        xxh3_128(text.as_bytes())
    }

    pub fn blob(&self) -> Option<&Blob> {
        match self {
            Self::File { content, .. } | Self::Sqlite { content, .. } => Some(content),
            Self::Table { rows, .. } => Some(rows),
            _ => None,
        }
    }
}

/// A store's parts, and the stamps that they had when they were read or written.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Contents {
    pub stamps: Stamps,
    pub parts: std::sync::Arc<Parts>,
}

impl Contents {
    /// The part of this name, if by the stamps of `now` it is still as it was.
    pub fn unchanged(&self, name: &Name, now: &Stamps) -> Option<&Part> {
        self.parts.get(name).filter(|_| self.stamps.get(name) == now.get(name))
    }

    /// The parts that may not be as `wanted`, by the stamps of `now`.
    pub fn to_restore(&self, wanted: &Parts, now: &Stamps) -> Vec<Name> {
        let is_right = |name: &Name| match (self.unchanged(name, now), wanted.get(name)) {
            (Some(present), Some(wanted)) => present.digest() == wanted.digest(),
            _ => false,
        };
        now.keys().merge(wanted.keys()).dedup().filter(|name| !is_right(name)).cloned().collect()
    }
}

pub(super) fn stamp(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

pub(super) fn text_of(name: &Name) -> String {
    String::from_utf8_lossy(name).into_owned()
}

/// The columns of each table.
pub(super) fn schema_of(parts: &Parts) -> BTreeMap<&Name, &str> {
    let tables = parts.iter().filter_map(|(name, part)| match part {
        Part::Table { columns, .. } => Some((name, columns.as_str())),
        _ => None,
    });
    tables.collect()
}

/// Rows fit only the tables that they came from, and rows that record migrations must match the schema.
pub(super) fn require_schema(wanted: &Parts, present: &BTreeMap<&Name, &str>) -> Fallible {
    let saved = schema_of(wanted);
    let Some(name) = saved.keys().chain(present.keys()).find(|name| saved.get(*name) != present.get(*name))
    else {
        return Ok(());
    };
    let change = match (saved.contains_key(name), present.contains_key(name)) {
        (true, true) => "has other columns",
        (true, false) => "is gone",
        (false, _) => "is new",
    };
    let table = printable(&text_of(name));
    Err(format!(
        "its schema has changed since it was saved (the table {table} {change}), so no row was touched"
    )
    .into())
}

pub(super) fn require_size(bytes: u64) -> Fallible {
    match bytes > MOST_BYTES {
        true => Err("it holds over 1 GB; list less, or use `app.reset`".into()),
        false => Ok(()),
    }
}

pub(super) fn locked() -> Failure {
    let seconds = LOCK_WAIT.as_secs();
    format!("it stayed locked for {seconds} s; the app or another program has left a transaction open").into()
}
