//! One numbered page of a long list, cut in the database.

use lockhouse_domain::Result;

use super::{Db, Pool, Row, Sql, sql};

const PAGE_SIZE: usize = 100;

/// A column to sort by.
pub enum Order {
    /// Byte by byte, whatever the database's locale.
    Text(&'static str),
    Ascending(&'static str),
    Descending(&'static str),
}

pub struct Paged<T> {
    pub items: Vec<T>,
    /// Counted from 1.
    pub number: usize,
    pub size: usize,
    /// How many items all pages have.
    pub total: usize,
}

impl<T: Row> Paged<T> {
    /// `from` continues a `SELECT` with its tables and conditions. A number out of range gives the nearest page.
    pub async fn load(db: &Db, from: impl Fn(Sql) -> Sql, order: &[Order], number: usize) -> Result<Self> {
        let first = if number <= 1 { Some(Self::rows(db, &from, order, 1).await?) } else { None };
        let total = match &first {
            // A filter reads the whole table, so a short result is not counted by a second reading.
            Some(items) if items.len() < PAGE_SIZE => items.len(),
            _ => from(sql("SELECT COUNT(*)")).scalar::<i64>(db).await? as usize,
        };
        let number = number.clamp(1, total.div_ceil(PAGE_SIZE).max(1));
        let items = match first {
            Some(items) => items,
            None => Self::rows(db, &from, order, number).await?,
        };
        Ok(Self { items, number, size: PAGE_SIZE, total })
    }

    async fn rows(db: &Db, from: &impl Fn(Sql) -> Sql, order: &[Order], number: usize) -> Result<Vec<T>> {
        let bytewise = if matches!(db.pool, Pool::Postgres(_)) { r#" COLLATE "C""# } else { "" };
        let mut rows = from(sql("SELECT *"));
        for (index, term) in order.iter().enumerate() {
            rows = rows.push(if index == 0 { " ORDER BY " } else { ", " });
            rows = match term {
                Order::Text(column) => rows.push(column).push(bytewise),
                Order::Ascending(column) => rows.push(column),
                Order::Descending(column) => rows.push(column).push(" DESC"),
            };
        }
        let rows = rows.push_bind(" LIMIT ", PAGE_SIZE as i64);
        rows.push_bind(" OFFSET ", ((number - 1) * PAGE_SIZE) as i64).all(db).await
    }
}

impl<T> Paged<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Paged<U> {
        let Self { items, number, size, total } = self;
        Paged { items: items.into_iter().map(convert).collect(), number, size, total }
    }
}
