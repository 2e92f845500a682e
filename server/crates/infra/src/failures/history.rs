//! The newest failures that the caller may read.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use lockhouse_domain::{Result, text::shortened};
use lockhouse_execution::{Failure, class};
use lockhouse_kernel::Ctx;
use regex::Regex;

use super::{
    Rule,
    rules::{self, Matcher},
};
use crate::runs::{self, Run};

const LOOKED_AT: i64 = 1_000;
const MOST_SHOWN: usize = 50;

/// Failures whose messages differ only in names and numbers.
pub struct Unclassified {
    pub shape: String,
    pub provider: Option<String>,
    pub count: usize,
    pub workspaces: usize,
    pub latest: Run,
}

impl Unclassified {
    /// A pattern to start a rule from.
    pub fn pattern(&self) -> String {
        let fixed = self.shape.split('…').map(str::trim).filter(|part| part.len() > 2).take(3);
        fixed.map(|part| regex::escape(part).replace(' ', r"\s+")).collect::<Vec<_>>().join(".*")
    }
}

pub struct Match {
    pub looked_at: usize,
    pub count: usize,
    pub newest: Vec<Run>,
}

fn shape(message: &str) -> String {
    static VARYING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\([^()]*\)|"[^"]*"|'[^']*'|[^\s:]*[0-9][^\s:]*"#).expect("a valid pattern"));
    let words = VARYING.replace_all(message, "…");
    shortened(&words.split_whitespace().collect::<Vec<_>>().join(" "), 200)
}

/// Those that no rule explains, the most frequent first.
pub async fn unclassified(ctx: &Ctx) -> Result<Vec<Unclassified>> {
    let matchers = rules::matchers(ctx.db().into()).await?;
    let is_open = |failure: &&Failure| {
        [class::PLAN, class::APPLY].contains(&failure.class.as_str()) && !matchers.iter().any(|it| it.matches(failure))
    };
    let mut groups = BTreeMap::<_, Vec<Run>>::new();
    for run in runs::failed(ctx, LOOKED_AT).await? {
        if let Some(failure) = run.failure.as_ref().filter(is_open) {
            groups
                .entry((shape(&failure.message), failure.provider.as_deref().map(str::to_owned)))
                .or_default()
                .push(run);
        }
    }
    let group = |((shape, provider), mut runs): (_, Vec<Run>)| Unclassified {
        shape,
        provider,
        count: runs.len(),
        workspaces: runs.iter().map(|run| &run.workspace).collect::<BTreeSet<_>>().len(),
        latest: runs.swap_remove(0),
    };
    let mut ranked: Vec<_> = groups.into_iter().map(group).collect();
    ranked.sort_by_key(|it| std::cmp::Reverse((it.count, it.latest.seq)));
    ranked.truncate(MOST_SHOWN);
    Ok(ranked)
}

/// What a rule would have matched. Only its pattern and provider count, and nothing is saved.
pub async fn trial(ctx: &Ctx, rule: Rule) -> Result<Match> {
    let (matcher, mut failed) = (Matcher::new(rule)?, runs::failed(ctx, LOOKED_AT).await?);
    let looked_at = failed.len();
    failed.retain(|run| run.failure.as_ref().is_some_and(|failure| matcher.matches(failure)));
    Ok(Match { looked_at, count: failed.len(), newest: failed.into_iter().take(MOST_SHOWN).collect() })
}
