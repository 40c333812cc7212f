//! Reads from MySQL and MariaDB.

use std::path::Path;

use domgym_env::database::mysql;
use mysql_async::consts::ColumnType;
use mysql_async::prelude::Queryable;
use mysql_async::{Column, Row, Value};

use super::{Failure, Rows};
use crate::assertions::{Kind, Scalar};
use crate::evidence::MOST_VALUES;
use crate::evidence::sql::Query;

/// The character set of a column that holds bytes.
const BINARY: u16 = 63;

pub async fn read(address: &str, folder: &Path, query: &Query, values: Vec<Scalar>) -> Result<Rows, Failure> {
    let mut connection = mysql::connect(&mysql::address(address), folder).await?;
    connection.query_drop("SET SESSION TRANSACTION READ ONLY").await?;
    connection.query_drop(format!("SET SESSION sql_select_limit = {}", MOST_VALUES + 1)).await?;
    let statement = connection.prep(query.text.as_str()).await?;
    let bound = values.into_iter().map(|Scalar { text, kind }| match kind {
        Kind::Null => Value::NULL,
        Kind::Boolean => Value::Int((text == "true").into()),
        Kind::Bytes(bytes) => Value::Bytes(bytes),
        _ => text.into(),
    });
    let found: Vec<Row> = connection.exec(&statement, bound.collect::<Vec<_>>()).await?;
    let data = |row: Row| {
        let columns = row.columns();
        row.unwrap().into_iter().zip(columns.iter()).map(scalar).collect()
    };
    let names = statement.columns().iter().map(|column| column.name_str().into_owned()).collect();
    connection.disconnect().await?;
    Ok((names, found.into_iter().map(data).collect()))
}

fn scalar((value, column): (Value, &Column)) -> Scalar {
    let kind = column.column_type();
    // As many digits as the column keeps, since they say how exact it is.
    let fraction = |micros: u32| match usize::from(column.decimals()).min(6) {
        0 => String::new(),
        digits => format!(".{:.digits$}", format!("{micros:06}")),
    };
    match value {
        Value::NULL => Scalar::null(),
        Value::Int(number) => Scalar::number(number),
        Value::UInt(number) => Scalar::number(number),
        Value::Float(number) => Scalar::new(Kind::Single, number),
        Value::Double(number) => Scalar::new(Kind::Double, number),
        Value::Date(year, month, day, hour, minute, second, micros) => {
            let date = format!("{year:04}-{month:02}-{day:02}");
            Scalar::text(match kind {
                ColumnType::MYSQL_TYPE_DATE => date,
                _ => format!("{date} {hour:02}:{minute:02}:{second:02}{}", fraction(micros)),
            })
        }
        Value::Time(is_negative, days, hours, minute, second, micros) => {
            let (sign, hours) = (if is_negative { "-" } else { "" }, days * 24 + u32::from(hours));
            Scalar::text(format!("{sign}{hours:02}:{minute:02}:{second:02}{}", fraction(micros)))
        }
        Value::Bytes(bytes) => match kind {
            ColumnType::MYSQL_TYPE_BIT => {
                Scalar::number(bytes.iter().fold(0_u64, |number, byte| number << 8 | u64::from(*byte)))
            }
            ColumnType::MYSQL_TYPE_JSON => Scalar::of_json(&String::from_utf8_lossy(&bytes)),
            _ if kind.is_numeric_type() => Scalar::number(String::from_utf8_lossy(&bytes)),
            _ if column.character_set() == BINARY => Scalar::bytes(&bytes),
            _ => Scalar::text(String::from_utf8_lossy(&bytes)),
        },
    }
}
