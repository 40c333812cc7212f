//! A MySQL or MariaDB database: the rows of its tables, as SQL values, and their next automatic ids.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, DriverError, Error, IoError, Row, Value};

use super::blob::{Blob, Rows};
use super::server::{Client, Missing};
use super::store::{
    Fallible, LOCK_WAIT, Name, Part, Parts, Stamps, Trigger, require_schema, require_size, stamp, text_of,
};
use crate::database::{Address, Failure, mysql};

/// With this mode, whatever a table holds can be inserted again as it is.
const SQL_MODE: &str = "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'";
/// The length at which a statement is sent, well below any `max_allowed_packet`.
const BATCH: usize = 512 * 1024;
const UNKNOWN_DATABASE: u16 = 1049;
const TABLE_ACCESS_DENIED: u16 = 1142;
const LOCK_WAIT_TIMEOUT: u16 = 1205;
/// A trigger that does nothing, made to learn whether the real ones could be made again.
const PROBE: &str = "`domgym_probe`";
/// Held while writing. The server finishes the last statement of a run that was killed, and only then lets go of it.
const WRITING: &str = "CONCAT('domgym ', MD5(DATABASE()))";
const TABLES: &str = "SELECT table_name, auto_increment, CAST(update_time AS CHAR), data_length \
    FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')";
const COLUMNS: &str = "SELECT table_name, column_name, data_type, column_type, column_key = 'PRI' \
    FROM information_schema.columns WHERE table_schema = DATABASE() AND COALESCE(generation_expression, '') = '' \
    ORDER BY ordinal_position";
const TRIGGERS: &str = "SELECT trigger_name, event_object_table, action_order, definer \
    FROM information_schema.triggers WHERE trigger_schema = DATABASE() ORDER BY action_order";

pub(super) struct Mysql(Conn);

#[derive(Default)]
struct Table {
    columns: Vec<Column>,
    /// The columns with their types.
    schema: String,
    next_id: Option<u64>,
    updated: Option<String>,
    size: u64,
}

struct Column {
    name: String,
    form: Form,
    is_key: bool,
}

/// How a value is read and written so that it comes back exactly.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Number,
    /// The server would round it to six digits.
    Float,
    Bytes,
    Text,
}

/// A trigger as the server lists it.
struct Listed {
    name: String,
    table: String,
    order: u64,
    definer: String,
}

impl Client for Mysql {
    async fn connect(address: &Address, folder: &Path) -> Fallible<Self> {
        let mut connection = mysql::connect(address, folder).await?;
        let wait = LOCK_WAIT.as_secs();
        let settings = format!(
            "{SQL_MODE}, NAMES utf8mb4, time_zone = '+00:00', foreign_key_checks = 0, sql_safe_updates = 0, \
             autocommit = 1, lock_wait_timeout = {wait}, innodb_lock_wait_timeout = {wait}, sql_select_limit = {}",
            u64::MAX
        );
        connection.query_drop(settings).await?;
        connection.query_drop("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ").await?;
        // Only MySQL has it, and would otherwise report ids that are a day old.
        let _ = connection.query_drop("SET information_schema_stats_expiry = 0").await;
        connection.query_drop(format!("DO GET_LOCK({WRITING}, {wait}), RELEASE_LOCK({WRITING})")).await?;
        Ok(Self(connection))
    }

    async fn check_size(&mut self) -> Fallible {
        require_size(self.tables().await?.values().map(|table| table.size).sum())
    }

    async fn check_rights(&mut self) -> Fallible {
        for (name, table) in self.tables().await? {
            let name = text_of(&name);
            let alter = table.next_id.map(|_| format!("ALTER TABLE {name}"));
            let writes = [format!("DELETE FROM {name}"), format!("INSERT INTO {name} () VALUES ()")];
            // None of these changes anything, but the server checks the right to each.
            for trial in writes.iter().map(|write| format!("EXPLAIN {write}")).chain(alter) {
                if let Err(Error::Server(refusal)) = self.0.query_drop(trial).await
                    && refusal.code == TABLE_ACCESS_DENIED
                {
                    return Err(format!("this user could not restore {name} ({})", refusal.message).into());
                }
            }
        }
        let triggers = self.triggers().await?;
        self.require_right_to_create(&triggers).await
    }

