//! The audit trail, its export and its verification.

use axum::body::Body;
use lockhouse_app::{Paging, Permit, Section, pages::audit as view};
use lockhouse_domain::{Error, ErrorKind, RequestId, Result, RunId, text::quoted};
use lockhouse_kernel::{
    Ctx, Permission,
    audit::{self, AuditEvent, Filter, Format, Outcome},
};
use serde_json::Value;

use crate::{Asked, Fields, PageResult, Routes, Visitor};

const PAGE_SIZE: usize = 100;

pub fn router() -> Routes {
    Routes::new().page("/audit", page).page("/audit/export", export).form("/audit/verify", verify)
}

async fn page(visitor: Visitor, Asked(query): Asked) -> PageResult {
    show(&visitor, &query, None).await
}

async fn verify(visitor: Visitor) -> PageResult {
    let audit::Verification { events, head, problem } = audit::verify(&visitor.ctx).await?;
    let verification = match problem {
        Some(problem) => view::Verification::Broken { sequence: events + 1, problem },
        None => view::Verification::Intact { entries: events.try_into().unwrap_or_default(), head },
    };
    show(&visitor, &Fields::default(), Some(verification)).await
}

async fn export(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let format = query.optional("format")?.unwrap_or(Format::Csv);
    let pieces = audit::export(&visitor.ctx, filter(&query)?, format).await?;
    Ok(crate::download::table("audit", format, Body::from_stream(pieces)))
}

async fn show(visitor: &Visitor, query: &Fields, verification: Option<view::Verification>) -> PageResult {
    let ctx = &visitor.ctx;
    let mut model = view::Model {
        services: super::services_with(ctx, Permission::ReadAudit).await?,
        verify: if ctx.is_admin() { Permit::Allowed } else { Permit::Blocked("Only an admin can verify it.".into()) },
        verification,
        filter: query.typed(),
        ..Default::default()
    };
    match entries(ctx, query).await {
        Ok(found) => (model.entries, model.paging) = found,
        Err(error) if error.kind == ErrorKind::Invalid => {
            model.filter = query.refused(&error);
            return visitor.show_refused(&error, Section::Audit, view::render, &model).await;
        }
        Err(error) => return Err(error.into()),
    }
    visitor.show(Section::Audit, view::render, &model).await
}

async fn entries(ctx: &Ctx, query: &Fields) -> Result<(Vec<view::Entry>, Paging)> {
    let filter = filter(query)?;
    let mut events = audit::list(ctx, &filter, PAGE_SIZE as i64 + 1).await?;
    let has_older = events.len() > PAGE_SIZE;
    events.truncate(PAGE_SIZE);
    let older = events.last().filter(|_| has_older).map(|event| event.seq.to_string());
    Ok((events.into_iter().map(entry).collect(), Paging { older, has_newer: filter.before.is_some() }))
}

fn filter(query: &Fields) -> Result<Filter> {
    let text = |name| query.filled(name).map(str::to_owned);
    let number = |text: &str| {
        text.parse().map_err(|_| Error::invalid("before", format!("{} is not an entry's number", quoted(text))))
    };
    Ok(Filter {
        service: query.optional("service")?,
        actor: text("actor"),
        action: text("action"),
        subject: text("subject"),
        workspace: query.optional("workspace")?,
        since: query.time("since")?,
        until: query.time("until")?,
        before: query.filled("before").map(number).transpose()?,
    })
}

fn entry(event: AuditEvent) -> view::Entry {
    let plain = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let details = match event.details_json() {
        Value::Object(details) => details.into_iter().map(|(key, value)| (key, plain(value))).collect(),
        damaged => vec![("details".to_owned(), plain(damaged))],
    };
    view::Entry {
        href: page_of_subject(&event),
        sequence: event.seq,
        at: event.at.as_millis(),
        is_refusal: event.outcome == Outcome::Refused.as_str(),
        actor: event.actor,
        action: event.action,
        service: event.service.unwrap_or_default(),
        subject: event.subject,
        details,
    }
}

fn page_of_subject(event: &AuditEvent) -> Option<String> {
    let subject = &event.subject;
    if subject.parse::<RunId>().is_ok() {
        Some(format!("/runs/{subject}"))
    } else if subject.parse::<RequestId>().is_ok() {
        Some(format!("/access/{subject}"))
    } else if subject.parse::<lockhouse_domain::OperationId>().is_ok() {
        Some(format!("/operations/{subject}"))
    } else {
        event.action.starts_with("service.").then(|| format!("/services/{subject}"))
    }
}
