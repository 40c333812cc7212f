//! A PostgreSQL database: the rows of its tables, as `COPY` writes them, and its sequences.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::pin::pin;

use bytes::Bytes;
use futures_util::{SinkExt, TryStreamExt};
use itertools::Itertools;
use tokio_postgres::SimpleQueryMessage;
use tokio_postgres::error::SqlState;

use super::blob::{Blob, Rows};
use super::server::{Client, Missing};
use super::store::{
    Fallible, LOCK_WAIT, Name, Part, Parts, Stamps, require_schema, require_size, stamp, text_of,
};
use crate::database::{Address, Failure, postgres};

/// A table up to this size is written anew, so that a query with no `ORDER BY` sees its rows in the saved order.
const SMALL_TABLE: usize = 256 * 1024;
/// With these, a value's text is exact and the same for every user, and a policy hides no row silently.
const SETTINGS: &str = "SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL TimeZone = UTC; \
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL row_security = off; \
    SET LOCAL statement_timeout = 0; SET LOCAL synchronize_seqscans = off; SET LOCAL jit = off";
/// Turns off foreign keys and ordinary triggers. It takes a superuser, or a grant.
const AS_REPLICA: &str = "SET LOCAL session_replication_role = replica";
/// The advisory lock of a restore. The server finishes the last statement of a run that was killed, so a new
/// connection waits for it.
const WRITING: u32 = 0x646f_6d67;
/// A partitioned table has no rows of its own, and an extension's tables are not the app's.
const RELATIONS: &str = "
    SELECT format('%I.%I', nspname, relname), c.oid, relkind, names, columns, nspname
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, LATERAL (
        SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) AS names,
            string_agg(quote_ident(attname) || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum) AS columns
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') a
    WHERE (relkind IN ('r', 'S') OR relkind = 'm' AND relispopulated AND pg_has_role(relowner, 'USAGE'))
        AND nspname !~ '^pg_' AND nspname <> 'information_schema' AND names IS NOT NULL
        AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')";

pub(super) struct Postgres {
    client: tokio_postgres::Client,
    /// The only schema to look at, if the address names one as Prisma's do.
    schema: Option<String>,
    may_be_replica: bool,
    /// Which transactions had ended when `relations` and `stamps` were read.
    transactions: String,
    relations: BTreeMap<Name, Relation>,
    stamps: Stamps,
}

struct Relation {
    oid: String,
    kind: Kind,
    /// The columns that are not generated, without and with their types.
    names: String,
    columns: String,
}

#[derive(PartialEq)]
enum Kind {
    Table,
    Sequence,
    View,
}

impl Client for Postgres {
    async fn connect(address: &Address, folder: &Path) -> Fallible<Self> {
        let client = postgres::connect(address, folder).await?;
        let may_be_replica = client.batch_execute(&format!("BEGIN; {AS_REPLICA}")).await.is_ok();
        client.batch_execute("ROLLBACK").await?;
        // Another schema's restore may hold the lock for longer, which is no reason to fail.
        let wait = format!("BEGIN; SET LOCAL lock_timeout = {}", LOCK_WAIT.as_millis());
        let _ = client.batch_execute(&format!("{wait}; SELECT pg_advisory_xact_lock({WRITING})")).await;
        client.batch_execute("ROLLBACK").await?;
        let (schema, (transactions, relations, stamps)) = (address.get(&["schema"]), Default::default());
        Ok(Self {
            client,
            schema: schema.map(str::to_owned),
            may_be_replica,
            transactions,
            relations,
            stamps,
        })
    }

    async fn check_size(&mut self) -> Fallible {
        self.read_relations().await?;
        let oids = oids(self.relations.values());
        let size =
            format!("SELECT coalesce(sum(pg_table_size(oid)), 0) FROM pg_class WHERE oid = ANY({oids})");
        require_size(self.query(&size).await?.concat().concat().parse()?)
    }

    async fn check_rights(&mut self) -> Fallible {
        self.read_relations().await?;
        let oids = oids(self.relations.values().filter(|relation| relation.kind != Kind::View));
        let is_replica = self.may_be_replica;
        let refused = format!(
            "SELECT oid::regclass FROM pg_class WHERE oid = ANY({oids}) AND NOT CASE relkind
                WHEN 'S' THEN has_sequence_privilege(oid, 'SELECT') AND has_sequence_privilege(oid, 'UPDATE')
                ELSE has_table_privilege(oid, 'INSERT') AND has_table_privilege(oid, 'DELETE')
                    AND has_table_privilege(oid, 'SELECT')
                    AND ({is_replica} OR pg_has_role(relowner, 'USAGE') OR NOT (relhastriggers OR relhasrules)) END"
        );
        match self.query(&refused).await?.concat().first() {
            Some(name) => Err(format!("this user could not restore {name}; connect as its owner").into()),
            None => Ok(()),
        }
    }

