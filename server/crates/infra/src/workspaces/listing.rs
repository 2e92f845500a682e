//! Lists of the workspaces that the caller may read.

use std::collections::HashMap;

use lockhouse_domain::{Result, ServiceId, WorkspaceName, word_enum};
use lockhouse_kernel::{
    Ctx, Permission,
    db::{Order, Paged, Sql},
    sql,
};

use super::{Filter, Workspace};

word_enum! {
    pub enum Sort {
        Name = "name",
        Service = "service",
        Environment = "environment",
        Newest = "newest",
    }
}

impl Sort {
    pub(crate) fn order(self) -> &'static [Order] {
        const NAME: Order = Order::Text("name");
        match self {
            Self::Name => &[NAME],
            Self::Service => &[Order::Text("service"), NAME],
            Self::Environment => &[Order::Text("environment"), NAME],
            Self::Newest => &[Order::Descending("created_at"), NAME],
        }
    }
}

/// Continues a `SELECT`.
fn matching(ctx: &Ctx, select: Sql, filter: &Filter) -> Sql {
    let readable = ctx.scope(Permission::Read).limit(select.push(" FROM workspaces WHERE"), "service");
    readable
        .push_if(" AND service = ", filter.service.as_ref())
        .push_holding_if(" AND LOWER(name)", filter.text.as_deref())
}

/// All of them, by name.
pub async fn list(ctx: &Ctx, filter: &Filter) -> Result<Vec<Workspace>> {
    let mut found: Vec<Workspace> = matching(ctx, sql("SELECT *"), filter).all(ctx.db()).await?;
    // Sorted here, because the two databases order text differently.
    found.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}

pub async fn any(ctx: &Ctx) -> Result<bool> {
    matching(ctx, sql("SELECT id"), &Filter::default()).exists(ctx.db()).await
}

pub async fn page(ctx: &Ctx, filter: &Filter, sort: Sort, number: usize) -> Result<Paged<Workspace>> {
    Paged::load(ctx.db(), |select| matching(ctx, select, filter), sort.order(), number).await
}

/// A service that has none is left out.
pub async fn count_by_service(ctx: &Ctx, services: &[ServiceId]) -> Result<HashMap<ServiceId, i64>> {
    let query = matching(ctx, sql("SELECT service, COUNT(*)"), &Filter::default()).push_in(" AND service", services);
    Ok(query.push(" GROUP BY service").all(ctx.db()).await?.into_iter().collect())
}

/// The name and the description of up to `most` in which either holds `text`, in any case. Names that start with it come first, then short ones.
pub async fn search(ctx: &Ctx, text: &str, most: usize) -> Result<Vec<(WorkspaceName, String)>> {
    let query = matching(ctx, sql("SELECT name, description"), &Filter::default());
    if text.is_ascii() {
        let found = query.push_holding(" AND (LOWER(name)", text).push_holding(" OR LOWER(description)", text);
        let ranked = found.push_starting(") ORDER BY LOWER(name)", text).push(" DESC, LENGTH(name), name");
        return ranked.push_bind(" LIMIT ", most as i64).all(ctx.db()).await;
    }
    // Names are ASCII, and SQLite cannot lower anything else.
    let mut found: Vec<(WorkspaceName, String)> = query.push(" ORDER BY name").all(ctx.db()).await?;
    let text = text.to_lowercase();
    found.retain(|(_, description)| description.to_lowercase().contains(&text));
    found.truncate(most);
    Ok(found)
}