    async fn stamps(&mut self) -> Fallible<Stamps> {
        let (tables, mut stamps) = (self.tables().await?, Stamps::new());
        if !tables.is_empty() {
            let checksum = format!("CHECKSUM TABLE {}", tables.keys().map(text_of).join(", "));
            let sums: Vec<(Value, Option<u64>)> = self.0.query(checksum).await?;
            for ((name, table), (_, sum)) in tables.iter().zip(sums) {
                // There is no sum if the table could not be read in time.
                let sum = sum.ok_or_else(super::store::locked)?;
                stamps.insert(name.clone(), stamp(&format!("{} {sum} {:?}", table.schema, table.updated)));
                stamps.extend(table.next_id.map(|id| (counter_name(name), id)));
            }
        }
        stamps.extend(self.triggers().await?.iter().map(|trigger| (trigger_name(&trigger.name), 0)));
        Ok(stamps)
    }

    async fn read(&mut self, names: &[Name]) -> Fallible<Parts> {
        let (mut parts, is_named) = (Parts::new(), |name: &Name| names.binary_search(name).is_ok());
        self.0.query_drop("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY").await?;
        for (name, table) in self.tables().await? {
            if let Some(id) = table.next_id.filter(|_| is_named(&counter_name(&name))) {
                parts.insert(counter_name(&name), Part::Counter { value: id.to_string() });
            }
            if is_named(&name) {
                let mut rows = Rows::default();
                self.select(&name, &table, "", |values| rows.push(line(values).as_bytes())).await?;
                parts.insert(name, Part::table(table.schema, rows.finish()));
            }
        }
        self.0.query_drop("COMMIT").await?;
        for listed in self.triggers().await?.iter().filter(|listed| is_named(&trigger_name(&listed.name))) {
            parts.insert(trigger_name(&listed.name), Part::Trigger(self.trigger(listed).await?));
        }
        Ok(parts)
    }

    async fn write(&mut self, wanted: &Parts, names: &[Name], is_original: bool) -> Fallible {
        self.0.query_drop(format!("DO GET_LOCK({WRITING}, {})", LOCK_WAIT.as_secs())).await?;
        let tables = self.tables().await?;
        require_schema(wanted, &tables.iter().map(|(name, table)| (name, table.schema.as_str())).collect())?;
        let mut listed = self.triggers().await?;
        if listed.iter().any(|trigger| trigger.name == PROBE) {
            self.0.query_drop(format!("DROP TRIGGER {PROBE}")).await?;
        }
        listed.retain(|trigger| trigger.name != PROBE && names.iter().any(|name| *name == trigger.table));
        self.require_right_to_create(&listed).await?;
        let mut dropped = Vec::new();
        let written = async {
            // The last goes first, so that those that a kill leaves are still the first in order.
            for trigger in listed.iter().rev() {
                let saved = self.trigger(trigger).await?;
                self.0.query_drop(format!("DROP TRIGGER {}", trigger.name)).await?;
                dropped.push(saved);
            }
            self.0.query_drop("START TRANSACTION").await?;
            for (name, table) in names.iter().filter_map(|name| tables.get_key_value(name)) {
                if let Some(rows) = wanted.get(name).and_then(Part::blob) {
                    self.write_table(name, table, rows).await?;
                }
            }
            Fallible::Ok(self.0.query_drop("COMMIT").await?)
        }
        .await;
        // Making a trigger would commit half a restore.
        self.0.query_drop("ROLLBACK").await?;
        self.create_triggers(dropped).await?;
        written?;
        // Another copy's triggers may name that copy's tables, so only the original's are made from a snapshot.
        if is_original {
            let present =
                self.triggers().await?.iter().map(|trigger| trigger_name(&trigger.name)).collect_vec();
            let lost = wanted.iter().filter_map(|(name, part)| match part {
                Part::Trigger(trigger) if !present.contains(name) => Some(trigger.clone()),
                _ => None,
            });
            self.create_triggers(lost.collect()).await?;
        }
        for (name, table) in self.tables().await? {
            if let Some(Part::Counter { value }) = wanted.get(&counter_name(&name))
                && let id = value.parse::<u64>()?
                && table.next_id != Some(id)
            {
                self.0.query_drop(format!("ALTER TABLE {} AUTO_INCREMENT = {id}", text_of(&name))).await?;
            }
        }
        Ok(self.0.query_drop(format!("DO RELEASE_LOCK({WRITING})")).await?)
    }

