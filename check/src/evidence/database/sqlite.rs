//! Reads from a SQLite file.

use std::path::{Path, PathBuf};

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OpenFlags};

use super::address::decoded;
use super::{Failure, Rows, locate};
use crate::assertions::{Kind, Scalar};
use crate::evidence::MOST_VALUES;
use crate::evidence::sql::Query;

struct Interrupter(rusqlite::InterruptHandle);

impl Drop for Interrupter {
    fn drop(&mut self) {
        self.0.interrupt();
    }
}

/// `written` is what follows the address's scheme.
pub async fn read(written: &str, folder: &Path, query: &Query, values: Vec<Scalar>) -> Result<Rows, Failure> {
    let connection = Connection::open_with_flags(file(written, folder)?, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let (_stops_when_given_up, text) = (Interrupter(connection.get_interrupt_handle()), query.text.clone());
    let read = move || -> rusqlite::Result<Rows> {
        let mut statement = connection.prepare(&text)?;
        let columns: Vec<_> = statement.column_names().map(str::to_owned).collect();
        let mut found = statement.query(rusqlite::params_from_iter(values.into_iter().map(bound)))?;
        let mut rows = Vec::new();
        while let Some(row) = found.next()?.filter(|_| rows.len() <= MOST_VALUES) {
            let row = (0..columns.len()).map(|at| Ok(scalar(row.get_ref(at)?)));
            rows.push(row.collect::<rusqlite::Result<_>>()?);
        }
        Ok((columns, rows))
    };
    Ok(tokio::task::spawn_blocking(read).await??)
}

/// `sqlite:///a.db` is absolute to most tools, and relative to SQLAlchemy and Django.
fn file(written: &str, folder: &Path) -> Result<PathBuf, String> {
    let bare = decoded(written.split('?').next().unwrap_or_default());
    for text in [written, &bare] {
        for name in [text.strip_prefix("//").or(Some(text)), text.strip_prefix("///")].into_iter().flatten() {
            if let Some(found) = locate(name.as_ref(), folder)? {
                return Ok(found);
            }
        }
    }
    Err(format!("{} is not there", folder.join(bare.strip_prefix("//").unwrap_or(&bare)).display()))
}

/// SQLite turns a number into text for a column of text, but text never equals a computed number.
fn bound(scalar: Scalar) -> Value {
    match (scalar.text.parse::<i64>(), scalar.text.parse(), scalar.is_number(), scalar.kind) {
        (.., Kind::Null) => Value::Null,
        (.., Kind::Boolean) => Value::Integer((scalar.text == "true").into()),
        (.., Kind::Bytes(bytes)) => Value::Blob(bytes),
        (Ok(whole), ..) if whole.to_string() == scalar.text => Value::Integer(whole),
        (_, Ok(real), true, _) => Value::Real(real),
        _ => Value::Text(scalar.text),
    }
}

fn scalar(value: ValueRef<'_>) -> Scalar {
    match value {
        ValueRef::Null => Scalar::null(),
        ValueRef::Integer(number) => Scalar::number(number),
        ValueRef::Real(number) => Scalar::new(Kind::Double, number),
        ValueRef::Text(bytes) => Scalar::text(String::from_utf8_lossy(bytes)),
        ValueRef::Blob(bytes) => Scalar::bytes(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_found_where_its_tool_would_look() {
        let folder = tempfile::tempdir().unwrap();
        let (root, prisma) = (folder.path(), folder.path().join("prisma"));
        std::fs::create_dir(&prisma).unwrap();
        for path in
            [root.join("my shop.db"), prisma.join("dev.db"), root.join("two.db"), prisma.join("two.db")]
        {
            std::fs::write(path, "").unwrap();
        }
        let absolute = format!("//{}/my%20shop.db?mode=rw", root.display());
        for written in ["my shop.db", "///my shop.db", "//./my shop.db?timeout=5", &absolute] {
            assert_eq!(file(written, root), Ok(root.join("my shop.db")), "{written}");
        }
        assert_eq!(file("./dev.db?connection_limit=1", root), Ok(prisma.join("dev.db")));
        assert!(file("./two.db", root).unwrap_err().contains("could be"));
        assert_eq!(file("two.db", root), Ok(root.join("two.db")));
        assert!(file("none.db", root).unwrap_err().ends_with("none.db is not there"));
    }
}
