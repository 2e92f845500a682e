use lockhouse_domain::{Error, Result, ServiceId, Time, WorkspaceName};

use super::AuditEvent;
use crate::{Ctx, Permission, db::Sql, sql};

pub const LARGEST_PAGE: i64 = 1_000;

#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub service: Option<ServiceId>,
    pub actor: Option<String>,
    /// A whole action (`run.confirmed`) or its family (`run`).
    pub action: Option<String>,
    pub subject: Option<String>,
    /// The events about a workspace, and about its runs and proposals.
    pub workspace: Option<WorkspaceName>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Only events with a lower number: the next page.
    pub before: Option<i64>,
}

/// Newest first. Admins see every event; others see their own, and those of the services that they own or review.
pub async fn list(ctx: &Ctx, filter: &Filter, limit: i64) -> Result<Vec<AuditEvent>> {
    if !(1..=LARGEST_PAGE).contains(&limit) {
        return Err(Error::invalid("limit", format!("limit must be between 1 and {LARGEST_PAGE}")));
    }
    authorize(ctx, filter)?;
    if let Some(service) = &filter.service {
        crate::catalogue::spec(ctx.db(), service).await?;
    }
    matching(ctx, filter).push_bind(" ORDER BY seq DESC LIMIT ", limit).all(ctx.db()).await
}

pub(super) fn authorize(ctx: &Ctx, filter: &Filter) -> Result<()> {
    filter.service.as_ref().map_or(Ok(()), |service| ctx.authorize(Permission::ReadAudit, service))
}

pub(super) fn matching(ctx: &Ctx, filter: &Filter) -> Sql {
    let visible = ctx.scope(Permission::ReadAudit).limit(sql("SELECT * FROM audit_events WHERE ("), "service");
    let query = visible
        .push_bind(" OR actor = ", ctx.actor_name())
        .push(")")
        .push_if(" AND service = ", filter.service.as_ref())
        .push_if(" AND subject = ", filter.subject.as_ref())
        .push_if(" AND at >= ", filter.since)
        .push_if(" AND at < ", filter.until)
        .push_if(" AND seq < ", filter.before);
    let query = match &filter.workspace {
        Some(name) => {
            let as_a_detail = format!("\"workspace\":\"{name}\"");
            query.push_bind(" AND (subject = ", name).push_holding(" OR LOWER(details)", &as_a_detail).push(")")
        }
        None => query,
    };
    let query = match &filter.actor {
        Some(actor) => query.push_bind(" AND LOWER(actor) = LOWER(", actor).push(")"),
        None => query,
    };
    match &filter.action {
        Some(action) => {
            let family = format!("{}.%", action.to_lowercase().replace(['\\', '%'], "").replace('_', "\\_"));
            query.push_bind(" AND (action = ", action).push_bind(" OR action LIKE ", family).push(" ESCAPE '\\')")
        }
        None => query,
    }
}
