//! Reports on access, and their export.

use lockhouse_access::reports::{self, Query, Report};
use lockhouse_app::{Section, pages::reports as view};
use lockhouse_domain::{ErrorKind, Result};
use lockhouse_kernel::{Permission, audit::Format};

use crate::{Asked, Fields, PageResult, Routes, Visitor, download};

const MOST_ROWS: usize = 500;

pub fn router() -> Routes {
    Routes::new().page("/audit/reports", show).page("/audit/reports/export", export)
}

async fn show(visitor: Visitor, Asked(asked): Asked) -> PageResult {
    let (ctx, report) = (&visitor.ctx, asked.optional("report")?.unwrap_or(Report::Access));
    let model = view::Model {
        report: report.to_string(),
        filter: asked.typed(),
        services: super::services_with(ctx, Permission::ReadAudit).await?,
        ..Default::default()
    };
    match async { reports::run(ctx, report, &query(&asked)?).await }.await {
        Ok(table) => {
            let (rows, left_out) =
                (table.texts().take(MOST_ROWS).collect(), table.rows.len().saturating_sub(MOST_ROWS));
            let columns = table.columns.into_iter().map(str::to_owned).collect();
            visitor.show(Section::Audit, view::render, &view::Model { columns, rows, left_out, ..model }).await
        }
        Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::TooLarge) => {
            visitor
                .show_refused(
                    &error,
                    Section::Audit,
                    view::render,
                    &view::Model { filter: asked.refused(&error), ..model },
                )
                .await
        }
        Err(error) => Err(error.into()),
    }
}

async fn export(visitor: Visitor, Asked(asked): Asked) -> PageResult {
    let (report, format) =
        (asked.optional("report")?.unwrap_or(Report::Access), asked.optional("format")?.unwrap_or(Format::Csv));
    Ok(download::table(
        report.as_str(),
        format,
        reports::export(&visitor.ctx, report, &query(&asked)?, format).await?.into(),
    ))
}

fn query(asked: &Fields) -> Result<Query> {
    Ok(Query {
        service: asked.optional("service")?,
        person: asked.filled("person").map(str::to_owned),
        at: asked.time("at")?,
        since: asked.time("since")?,
        until: asked.time("until")?,
        by: asked.optional("by")?,
    })
}
