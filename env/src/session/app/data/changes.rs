//! What differs between two snapshots, row by row.

use std::collections::BTreeSet;

use itertools::Itertools;
use regex::regex;
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::Value;
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64;

use super::blob::Blob;
use super::snapshot::DataSnapshot;
use super::store::{Fallible, Name, Part, text_of};
use crate::page::{Cells, Change, surplus};

/// A longer file or cell is known only by its hash.
const LONGEST_TEXT: usize = 1_000_000;
const TABLES: &str = "SELECT name FROM pragma_table_list \
    WHERE schema = ? AND type = 'table' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'";

impl DataSnapshot {
    /// The rows and files in which it differs from `earlier`. Counters and times of files do not count.
    pub fn changes_since(&self, earlier: &Self) -> Fallible<Vec<Change>> {
        let mut changes = Vec::new();
        for (old, new) in earlier.stores.iter().zip(&self.stores) {
            for name in old.keys().merge(new.keys()).dedup() {
                let parts = [old.get(name), new.get(name)];
                let blobs = parts.map(|part| part.and_then(Part::blob));
                match parts[1].or(parts[0]) {
                    _ if blobs[0].map(Blob::digest) == blobs[1].map(Blob::digest) => {}
                    Some(Part::Table { columns, .. }) => changes.extend(of_server(name, columns, blobs)),
                    Some(Part::Sqlite { .. }) => {
                        let is_sqlite = |part: &&Part| matches!(part, Part::Sqlite { .. });
                        changes.extend(of_sqlite(parts.map(|part| part.filter(is_sqlite)?.blob()))?);
                    }
                    _ => changes.push(of_file(name, blobs)),
                }
            }
        }
        changes.retain(|change| change.columns().next().is_some());
        Ok(changes)
    }

    /// The names that a [`Change::table`] can have.
    pub fn tables(&self) -> Fallible<BTreeSet<String>> {
        let mut tables = BTreeSet::new();
        for (name, part) in self.stores.iter().flat_map(|parts| parts.iter()) {
            match part {
                Part::Table { .. } => _ = tables.insert(table_name(name)),
                Part::File { .. } => _ = tables.insert(folder_and_path(name).0),
                Part::Folder { .. } if !name.is_empty() && !name.contains(&b'/') => {
                    tables.insert(text_of(name) + "/");
                }
                Part::Sqlite { content, .. } => {
                    let image = image_of(Some(content))?;
                    tables.extend(texts(&Connection::open(image.path())?, TABLES, &["main"])?);
                }
                _ => {}
            }
        }
        Ok(tables)
    }
}

fn of_file(name: &Name, blobs: [Option<&Blob>; 2]) -> Change {
    let (table, path) = folder_and_path(name);
    let text = |blob: &Blob| text_or_hash(&blob.chunks().map(|(_, bytes)| bytes).collect_vec().concat());
    let [before, after] = blobs.map(|blob| blob.map(text));
    let edit =
        before.as_deref().zip(after.as_deref()).and_then(|(before, after)| edited_lines(before, after));
    // Only a listed file has no path, and its row must not be empty.
    let path = if path.is_empty() { ".".to_owned() } else { path };
    let cells = |text: String| cells_of([("path", path.clone()), ("text", text)]);
    let (before, after) = match edit {
        Some(lines) => {
            (Some(cells(String::new())), Some(cells_of([("path", path.clone()), ("lines", lines)])))
        }
        None => (before.map(cells), after.map(cells)),
    };
    Change { table, key: vec!["path".into()], before, after }
}

/// The lines that went and came, marked with `-` and `+`, unless the text is JSON or was mostly replaced.
fn edited_lines(before: &str, after: &str) -> Option<String> {
    let beyond = |own: &str, other: &str, sign: char| {
        surplus(own.lines(), other.lines()).map(|line| format!("{sign}{line}")).collect_vec()
    };
    let lines = [beyond(before, after, '-'), beyond(after, before, '+')].concat();
    let is_edit = !lines.is_empty() && lines.len() < after.lines().count() && as_json(after).is_none();
    is_edit.then(|| lines.join("\n"))
}

fn folder_and_path(name: &Name) -> (String, String) {
    let name = text_of(name);
    let (folder, path) = name.split_once('/').unwrap_or((".", &name));
    (format!("{folder}/"), path.to_owned())
}

