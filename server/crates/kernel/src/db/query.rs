use std::borrow::Cow;

use lockhouse_domain::{Arg, Error, Result, ToArg};
use sqlx::{AssertSqlSafe, FromRow, postgres::PgRow, sqlite::SqliteRow};

use super::{Db, Pool, RawTx, Transaction, counting::count_one};

/// Anything with `#[derive(sqlx::FromRow)]`, and tuples.
pub trait Row: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> {}
impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>> Row for T {}

/// Where a query runs: on the pool, or inside a transaction.
pub enum Conn<'a> {
    Db(&'a Db),
    Tx(&'a mut RawTx),
}

impl Conn<'_> {
    /// Lends the connection to one query, so that another can follow.
    pub fn lend(&mut self) -> Conn<'_> {
        match self {
            Conn::Db(db) => Conn::Db(db),
            Conn::Tx(tx) => Conn::Tx(tx),
        }
    }
}

impl<'a> From<&'a Db> for Conn<'a> {
    fn from(db: &'a Db) -> Self {
        Conn::Db(db)
    }
}

impl<'a> From<&'a mut RawTx> for Conn<'a> {
    fn from(tx: &'a mut RawTx) -> Self {
        Conn::Tx(tx)
    }
}

/// A statement with `$1` parameters. Its text comes only from `&'static str`, so input cannot become SQL.
#[must_use]
pub struct Sql {
    text: Cow<'static, str>,
    args: Vec<Arg>,
}

pub fn sql(text: &'static str) -> Sql {
    Sql { text: text.into(), args: Vec::new() }
}

enum Rows {
    Sqlite(Vec<SqliteRow>),
    Postgres(Vec<PgRow>),
}

/// Builds the statement for whichever database is behind `$conn`, and calls `$method` on it.
macro_rules! run {
    ($sql:expr, $conn:expr, $method:ident, $sqlite:expr, $postgres:expr) => {
        match $conn {
            Conn::Db(Db { pool: Pool::Sqlite(pool), .. }) => $sqlite(bound!($sql).$method(pool).await?),
            Conn::Db(Db { pool: Pool::Postgres(pool), .. }) => $postgres(bound!($sql).$method(pool).await?),
            Conn::Tx(RawTx { inner: Transaction::Sqlite(tx), .. }) => $sqlite(bound!($sql).$method(&mut **tx).await?),
            Conn::Tx(RawTx { inner: Transaction::Postgres(tx), .. }) => {
                $postgres(bound!($sql).$method(&mut **tx).await?)
            }
        }
    };
}

macro_rules! bound {
    ($sql:expr) => {
        $sql.args.into_iter().fold(sqlx::query(AssertSqlSafe($sql.text.into_owned())), |query, arg| match arg {
            Arg::Text(value) => query.bind(value),
            Arg::Int(value) => query.bind(value),
            Arg::Bool(value) => query.bind(value),
            Arg::Bytes(value) => query.bind(value),
        })
    };
}

impl Sql {
    /// For statements about whole tables, whose names are not known in advance.
    pub(super) fn built(text: String, args: Vec<Arg>) -> Self {
        Self { text: text.into(), args }
    }

    /// Gives the next `$n` of the text its value.
    pub fn bind(mut self, value: impl ToArg) -> Self {
        self.args.push(value.to_arg());
        self
    }

    pub fn push(mut self, text: &'static str) -> Self {
        self.text.to_mut().push_str(text);
        self
    }

    /// Appends `text`, then a parameter that holds `value`.
    pub fn push_bind(self, text: &'static str, value: impl ToArg) -> Self {
        let mut this = self.push(text).bind(value);
        this.text.to_mut().push_str(&format!("${}", this.args.len()));
        this
    }

    /// [`Sql::push_bind`], if there is a value: for optional filters.
    pub fn push_if(self, text: &'static str, value: Option<impl ToArg>) -> Self {
        match value {
            Some(value) => self.push_bind(text, value),
            None => self,
        }
    }

