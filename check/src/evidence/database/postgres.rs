//! Reads from PostgreSQL.

use std::collections::BTreeMap;
use std::path::Path;

use domgym_env::database::postgres;
use serde_json::value::RawValue;
use tokio_postgres::Column;
use tokio_postgres::types::private::BytesMut;
use tokio_postgres::types::{Format, IsNull, ToSql, Type};

use super::{Failure, LIMIT, Rows};
use crate::assertions::{Kind, Scalar, hex};
use crate::evidence::MOST_VALUES;
use crate::evidence::sql::Query;

pub async fn read(address: &str, folder: &Path, query: &Query, values: Vec<Scalar>) -> Result<Rows, Failure> {
    let address = postgres::address(address);
    let client = postgres::connect(&address, folder).await?;
    // A pooler keeps one server for a transaction, so everything is set and asked within this one.
    let begin = format!("BEGIN READ ONLY; SET LOCAL statement_timeout = {}", LIMIT.as_millis());
    client.batch_execute(&begin).await?;
    if address.get(&["pgbouncer"]) == Some("true") {
        // The server's last client may have left statements under the names that ours get.
        client.batch_execute("DEALLOCATE ALL").await?;
    }
    let schema = address.get(&["schema"]).map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
    let search_path = address.get(&["currentschema", "searchpath", "schemasearchpath"]);
    if let Some(path) = schema.as_deref().or(search_path) {
        client.execute("SELECT set_config('search_path', $1, true)", &[&path]).await?;
    }
    let statement = client.prepare(&query.text).await?;
    let columns = statement.columns();
    // As JSON, a value of any type comes as text, and a number with all its digits.
    let aliases: Vec<_> = (0..columns.len()).map(|at| format!("c{at}")).collect();
    let (text, list, most) = (&query.text, aliases.join(", "), MOST_VALUES + 1);
    let wrapped = format!("SELECT row_to_json(found)::text FROM ({text}) AS found ({list}) LIMIT {most}");
    let values: Vec<_> = values.into_iter().map(AnyType).collect();
    let bound: Vec<_> = values.iter().map(|value| value as &(dyn ToSql + Sync)).collect();
    let mut rows = Vec::new();
    for row in client.query(&wrapped, &bound).await? {
        let cells: BTreeMap<String, &RawValue> = serde_json::from_str(row.try_get(0)?)?;
        let cell = |(alias, column): (_, &Column)| Some(scalar(cells.get::<String>(alias)?, column.type_()));
        rows.push(aliases.iter().zip(columns).filter_map(cell).collect());
    }
    Ok((columns.iter().map(|column| column.name().to_owned()).collect(), rows))
}

fn scalar(cell: &RawValue, column: &Type) -> Scalar {
    let scalar = Scalar::of_json(cell.get());
    match *column {
        Type::FLOAT4 if scalar.is_number() => Scalar { kind: Kind::Single, ..scalar },
        Type::FLOAT8 if scalar.is_number() => Scalar { kind: Kind::Double, ..scalar },
        Type::NUMERIC if scalar.is_number() => Scalar { kind: Kind::Number, ..scalar },
        Type::BYTEA if scalar.text.starts_with("\\x") => {
            let byte = |at: usize| u8::from_str_radix(scalar.text.get(at..at + 2)?, 16).ok();
            Scalar::bytes(&(2..scalar.text.len()).step_by(2).filter_map(byte).collect::<Vec<_>>())
        }
        _ => scalar,
    }
}

/// A parameter in text form, which the server reads as whatever type the query needs.
#[derive(Debug)]
struct AnyType(Scalar);

impl ToSql for AnyType {
    fn to_sql(&self, wanted: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        match &self.0.kind {
            Kind::Null => return Ok(IsNull::Yes),
            Kind::Bytes(bytes) if *wanted == Type::BYTEA => out.extend(format!("\\x{}", hex(bytes)).bytes()),
            _ => out.extend_from_slice(self.0.text.as_bytes()),
        }
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    tokio_postgres::types::to_sql_checked!();
}
