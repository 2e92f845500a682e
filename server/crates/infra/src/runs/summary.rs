//! A run in Markdown, for a ticket or a review. It names resources and never their values, so it is safe to share.

use std::fmt;

use askama::Template;
use lockhouse_domain::{Error, Result, RunId, text::shortened};
use lockhouse_execution::{ChangeAction, ResourceChange};
use lockhouse_kernel::Ctx;

use super::{Run, reading};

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

/// Someone's text as inline code, in which nothing links, mentions or formats.
struct Code(String);

impl Code {
    fn of(text: &str) -> Self {
        Self(shortened(&text.replace(char::is_control, " "), 300))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.split(|c| c != '`').map(str::len).max().unwrap_or(0) {
            0 => write!(f, "`{}`", self.0),
            longest => write!(f, "{0} {1} {0}", "`".repeat(longest + 1), self.0),
        }
    }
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

#[cfg(test)]
mod tests {
    use super::Code;

    #[test]
    fn no_text_can_end_its_code_span() {
        assert_eq!(Code::of("a[\"@all\"]").to_string(), "`a[\"@all\"]`");
        assert_eq!(Code::of("`a``\n\n# b").to_string(), "``` `a``  # b ```");
    }
}