    fn is_lock_timeout(failure: &Failure) -> bool {
        matches!(failure.downcast_ref(), Some(Error::Server(it)) if it.code == LOCK_WAIT_TIMEOUT)
    }

    fn is_absence(failure: &Failure) -> bool {
        match failure.downcast_ref() {
            Some(Error::Io(IoError::Io(cause))) => cause.kind() != std::io::ErrorKind::InvalidData,
            Some(Error::Driver(DriverError::ConnectionClosed)) => true,
            Some(Error::Server(refusal)) => refusal.code == UNKNOWN_DATABASE,
            _ => false,
        }
    }
}

impl Mysql {
    async fn tables(&mut self) -> Fallible<BTreeMap<Name, Table>> {
        let table = |(name, next_id, updated, size): (String, Option<u64>, Option<String>, Option<u64>)| {
            (quoted(&name).into(), Table { next_id, updated, size: size.unwrap_or(0), ..Table::default() })
        };
        let mut tables: BTreeMap<Name, Table> = self.0.query_map(TABLES, table).await?.into_iter().collect();
        let columns: Vec<(String, String, String, String, bool)> = self.0.query(COLUMNS).await?;
        for (table, name, kind, full_kind, is_key) in columns {
            if let Some(table) = tables.get_mut(quoted(&table).as_bytes()) {
                let comma = if table.columns.is_empty() { "" } else { ", " };
                table.schema += &format!("{comma}{} {full_kind}", quoted(&name));
                table.columns.push(Column { name: quoted(&name), form: Form::of(&kind), is_key });
            }
        }
        Ok(tables)
    }

    /// Gives each row as SQL values.
    async fn select(
        &mut self,
        name: &Name,
        table: &Table,
        lock: &str,
        mut take: impl FnMut(&[String]),
    ) -> Fallible {
        let mut columns = table.columns.iter().map(|column| match column.form {
            Form::Float => format!("{} * 1e0", column.name),
            _ => column.name.clone(),
        });
        let mut rows =
            self.0.query_iter(format!("SELECT {} FROM {} {lock}", columns.join(", "), text_of(name))).await?;
        while let Some(row) = rows.next().await? {
            let values = row.unwrap().into_iter().zip(&table.columns);
            take(&values.map(|(value, column)| column.form.literal(&value)).collect_vec());
        }
        Ok(())
    }

    async fn write_table(&mut self, name: &Name, table: &Table, wanted: &Blob) -> Fallible {
        let (quoted, mut missing, mut extra) = (text_of(name), Missing::new(wanted), Vec::new());
        let key = table.columns.iter().positions(|column| column.is_key).collect_vec();
        let mut is_cleared = false;
        if !key.is_empty() {
            self.select(name, table, "FOR UPDATE", |values| {
                if !missing.take(line(values).as_bytes()) {
                    extra.push(format!("({})", key.iter().map(|at| &values[*at]).join(",")));
                }
            })
            .await?;
            let key = key.iter().map(|at| &table.columns[*at].name).join(",");
            let delete = format!("DELETE FROM {quoted} WHERE ({key}) IN (");
            is_cleared =
                self.send(&delete, extra.iter().map(String::as_bytes), ")").await? == extra.len() as u64;
        }
        // There is no key, or it did not pick exactly those rows.
        if !is_cleared {
            self.0.query_drop(format!("DELETE FROM {quoted}")).await?;
            missing = Missing::new(wanted);
        }
        let columns = table.columns.iter().map(|column| &column.name).join(",");
        self.send(&format!("INSERT INTO {quoted} ({columns}) VALUES "), missing.rows(), "").await.map(drop)
    }