fn of_sqlite(blobs: [Option<&Blob>; 2]) -> Fallible<Vec<Change>> {
    let (old, new) = (image_of(blobs[0])?, image_of(blobs[1])?);
    let connection = Connection::open(new.path())?;
    connection.execute("ATTACH ? AS old", [old.path().to_string_lossy()])?;
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    let columns_of = |schema: &str, table: &str, condition: &str| {
        texts(&connection, &format!("SELECT name FROM pragma_table_info(?, ?) {condition}"), &[table, schema])
    };
    // One transaction, or each query would lock and check both files anew.
    connection.execute_batch("BEGIN")?;
    let tables = [texts(&connection, TABLES, &["old"])?, texts(&connection, TABLES, &["main"])?];
    let mut changes = Vec::new();
    for table in tables.iter().flatten().sorted().dedup() {
        let columns = [columns_of("old", table, "")?, columns_of("main", table, "")?];
        let beyond = |own: &str, other: &str, names: &[String]| -> Fallible<Vec<Cells>> {
            if names.is_empty() {
                return Ok(Vec::new());
            }
            // The column's own collation may ignore case, or be one that only the app has.
            let list = names.iter().map(|name| quoted(name) + " COLLATE BINARY").join(", ");
            let select = |schema: &str| format!("SELECT {list} FROM {schema}.{}", quoted(table));
            let except =
                if columns[0] == columns[1] { format!("EXCEPT {}", select(other)) } else { "".into() };
            let mut statement = connection.prepare(&format!("{} {except}", select(own)))?;
            let rows = statement.query_map([], |row| {
                let cells =
                    (0..names.len()).map(|at| Ok((names[at].as_str(), sqlite_text(row.get_ref(at)?))));
                cells.collect::<rusqlite::Result<Vec<_>>>().map(cells_of)
            })?;
            Ok(rows.try_collect()?)
        };
        let (removed, added) = (beyond("old", "main", &columns[0])?, beyond("main", "old", &columns[1])?);
        if !(removed.is_empty() && added.is_empty()) {
            changes.extend(paired(table, &columns_of("main", table, "WHERE pk > 0")?, removed, added));
        }
    }
    Ok(changes)
}

/// An empty file is an empty database.
fn image_of(content: Option<&Blob>) -> Fallible<NamedTempFile> {
    let image = NamedTempFile::new()?;
    content.map(|content| content.write_to(image.as_file())).transpose()?;
    Ok(image)
}

fn texts(connection: &Connection, query: &str, values: &[&str]) -> rusqlite::Result<Vec<String>> {
    connection.prepare(query)?.query_map(rusqlite::params_from_iter(values), |row| row.get(0))?.collect()
}

fn sqlite_text(value: ValueRef) -> String {
    match value {
        ValueRef::Null => String::new(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => text_or_hash(bytes),
    }
}

/// `columns` has each name with its type. A snapshot does not know a table's key, which is mostly its first column.
fn of_server(name: &Name, columns: &str, blobs: [Option<&Blob>; 2]) -> Vec<Change> {
    let declared = regex!(r#"(?:^|, )("(?:[^"]|"")+"|`(?:[^`]|``)+`|[^\s'"`]+) "#).captures_iter(columns);
    let names = declared.map(|found| found[1].trim_matches(['"', '`']).to_owned()).collect_vec();
    let values = if columns.starts_with('`') { mysql_values } else { postgres_values };
    let beyond = |own: Option<&Blob>, other: Option<&Blob>| {
        let cells =
            |row| cells_of(names.iter().map(String::as_str).zip(values(&String::from_utf8_lossy(row))));
        surplus(own.into_iter().flat_map(Blob::rows), other.into_iter().flat_map(Blob::rows))
            .map(cells)
            .collect_vec()
    };
    let key = names.iter().find(|name| *name == "id").or(names.first()).into_iter().cloned().collect_vec();
    paired(&table_name(name), &key, beyond(blobs[0], blobs[1]), beyond(blobs[1], blobs[0]))
}

fn table_name(name: &Name) -> String {
    text_of(name).trim_start_matches("public.").replace(['"', '`'], "")
}

/// A line in the text format of `COPY`.
fn postgres_values(line: &str) -> Vec<String> {
    let values = line.trim_end_matches('\n').split('\t');
    values.map(|value| if value == "\\N" { String::new() } else { unescaped(value) }).collect()
}

/// A line such as `(1,'it\'s',NULL)`.
fn mysql_values(line: &str) -> Vec<String> {
    let values = regex!(r"'((?:[^'\\]|\\.)*)'|x'[0-9a-f]*'|[^(),\n]+").captures_iter(line);
    let text = |found: regex::Captures| match (found.get(1), &found[0]) {
        (Some(quoted), _) => unescaped(quoted.as_str()),
        (None, "NULL") => String::new(),
        (None, bare) => bare.to_owned(),
    };
    values.map(text).collect()
}

fn unescaped(text: &str) -> String {
    let plain = |found: &regex::Captures| match &found[1] {
        "n" => "\n".to_owned(),
        "r" => "\r".to_owned(),
        "t" => "\t".to_owned(),
        other => other.to_owned(),
    };
    regex!(r"\\(.)").replace_all(text, plain).into_owned()
}

/// A removed and an added row with the same key are one that changed.
fn paired(table: &str, key: &[String], removed: Vec<Cells>, added: Vec<Cells>) -> Vec<Change> {
    let key_of = |cells: &Cells| key.iter().map(|column| cells.get(column).cloned()).collect_vec();
    let change = |before, after| Change { table: table.to_owned(), key: key.to_vec(), before, after };
    let mut changes = removed.into_iter().map(|cells| change(Some(cells), None)).collect_vec();
    let mut waiting = (0..changes.len())
        .filter_map(|at| Some((key_of(changes[at].before.as_ref().filter(|_| !key.is_empty())?), at)))
        .into_group_map();
    for cells in added {
        match waiting.get_mut(&key_of(&cells)).and_then(Vec::pop) {
            Some(at) => changes[at].after = Some(cells),
            None => changes.push(change(None, Some(cells))),
        }
    }
    changes
}

/// A cell of JSON becomes one for each value in it, such as `content.title`.
fn cells_of<'a>(values: impl IntoIterator<Item = (&'a str, String)>) -> Cells {
    let mut cells = Cells::new();
    for (column, text) in values {
        add_cells(&mut cells, column.to_owned(), as_json(&text).unwrap_or(text.into()));
    }
    cells
}

