//! The workspaces that the caller may read, with their drift, a page at a time.

use lockhouse_domain::{Result, word_enum};
use lockhouse_kernel::{
    Ctx, Permission,
    db::{Order, Paged, Sql},
    sql,
};

use super::{Drift, store};

word_enum! {
    pub enum Sort {
        Status = "status",
        Name = "name",
        Service = "service",
        Checked = "checked",
    }
}

/// The order of [`super::Status`].
const BY_STATUS: &str = "CASE WHEN has_failed THEN 1 WHEN checked_at IS NULL THEN 3 WHEN drifted > 0 THEN 0
                              WHEN not_applied > 0 THEN 2 ELSE 4 END";

/// Counts of workspaces.
#[derive(sqlx::FromRow)]
pub struct Tally {
    pub drifted: i64,
    pub failed: i64,
    /// Those two, and those whose code is not applied.
    pub to_look_at: i64,
}

/// Continues a `SELECT`.
fn matching(ctx: &Ctx, select: Sql, only_to_look_at: bool, text: Option<&str>) -> Sql {
    let readable = ctx.scope(Permission::Read).limit(select.push(" FROM (").push(store::SELECT_WHERE), "w.service");
    let mut query = readable.push(" AND w.sandbox IS NULL").push_holding_if(" AND LOWER(w.name)", text);
    if only_to_look_at {
        // Spelled as its index is.
        query = query
            .push(" AND w.id IN (SELECT workspace_id FROM drift WHERE has_failed OR drifted > 0 OR not_applied > 0)");
    }
    query.push(") listed")
}

pub async fn tally(ctx: &Ctx) -> Result<Tally> {
    let select = sql("SELECT COUNT(CASE WHEN drifted > 0 THEN 1 END) AS drifted,
                             COUNT(CASE WHEN has_failed THEN 1 END) AS failed, COUNT(*) AS to_look_at");
    matching(ctx, select, true, None).one(ctx.db()).await
}

pub async fn page(
    ctx: &Ctx,
    only_to_look_at: bool,
    text: Option<&str>,
    sort: Sort,
    number: usize,
) -> Result<Paged<Drift>> {
    let name = Order::Text("workspace");
    let order: &[_] = match sort {
        Sort::Status => &[Order::Ascending(BY_STATUS), name],
        Sort::Name => &[name],
        Sort::Service => &[Order::Text("service"), name],
        Sort::Checked => &[Order::Descending("COALESCE(checked_at, 0)"), name],
    };
    Paged::load(ctx.db(), |select| matching(ctx, select, only_to_look_at, text), order, number).await
}