    /// Appends `text`, then ` IN (…)`. An empty list matches nothing.
    pub fn push_in(self, text: &'static str, values: impl IntoIterator<Item = impl ToArg>) -> Self {
        values.into_iter().fold(self.push(text).push(" IN (NULL"), |this, value| this.push_bind(", ", value)).push(")")
    }

    /// Appends `text`, then a test that it holds `part`. SQLite lowers only ASCII, so `text` should end in a `LOWER` of ASCII.
    pub fn push_holding(self, text: &'static str, part: &str) -> Self {
        self.push_like(text, "%", part)
    }

    /// The same, for a `part` at the start.
    pub fn push_starting(self, text: &'static str, part: &str) -> Self {
        self.push_like(text, "", part)
    }

    /// A first sieve, for a `part` in any script or inside JSON. It tests only the longest ASCII word, so check the rows.
    pub fn push_possibly_holding(self, text: &'static str, part: &str) -> Self {
        let words = part.split(|letter: char| !letter.is_ascii_alphanumeric());
        self.push_holding(text, words.max_by_key(|word| word.len()).unwrap_or_default())
    }

    fn push_like(self, text: &'static str, before: &str, part: &str) -> Self {
        let literal = part.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
        // PostgreSQL refuses a NUL. Neither it nor its replacement is in any name.
        let pattern = format!("{before}{}%", literal.replace('\0', "\u{1}"));
        self.push(text).push_bind(" LIKE ", pattern).push(" ESCAPE '!'")
    }

    /// [`Sql::push_holding`], if there is a part to look for.
    pub fn push_holding_if(self, text: &'static str, part: Option<&str>) -> Self {
        match part {
            Some(part) => self.push_holding(text, part),
            None => self,
        }
    }

    /// Returns how many rows changed.
    pub async fn execute<'a>(self, conn: impl Into<Conn<'a>>) -> Result<u64> {
        self.execute_on(conn.into()).await
    }

    pub async fn all<'a, T: Row>(self, conn: impl Into<Conn<'a>>) -> Result<Vec<T>> {
        let decoded: sqlx::Result<Vec<T>> = match self.fetch_on(conn.into()).await? {
            Rows::Sqlite(rows) => rows.iter().map(|row| T::from_row(row)).collect(),
            Rows::Postgres(rows) => rows.iter().map(|row| T::from_row(row)).collect(),
        };
        Ok(decoded?)
    }

    pub async fn optional<'a, T: Row>(self, conn: impl Into<Conn<'a>>) -> Result<Option<T>> {
        Ok(self.all(conn).await?.into_iter().next())
    }

    pub async fn one<'a, T: Row>(self, conn: impl Into<Conn<'a>>) -> Result<T> {
        self.optional(conn).await?.ok_or_else(|| Error::internal("a query that always gives a row gave none"))
    }

    /// The only column of the only row.
    pub async fn scalar<'a, T>(self, conn: impl Into<Conn<'a>>) -> Result<T>
    where
        (T,): Row,
    {
        Ok(self.one::<(T,)>(conn).await?.0)
    }

    /// The only column of every row.
    pub async fn column<'a, T>(self, conn: impl Into<Conn<'a>>) -> Result<Vec<T>>
    where
        (T,): Row,
    {
        Ok(self.all::<(T,)>(conn).await?.into_iter().map(|row| row.0).collect())
    }

    pub async fn exists<'a>(self, conn: impl Into<Conn<'a>>) -> Result<bool> {
        Ok(match self.push(" LIMIT 1").fetch_on(conn.into()).await? {
            Rows::Sqlite(rows) => !rows.is_empty(),
            Rows::Postgres(rows) => !rows.is_empty(),
        })
    }

    async fn execute_on(self, conn: Conn<'_>) -> Result<u64> {
        count_one();
        let sqlite = |done: sqlx::sqlite::SqliteQueryResult| done.rows_affected();
        let postgres = |done: sqlx::postgres::PgQueryResult| done.rows_affected();
        Ok(run!(self, conn, execute, sqlite, postgres))
    }

    async fn fetch_on(self, conn: Conn<'_>) -> Result<Rows> {
        count_one();
        Ok(run!(self, conn, fetch_all, Rows::Sqlite, Rows::Postgres))
    }
}