fn add_cells(cells: &mut Cells, column: String, value: Value) {
    match value {
        Value::Null => {}
        Value::String(text) => cells.extend((!text.is_empty()).then_some((column, text))),
        Value::Array(items) => {
            items.into_iter().enumerate().for_each(|(at, it)| add_cells(cells, format!("{column}.{at}"), it));
        }
        Value::Object(entries) => {
            entries.into_iter().for_each(|(key, it)| add_cells(cells, format!("{column}.{key}"), it));
        }
        scalar => _ = cells.insert(column, scalar.to_string()),
    }
}

fn as_json(text: &str) -> Option<Value> {
    text.starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?
}

fn text_or_hash(bytes: &[u8]) -> String {
    let text = str::from_utf8(bytes).ok().filter(|text| text.len() <= LONGEST_TEXT && !text.contains('\0'));
    text.map_or_else(|| format!("bytes{:016x}", xxh3_64(bytes)), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn database(script: &str) -> Blob {
        let file = NamedTempFile::new().unwrap();
        Connection::open(file.path()).unwrap().execute_batch(script).unwrap();
        Blob::read(file.reopen().unwrap()).unwrap()
    }

    fn shown(changes: &[Change]) -> Vec<String> {
        let cells = |it: &Option<Cells>| it.iter().flatten().map(|(key, it)| format!("{key}={it}")).join(" ");
        changes
            .iter()
            .map(|it| format!("{}: {} > {}", it.table, cells(&it.before), cells(&it.after)))
            .collect()
    }

    #[test]
    fn rows_of_sqlite_are_paired_by_their_key_and_case_counts() {
        let start =
            "CREATE TABLE \"a\"\"b\" (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT COLLATE NOCASE, more);
            INSERT INTO \"a\"\"b\" (name) VALUES ('tea'), ('rice'), ('salt');";
        let edits = r#"UPDATE "a""b" SET name = 'Tea' WHERE id = 1; DELETE FROM "a""b" WHERE id = 2;
            INSERT INTO "a""b" (more) VALUES ('{"tags": ["x", null]}'); CREATE TABLE new (n); INSERT INTO new VALUES (1.5);"#;
        let changes =
            of_sqlite([Some(&database(start)), Some(&database(&format!("{start}{edits}")))]).unwrap();
        let expected =
            ["a\"b: id=1 name=tea > id=1 name=Tea", "a\"b: id=2 name=rice > ", "a\"b:  > id=4 more.tags.0=x"];
        assert_eq!(shown(&changes), [&expected[..], &["new:  > n=1.5"]].concat());
    }

    #[test]
    fn the_lines_of_both_servers_give_the_same_cells() {
        assert_eq!(postgres_values("1\tit's\\n(a,b)\t\\N\n"), ["1", "it's\n(a,b)", ""]);
        assert_eq!(mysql_values("(1,'it\\'s\\n(a,b)',NULL)\n"), ["1", "it's\n(a,b)", ""]);
    }

    #[test]
    fn an_edited_file_has_only_the_lines_that_differ() {
        assert_eq!(edited_lines("a\nb\nc\nd", "a\nB\nc\nd").as_deref(), Some("-b\n+B"));
        assert_eq!(edited_lines("a\nb\nc\nd", "new"), None);
    }
}