    async fn stamps(&mut self) -> Fallible<Stamps> {
        self.begin("READ ONLY").await?;
        let transactions = self.query("SELECT txid_current_snapshot()").await?.concat().concat();
        // Rows change only when a transaction ends. Sequences change outside of them.
        let is_quiet = transactions == self.transactions;
        if !is_quiet {
            self.read_relations().await?;
            self.stamps.clear();
        }
        let due =
            self.relations.iter().filter(|(_, it)| !is_quiet || it.kind == Kind::Sequence).collect_vec();
        let mut queries = due.iter().map(|(name, relation)| match relation.kind {
            Kind::Sequence => counter_query(name),
            // A row that is written carries the number of its transaction.
            _ => format!("SELECT count(*), sum(xmin::text::bigint) FROM ONLY {}", text_of(name)),
        });
        for ((name, relation), found) in due.iter().zip(self.query(&queries.join(";")).await?) {
            self.stamps.insert((*name).clone(), stamp(&format!("{} {found:?}", relation.columns)));
        }
        self.client.batch_execute("COMMIT").await?;
        self.transactions = transactions;
        Ok(self.stamps.clone())
    }

    async fn read(&mut self, names: &[Name]) -> Fallible<Parts> {
        self.begin("ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
        self.read_relations().await?;
        let mut parts = Parts::new();
        for (name, relation) in names.iter().filter_map(|name| self.relations.get_key_value(name)) {
            let mut rows = Rows::default();
            if relation.kind != Kind::Sequence {
                self.copy_out(name, &relation.names, |row| rows.push(row)).await?;
            }
            let part = match relation.kind {
                Kind::Table => Part::table(relation.columns.clone(), rows.finish()),
                Kind::View => Part::View { digest: rows.finish().digest_of_rows() },
                Kind::Sequence => {
                    Part::Counter { value: self.query(&counter_query(name)).await?.concat().join(" ") }
                }
            };
            parts.insert(name.clone(), part);
        }
        self.client.batch_execute("COMMIT").await?;
        Ok(parts)
    }

    async fn write(&mut self, wanted: &Parts, names: &[Name], is_original: bool) -> Fallible {
        self.begin("ISOLATION LEVEL READ COMMITTED").await?;
        self.read_relations().await?;
        let present = self.relations.iter().filter(|(_, relation)| relation.kind == Kind::Table);
        require_schema(wanted, &present.map(|(name, table)| (name, table.columns.as_str())).collect())?;
        let (mut tables, mut refreshes, mut counters) = (Vec::new(), Vec::new(), Vec::new());
        for (name, relation) in names.iter().filter_map(|name| self.relations.get_key_value(name)) {
            match wanted.get(name) {
                Some(Part::Table { rows, .. }) => tables.push((name, relation, rows)),
                Some(Part::View { .. }) => {
                    refreshes.push(format!("REFRESH MATERIALIZED VIEW {}", text_of(name)))
                }
                Some(Part::Counter { value }) => {
                    let (last, is_called) =
                        value.split_once(' ').ok_or("the snapshot is not of PostgreSQL")?;
                    counters.push(format!(
                        "SELECT setval({}, {}, {})",
                        relation.oid,
                        last.parse::<i64>()?,
                        is_called == "t"
                    ));
                }
                _ => {}
            }
        }
        let mut before = vec![format!("SET LOCAL synchronous_commit = {is_original}")];
        before.push(format!("SELECT pg_advisory_xact_lock_shared({WRITING})"));
        before.extend(self.may_be_replica.then(|| AS_REPLICA.to_owned()));
        // This keeps writers out, and lets readers go on.
        before.extend(
            tables
                .iter()
                .map(|(name, ..)| format!("LOCK ONLY {} IN SHARE ROW EXCLUSIVE MODE", text_of(name))),
        );
        let suspended = self.query(&self.suspensions(&oids(tables.iter().map(|table| table.1)))).await?;
        before.extend(suspended.iter().map(|pair| pair[0].clone()));
        self.client.batch_execute(&before.join(";")).await?;
        for (name, relation, rows) in tables {
            self.write_table(name, relation, rows).await?;
        }
        // A sequence is not rolled back with the rows, so it is set only once they are in.
        let after =
            suspended.iter().map(|pair| pair[1].clone()).chain(refreshes).chain(["COMMIT".to_owned()]);
        Ok(self.client.batch_execute(&after.chain(counters).join(";")).await?)
    }

    fn is_lock_timeout(failure: &Failure) -> bool {
        failure.downcast_ref().and_then(tokio_postgres::Error::code) == Some(&SqlState::LOCK_NOT_AVAILABLE)
    }

    fn is_absence(failure: &Failure) -> bool {
        let Some(error) = failure.downcast_ref::<tokio_postgres::Error>() else { return false };
        // TLS reports a bad certificate as invalid data.
        let is_network = |cause: &io::Error| cause.kind() != ErrorKind::InvalidData;
        let codes = [SqlState::INVALID_CATALOG_NAME, SqlState::CANNOT_CONNECT_NOW];
        error.is_closed()
            || error.code().is_some_and(|code| codes.contains(code))
            || error.source().and_then(|cause| cause.downcast_ref()).is_some_and(is_network)
    }
}

impl Postgres {
    /// A pooler keeps one server for a transaction, so the settings are made within each.
    async fn begin(&self, mode: &str) -> Fallible {
        let begin = format!("BEGIN {mode}; {SETTINGS}; SET LOCAL lock_timeout = {}", LOCK_WAIT.as_millis());
        Ok(self.client.batch_execute(&begin).await?)
    }

