//! Finds workspaces, modules and services by name or description, and runs and requests by id.

use lockhouse_access::requests;
use lockhouse_app::{
    Section,
    pages::search::{self as page, Hit},
};
use lockhouse_domain::{ErrorKind, Result, text::shortened};
use lockhouse_infra::{registry, runs, workspaces};
use lockhouse_kernel::{Ctx, catalogue};

use crate::{Asked, PageResult, Routes, Visitor};

const MOST_HITS: usize = 50;
const LONGEST_QUERY: usize = 200;

pub fn router() -> Routes {
    Routes::new().page("/search", show)
}

async fn show(visitor: Visitor, Asked(fields): Asked) -> PageResult {
    let query = shortened(fields.get("q").trim(), LONGEST_QUERY);
    let mut hits = if query.is_empty() { Vec::new() } else { find(&visitor.ctx, &query.to_lowercase()).await? };
    let truncated = hits.len() > MOST_HITS;
    hits.truncate(MOST_HITS);
    visitor.show(Section::None, page::render, &page::Model { query, hits, truncated }).await
}

async fn find(ctx: &Ctx, query: &str) -> Result<Vec<Hit>> {
    let hit = |kind: &str, folder: &str, title: String, detail: String| Hit {
        kind: kind.to_owned(),
        href: format!("/{folder}/{title}"),
        title,
        detail,
    };
    let mut hits = Vec::new();
    for (name, description) in workspaces::search(ctx, query, MOST_HITS + 1).await? {
        hits.push(hit("Workspace", "workspaces", name.to_string(), description));
    }
    for listed in registry::list(ctx).await? {
        let latest = listed.latest().map(|it| format!("Version {}", it.version)).unwrap_or_default();
        if listed.module.address.to_lowercase().contains(query) {
            hits.push(hit("Module", "modules", listed.module.address, latest));
        }
    }
    for spec in catalogue::search(ctx, query).await? {
        hits.push(hit("Service", "services", spec.id.to_string(), spec.description));
    }
    // Shorter first, so that a service is not lost behind the many workspaces that are named after it.
    hits.sort_by_key(|hit| (!hit.title.to_lowercase().starts_with(query), hit.title.len()));

    if let Some(run) = if_visible(async { runs::get(ctx, &query.parse()?).await }.await)? {
        hits.push(hit("Run", "runs", run.id.to_string(), format!("{}, by {}", run.workspace, run.author)));
    }
    if let Some(detail) = if_visible(async { requests::get(ctx, &query.parse()?).await }.await)? {
        let request = detail.request;
        hits.push(hit(
            "Access request",
            "access",
            request.id.to_string(),
            format!("{}, by {}", request.service, request.requester),
        ));
    }
    Ok(hits)
}

fn if_visible<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Forbidden) => Ok(None),
        found => found.map(Some),
    }
}
