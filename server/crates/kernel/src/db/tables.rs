//! Whole tables in and out, whatever their columns are. Names come from the database's own catalogue, and are quoted.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream::BoxStream};
use lockhouse_domain::{Arg, Error, Result, word_enum};
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, Row as _};

use super::{RawTx, Sql, Transaction, sql};

/// Both databases allow more parameters in one statement than this.
const MOST_PARAMETERS: usize = 10_000;
/// In bytes, of the rows that a copy holds at once.
const BATCH_SIZE: usize = 1 << 20;

word_enum! {
    pub enum Holds {
        Text = "text",
        Int = "int",
        Bool = "bool",
        Bytes = "bytes",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    /// By name, since the two databases need not have one order.
    pub columns: Vec<(String, Holds)>,
}

fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn holds(declared: &str) -> Result<Holds> {
    match &*declared.to_lowercase() {
        "text" => Ok(Holds::Text),
        "bigint" | "integer" => Ok(Holds::Int),
        "boolean" => Ok(Holds::Bool),
        "blob" | "bytea" => Ok(Holds::Bytes),
        other => {
            Err(Error::conflict(format!("the database has a column of the type {other}, which is not Lockhouse's")))
        }
    }
}

fn size_of_value(value: &Arg) -> usize {
    size_of::<Arg>()
        + match value {
            Arg::Text(Some(text)) => text.len(),
            Arg::Bytes(Some(bytes)) => bytes.len(),
            _ => 0,
        }
}

impl Table {
    fn column_list(&self) -> String {
        self.columns.iter().map(|(name, _)| quote(name)).collect::<Vec<_>>().join(", ")
    }
}

macro_rules! rows {
    ($tx:expr, $query:expr, $table:expr) => {
        sqlx::query(AssertSqlSafe($query))
            .fetch(&mut **$tx)
            .map(move |row| {
                let row = row?;
                let value = |(at, (_, holds)): (usize, &(String, Holds))| match holds {
                    Holds::Text => row.try_get(at).map(Arg::Text),
                    Holds::Int => row.try_get(at).map(Arg::Int),
                    Holds::Bool => row.try_get(at).map(Arg::Bool),
                    Holds::Bytes => row.try_get(at).map(Arg::Bytes),
                };
                Ok($table.columns.iter().enumerate().map(value).collect::<sqlx::Result<_>>()?)
            })
            .boxed()
    };
}

impl RawTx {
    fn is_postgres(&self) -> bool {
        matches!(self.inner, Transaction::Postgres(_))
    }

    /// All but the databases' own, and the record of migrations.
    pub(crate) async fn table_names(&mut self) -> Result<Vec<String>> {
        let query = match self.is_postgres() {
            true => "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()",
            false => "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
        };
        let mut names: Vec<String> = sql(query).column(self).await?;
        names.retain(|name| name != "_sqlx_migrations");
        names.sort();
        Ok(names)
    }

    pub(crate) async fn table(&mut self, name: &str) -> Result<Table> {
        let query = match self.is_postgres() {
            true => {
                "SELECT column_name::text, data_type::text FROM information_schema.columns
                     WHERE table_schema = current_schema() AND table_name::text = $1"
            }
            false => "SELECT name, type FROM pragma_table_info($1)",
        };
        let mut columns: Vec<(String, String)> = sql(query).bind(name).all(self).await?;
        columns.sort();
        let columns = columns.into_iter().map(|(name, declared)| Ok((name, holds(&declared)?)));
        Ok(Table { name: name.to_owned(), columns: columns.collect::<Result<_>>()? })
    }

    /// Each after those that it refers to.
    pub(crate) async fn in_order_of_references(&mut self, mut waiting: Vec<String>) -> Result<Vec<String>> {
        let query = match self.is_postgres() {
            true => {
                "SELECT own.relname::text, other.relname::text FROM pg_constraint
                     JOIN pg_class own ON own.oid = conrelid JOIN pg_class other ON other.oid = confrelid
                     WHERE own.relnamespace::regnamespace::text = quote_ident(current_schema())"
            }
            false => {
                "SELECT own.name, key.\"table\" FROM sqlite_master own, pragma_foreign_key_list(own.name) key
                      WHERE own.type = 'table'"
            }
        };
        let references = BTreeSet::<(String, String)>::from_iter(sql(query).all(self).await?);
        let mut ordered = Vec::new();
        while !waiting.is_empty() {
            let is_free = |name: &String| references.iter().all(|(own, other)| own != name || !waiting.contains(other));
            let free = waiting.iter().position(is_free).ok_or_else(|| Error::internal("tables refer to each other"))?;
            ordered.push(waiting.remove(free));
        }
        Ok(ordered)
    }

    /// One at a time, so that no table has to fit in memory.
    pub(crate) fn rows_of<'a>(&'a mut self, table: &'a Table) -> BoxStream<'a, Result<Vec<Arg>>> {
        let query = format!("SELECT {} FROM {}", table.column_list(), quote(&table.name));
        match &mut self.inner {
            Transaction::Sqlite(tx) => rows!(tx, query, table),
            Transaction::Postgres(tx) => rows!(tx, query, table),
        }
    }

    /// Removes what a migration has put there.
    pub(crate) async fn clear(&mut self, table: &Table) -> Result<()> {
        // The audit trail's trigger refuses even a DELETE of nothing.
        if Sql::built(format!("SELECT 1 FROM {}", quote(&table.name)), Vec::new()).exists(&mut *self).await? {
            Sql::built(format!("DELETE FROM {}", quote(&table.name)), Vec::new()).execute(self).await?;
        }
        Ok(())
    }

    pub(crate) async fn insert_rows(&mut self, table: &Table, mut rows: Vec<Vec<Arg>>) -> Result<()> {
        let (width, overriding) =
            (table.columns.len(), if self.is_postgres() { " OVERRIDING SYSTEM VALUE" } else { "" });
        while !rows.is_empty() {
            let count = rows.len().min(MOST_PARAMETERS / width);
            let tuple =
                |row: usize| (1..=width).map(|at| format!("${}", row * width + at)).collect::<Vec<_>>().join(",");
            let tuples = (0..count).map(tuple).collect::<Vec<_>>().join("),(");
            let text =
                format!("INSERT INTO {} ({}){overriding} VALUES ({tuples})", quote(&table.name), table.column_list());
            Sql::built(text, rows.drain(..count).flatten().collect()).execute(&mut *self).await?;
        }
        Ok(())
    }

    /// Replaces the rows of every table with those of `source`, which is at the same migration.
    pub(crate) async fn copy_from(&mut self, source: &mut RawTx) -> Result<usize> {
        let (names, mut count) = (self.table_names().await?, 0);
        for name in self.in_order_of_references(names).await? {
            let table = self.table(&name).await?;
            self.clear(&table).await?;
            let (mut rows, mut batch, mut size) = (source.rows_of(&table), Vec::new(), 0);
            while let Some(row) = rows.next().await.transpose()? {
                (count, size) = (count + 1, size + row.iter().map(size_of_value).sum::<usize>());
                batch.push(row);
                if size >= BATCH_SIZE {
                    self.insert_rows(&table, std::mem::take(&mut batch)).await?;
                    size = 0;
                }
            }
            self.insert_rows(&table, batch).await?;
        }
        self.catch_up_counters().await.map(|()| count)
    }

    /// Makes new rows count on from those that were inserted with their numbers. SQLite does that by itself.
    pub(crate) async fn catch_up_counters(&mut self) -> Result<()> {
        if !self.is_postgres() {
            return Ok(());
        }
        let counted = sql("SELECT table_name::text, column_name::text FROM information_schema.columns
                           WHERE table_schema = current_schema() AND is_identity = 'YES'");
        for (table, column) in counted.all::<(String, String)>(&mut *self).await? {
            let (table, highest) = (quote(&table), format!("MAX({})", quote(&column)));
            let text = format!("SELECT setval(pg_get_serial_sequence($1, $2), {highest}) FROM {table}");
            Sql::built(text, Vec::new()).bind(table).bind(column).execute(&mut *self).await?;
        }
        Ok(())
    }
}
