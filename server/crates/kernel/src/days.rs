//! The last days, for totals by day.

use lockhouse_domain::{Error, Result, ServiceId, Time};

use crate::{Ctx, Permission, Scope, catalogue, db::Sql};

const DAY: i64 = 86_400_000;
const USUAL_DAYS: u32 = 30;
const MOST_DAYS: u32 = 366;

/// Whole days in UTC that end with today, and the services of which the caller may read them.
pub struct Days {
    pub start: Time,
    pub count: usize,
    scope: Scope,
}

impl Days {
    pub async fn last(ctx: &Ctx, count: Option<u32>, service: Option<ServiceId>) -> Result<Self> {
        let count = count.unwrap_or(USUAL_DAYS);
        if !(1..=MOST_DAYS).contains(&count) {
            return Err(Self::out_of_range());
        }
        if let Some(service) = &service {
            ctx.authorize(Permission::Read, service)?;
            catalogue::spec(ctx.db(), service).await?;
        }
        let scope = service.map_or_else(|| ctx.scope(Permission::Read), |service| Scope::Only(vec![service]));
        let start = Time::from_millis((ctx.now().as_millis() / DAY + 1 - i64::from(count)) * DAY);
        Ok(Self { start, count: count as usize, scope })
    }

    pub fn out_of_range() -> Error {
        Error::invalid("days", format!("days must be a number from 1 to {MOST_DAYS}"))
    }

    pub fn start_of(&self, day: usize) -> Time {
        Time::from_millis(self.start.as_millis() + day as i64 * DAY)
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Appends the number of the day on which the column `time` falls. The first is 0.
    pub fn push_number(&self, query: Sql, time: &'static str) -> Sql {
        query.push(" (").push(time).push_bind(" - ", self.start).push_bind(") / ", DAY)
    }

    /// Appends conditions on the columns `service` and `time` to a query that ends in `WHERE` or `AND`.
    pub fn limit(&self, query: Sql, service: &'static str, time: &'static str) -> Sql {
        self.scope.limit(query, service).push(" AND ").push(time).push_bind(" >= ", self.start)
    }

    /// One value for each day, from rows that begin with a day's number.
    pub fn spread<T: Default + Clone>(&self, rows: impl IntoIterator<Item = (i64, T)>) -> Vec<T> {
        let mut days = vec![T::default(); self.count];
        for (number, value) in rows {
            // Another server's clock may be in tomorrow already.
            if let Some(day) = days.get_mut(number as usize) {
                *day = value;
            }
        }
        days
    }
}
