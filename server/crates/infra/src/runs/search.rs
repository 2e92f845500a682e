//! Finding runs by their messages.

use lockhouse_domain::{Result, RunId, WorkspaceName};
use lockhouse_kernel::{Ctx, Json, Permission, sql};

use super::{Options, reading::NO_ERRAND};

/// No index serves a part of a text, so this bounds the work of a search.
const NEWEST_SEARCHED: i64 = 10_000;

/// Newest first, each with its workspace and its message. `text` is in lower case.
pub async fn search(ctx: &Ctx, text: &str, most: usize) -> Result<Vec<(RunId, WorkspaceName, String)>> {
    let query = sql("SELECT run.id, workspace.name, run.options FROM runs run CROSS JOIN workspaces workspace")
        .push(" WHERE workspace.id = run.workspace_id AND ")
        .push(NO_ERRAND)
        .push_bind(" AND run.seq > (SELECT MAX(seq) FROM runs) - ", NEWEST_SEARCHED)
        .push_possibly_holding(" AND LOWER(run.options)", text);
    let query = ctx.scope(Permission::Read).limit(query.push(" AND"), "workspace.service");
    let rows: Vec<(RunId, WorkspaceName, Json<Options>)> = query.push(" ORDER BY run.seq DESC").all(ctx.db()).await?;
    let runs = rows.into_iter().map(|(id, workspace, options)| (id, workspace, options.0.message));
    Ok(runs.filter(|(.., message)| message.to_lowercase().contains(text)).take(most).collect())
}