    async fn query(&self, sql: &str) -> Fallible<Vec<Vec<String>>> {
        let texts = |message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|at| row.get(at).unwrap_or_default().to_owned()).collect())
            }
            _ => None,
        };
        Ok(self.client.simple_query(sql).await?.into_iter().filter_map(texts).collect())
    }

    async fn read_relations(&mut self) -> Fallible {
        let rows = self.query(RELATIONS).await?.into_iter().filter_map(|row| row.into_iter().collect_array());
        let relation = |[name, oid, kind, names, columns, schema]: [String; 6]| {
            let kind = match kind.as_str() {
                "r" => Kind::Table,
                "S" => Kind::Sequence,
                _ => Kind::View,
            };
            let is_listed = self.schema.as_ref().is_none_or(|only| *only == schema);
            is_listed.then(|| (name.into(), Relation { oid, kind, names, columns }))
        };
        self.relations = rows.filter_map(relation).collect();
        Ok(())
    }

    /// A query for pairs of statements: one suspends a foreign key, trigger or rule of these tables, and the other
    /// brings it back. Both run in the restore's transaction, so neither the app nor a kill sees the gap.
    fn suspensions(&self, oids: &str) -> String {
        let (is_replica, firing) =
            (self.may_be_replica, if self.may_be_replica { "'A', 'R'" } else { "'A', 'O'" });
        format!(
            "WITH RECURSIVE family (id) AS (SELECT unnest({oids})
                UNION SELECT inhparent FROM pg_inherits JOIN family ON inhrelid = id)
            SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
                format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L',
                    conrelid::regclass, conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint'))
            FROM pg_constraint WHERE NOT {is_replica} AND contype = 'f' AND conparentid = 0
                AND (conrelid IN (TABLE family) OR confrelid IN (TABLE family))
            UNION ALL
            SELECT format('ALTER TABLE ONLY %s DISABLE %s %I', id::regclass, kind, name),
                format('ALTER TABLE ONLY %s ENABLE %s %s %I', id::regclass,
                    CASE state WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, kind, name)
            FROM (SELECT tgrelid, 'TRIGGER', tgname, tgenabled FROM pg_trigger
                    WHERE tgconstrrelid = 0 AND (NOT tgisinternal OR tgconstraint = 0)
                UNION ALL SELECT ev_class, 'RULE', rulename, ev_enabled FROM pg_rewrite) hooks (id, kind, name, state)
            WHERE id = ANY({oids}) AND state IN ({firing})"
        )
    }

    /// The server sends each row in a message of its own.
    async fn copy_out(&self, name: &Name, columns: &str, mut take: impl FnMut(&[u8])) -> Fallible {
        let copy = format!("COPY (SELECT {columns} FROM ONLY {}) TO STDOUT", text_of(name));
        let mut rows = pin!(self.client.copy_out(&copy).await?);
        while let Some(row) = rows.try_next().await? {
            take(&row);
        }
        Ok(())
    }

    async fn write_table(&self, name: &Name, relation: &Relation, wanted: &Blob) -> Fallible {
        let (table, mut missing) = (text_of(name), Missing::new(wanted));
        let mut delete = format!("DELETE FROM ONLY {table}");
        if wanted.len() > SMALL_TABLE {
            let mut extra = Vec::new();
            self.copy_out(name, &format!("ctid, {}", relation.names), |line| {
                let mut halves = line.splitn(2, |byte| *byte == b'\t');
                if let Some((place, _)) = halves.next_tuple().filter(|(_, row)| !missing.take(row)) {
                    extra.push(format!("\"{}\"", String::from_utf8_lossy(place)));
                }
            })
            .await?;
            delete += &format!(" WHERE ctid = ANY('{{{}}}'::tid[])", extra.join(","));
        }
        self.client.batch_execute(&delete).await?;
        let mut sink =
            pin!(self.client.copy_in(&format!("COPY {table} ({}) FROM STDIN", relation.names)).await?);
        for row in missing.rows() {
            sink.feed(Bytes::copy_from_slice(row)).await?;
        }
        sink.finish().await?;
        Ok(())
    }
}

fn counter_query(sequence: &Name) -> String {
    format!("SELECT last_value, is_called FROM {}", text_of(sequence))
}

fn oids<'a>(relations: impl Iterator<Item = &'a Relation>) -> String {
    format!("'{{{}}}'::oid[]", relations.map(|relation| &relation.oid).join(","))
}
