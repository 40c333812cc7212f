//! The parts of an app's data that say nothing about what a user has achieved.

use std::collections::BTreeSet;

use domgym_check::outcome::Operation;
use domgym_env::Change;
use regex::regex;

#[derive(Debug, Clone, Default)]
pub struct Noise {
    /// Tables, and columns as `table.column`, that have changed while pages were only looked at.
    seen: BTreeSet<String>,
    /// Tables that are named like logs, caches and indexes, but for those that hold what a goal has asked for.
    named: BTreeSet<String>,
    kept: BTreeSet<String>,
}

impl Noise {
    pub fn add_tables<'a>(&mut self, tables: impl IntoIterator<Item = &'a String>) {
        let is_bookkeeping = |table: &&String| {
            let endings =
                regex!(r"(?i)cache|(session|revision|history|journal|audit|(log|index)_?entry)s?($|[^a-z])");
            let words = regex!(
                r"(?i)(^|[^a-z])(logs?|locks?|te?mp|index|attic|transactions?)/?$|._versions?$|^meta/|(^|_)fts"
            );
            (endings.is_match(table) || words.is_match(table)) && !self.kept.contains(*table)
        };
        self.named.extend(tables.into_iter().filter(is_bookkeeping).cloned().collect::<Vec<_>>());
    }

    /// Takes in what looking at a page has changed. A row that has gone is never harmless.
    pub fn add_seen(&mut self, changes: &[Change]) {
        for change in changes {
            match Operation::of(change) {
                Operation::Add => _ = self.seen.insert(change.table.clone()),
                Operation::Change if change.table.ends_with('/') => {
                    _ = self.seen.insert(change.table.clone())
                }
                Operation::Change => {
                    self.seen.extend(change.columns().map(|it| format!("{}.{it}", change.table)))
                }
                Operation::Remove => {}
            }
        }
    }

    /// Whether the table may matter after all, since only its name speaks against it.
    pub fn may_keep(&self, table: &str) -> bool {
        self.named.contains(table) && !self.seen.contains(table)
    }

    pub fn keeping(&self, table: &str) -> Self {
        let mut noise = self.clone();
        noise.named.remove(table);
        noise.kept.insert(table.to_owned());
        noise
    }

    pub fn has_column(&self, table: &str, column: &str) -> bool {
        self.seen.contains(&format!("{table}.{column}"))
    }

    pub fn has(&self, change: &Change) -> bool {
        self.has_table(&change.table)
            || (Operation::of(change) == Operation::Change
                && change.columns().all(|column| self.has_column(&change.table, column)))
    }

    /// As an outcome's `ignore`.
    pub fn entries(&self) -> Vec<String> {
        let is_covered =
            |entry: &&String| entry.match_indices('.').any(|(at, _)| self.has_table(&entry[..at]));
        self.seen.union(&self.named).filter(|entry| !is_covered(entry)).cloned().collect()
    }

    fn has_table(&self, table: &str) -> bool {
        self.seen.contains(table) || self.named.contains(table)
    }
}