    /// Runs a statement with a list in it, as often as the list's length needs, and counts the rows changed.
    async fn send(&mut self, start: &str, items: impl Iterator<Item = &[u8]>, end: &str) -> Fallible<u64> {
        let (mut items, mut changed) = (items.peekable(), 0);
        while let Some(first) = items.next() {
            let mut statement = [start.as_bytes(), first].concat();
            while let Some(item) = items.next_if(|item| statement.len() + item.len() < BATCH) {
                statement.push(b',');
                statement.extend_from_slice(item);
            }
            statement.extend_from_slice(end.as_bytes());
            self.0.query_drop(statement).await?;
            changed += self.0.affected_rows();
        }
        Ok(changed)
    }

    async fn triggers(&mut self) -> Fallible<Vec<Listed>> {
        let listed = |(name, table, order, definer): (String, String, u64, Option<String>)| Listed {
            name: quoted(&name),
            table: quoted(&table),
            order,
            definer: definer.unwrap_or_default(),
        };
        Ok(self.0.query_map(TRIGGERS, listed).await?)
    }

    async fn trigger(&mut self, listed: &Listed) -> Fallible<Trigger> {
        let row: Option<Row> = self.0.query_first(format!("SHOW CREATE TRIGGER {}", listed.name)).await?;
        let text = |at| row.as_ref().and_then(|row| row.get_opt(at)?.ok()).ok_or("a trigger cannot be read");
        Ok(Trigger {
            table: listed.table.clone(),
            order: listed.order,
            sql_mode: text(1)?,
            definition: text(2)?,
        })
    }

    async fn create_triggers(&mut self, triggers: Vec<Trigger>) -> Fallible {
        for trigger in triggers.into_iter().sorted_by_key(|trigger| trigger.order) {
            self.0
                .query_drop(format!("SET sql_mode = {}", Value::from(trigger.sql_mode).as_sql(false)))
                .await?;
            self.0.query_drop(trigger.definition).await?;
            self.0.query_drop(SQL_MODE).await?;
        }
        Ok(())
    }

    async fn require_right_to_create(&mut self, triggers: &[Listed]) -> Fallible {
        for Listed { name, table, definer, .. } in triggers.iter().unique_by(|trigger| &trigger.definer) {
            let (user, host) = definer.rsplit_once('@').unwrap_or((definer, ""));
            let (user, host) = (quoted(user), quoted(host));
            self.0.query_drop(format!("DROP TRIGGER IF EXISTS {PROBE}")).await?;
            let probe = format!(
                "CREATE DEFINER = {user}@{host} TRIGGER {PROBE} AFTER DELETE ON {table} FOR EACH ROW BEGIN END"
            );
            match self.0.query_drop(probe).await.map_err(Failure::from) {
                Ok(()) => self.0.query_drop(format!("DROP TRIGGER {PROBE}")).await?,
                Err(failure) if Self::is_lock_timeout(&failure) => return Err(failure),
                Err(failure) => {
                    let cause = format!(
                        "a restore drops the trigger {name} for a moment, and this user could not make it again"
                    );
                    return Err(format!("{cause} ({failure}); connect as {definer}").into());
                }
            }
        }
        Ok(())
    }
}

impl Form {
    fn of(kind: &str) -> Self {
        let ends = |ends: &[&str]| ends.iter().any(|end| kind.ends_with(end));
        match kind {
            "float" => Self::Float,
            _ if ends(&[
                "blob",
                "binary",
                "bit",
                "vector",
                "geometry",
                "point",
                "linestring",
                "polygon",
                "collection",
            ]) =>
            {
                Self::Bytes
            }
            _ if ends(&["int", "decimal", "double", "year"]) => Self::Number,
            _ => Self::Text,
        }
    }

    /// It has no line end in it.
    fn literal(self, value: &Value) -> String {
        match (self, value) {
            (Self::Number | Self::Float, Value::Bytes(digits)) => {
                String::from_utf8_lossy(digits).into_owned()
            }
            (Self::Bytes, Value::Bytes(bytes)) => {
                let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
                format!(
                    "x'{}'",
                    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect::<String>()
                )
            }
            _ => value.as_sql(false),
        }
    }
}

fn line(values: &[String]) -> String {
    format!("({})\n", values.join(","))
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn counter_name(table: &Name) -> Name {
    format!("next id of {}", text_of(table)).into()
}

fn trigger_name(name: &str) -> Name {
    format!("trigger {name}").into()
}
