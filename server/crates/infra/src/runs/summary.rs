//! A run in Markdown, for a ticket or a review. It names resources and never their values, so it is safe to share.

use askama::Template;
use lockhouse_domain::{Error, Result, RunId};
use lockhouse_execution::{ChangeAction, ResourceChange};
use lockhouse_kernel::Ctx;

use super::{Run, reading};
use crate::markdown::Code;

const MOST_RESOURCES: usize = 100;

#[derive(Template)]
#[template(path = "run_summary.md", escape = "none")]
struct Summary<'a> {
    run: &'a Run,
    url: String,
    headline: String,
    destroyed: Vec<&'a ResourceChange>,
    others: Vec<&'a ResourceChange>,
    left_out: usize,
}

pub async fn summary(ctx: &Ctx, id: &RunId, public_url: &str) -> Result<String> {
    let run = reading::get(ctx, id).await?;
    let resources = reading::plan(ctx, id).await?.map(|plan| plan.resources).unwrap_or_default();
    let shown = resources.iter().take(MOST_RESOURCES);
    let (destroyed, others) =
        shown.partition(|change| matches!(change.action, ChangeAction::Delete | ChangeAction::Replace));
    let counts = run
        .counts
        .as_ref()
        .map(|it| format!(", {} to add, {} to change, {} to destroy", it.add, it.change, it.destroy));
    let summary = Summary {
        run: &run,
        url: format!("{public_url}/runs/{id}"),
        headline: format!("{}{}", run.status.as_str().replace('_', " "), counts.unwrap_or_default()),
        destroyed,
        others,
        left_out: resources.len().saturating_sub(MOST_RESOURCES),
    };
    summary.render().map_err(Error::internal)
}
