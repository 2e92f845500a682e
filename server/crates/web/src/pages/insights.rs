//! Charts of runs, failures, drift and access.

use lockhouse_api::insights::InsightDay;
use lockhouse_app::{Section, pages::insights as view};
use lockhouse_domain::{ErrorKind, Result};
use lockhouse_kernel::{Ctx, Days, Permission};

use crate::{Asked, Fields, PageResult, Routes, Visitor, insights};

pub fn router() -> Routes {
    Routes::new().page("/insights", show)
}

async fn show(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let (ctx, filter) = (&visitor.ctx, query.typed());
    let services = super::services_with(ctx, Permission::Read).await?;
    match totals(ctx, &query).await {
        Ok(totals) => visitor.show(Section::Audit, view::render, &view::Model { filter, services, ..totals }).await,
        Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NotFound) => {
            let model = view::Model { filter: query.refused(&error), services, ..Default::default() };
            visitor.show_refused(&error, Section::Audit, view::render, &model).await
        }
        Err(error) => Err(error.into()),
    }
}

async fn totals(ctx: &Ctx, query: &Fields) -> Result<view::Model> {
    let count = query.filled("days").map(str::parse).transpose().map_err(|_| Days::out_of_range())?;
    let days = Days::last(ctx, count, query.optional("service")?).await?;
    let found = insights::gather(ctx, &days).await?;
    let day = |day: InsightDay| view::Day {
        date: day.date,
        runs: day.runs as usize,
        failed: day.failed_runs as usize,
        mean_wait: day.mean_wait_seconds,
        longest_wait: day.longest_wait_seconds,
        requests: day.requests as usize,
        granted: day.granted as usize,
        break_glass: day.break_glass as usize,
    };
    Ok(view::Model {
        days: found.days.into_iter().map(day).collect(),
        failures: found.failures.into_iter().map(|it| (it.class, it.runs as usize)).collect(),
        are_failures_cut_short: found.failures_cut_short,
        open_drift: found.open_drift.iter().map(|it| (it.in_words(), it.workspaces as usize)).collect(),
        ..Default::default()
    })
}
