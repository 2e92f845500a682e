//! Counts of requests.

use lockhouse_domain::Result;
use lockhouse_kernel::{Ctx, Days, sql};

/// The requests that were made on one day.
#[derive(Debug, Clone, Default)]
pub struct DayOfRequests {
    pub requests: i64,
    /// Those of them that came into force.
    pub granted: i64,
    pub break_glass: i64,
}

pub async fn by_day(ctx: &Ctx, days: &Days) -> Result<Vec<DayOfRequests>> {
    let select = days
        .push_number(sql("SELECT"), "created_at")
        .push(", COUNT(*), COUNT(active_at), COUNT(CASE WHEN break_glass THEN 1 END) FROM access_requests WHERE");
    let rows = days.limit(select, "service_id", "created_at").push(" GROUP BY 1").all(ctx.db()).await?;
    let day = |(number, requests, granted, break_glass)| (number, DayOfRequests { requests, granted, break_glass });
    Ok(days.spread(rows.into_iter().map(day)))
}
