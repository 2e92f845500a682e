use lockhouse_domain::{Error, ProposalId, Result};
use lockhouse_kernel::{
    Ctx, Tx,
    db::{Conn, Sql},
    sql,
};

use super::{Kind, Proposal, topic};

pub fn select_where() -> Sql {
    sql(
        "SELECT proposal.*, w.name AS workspace, w.service FROM proposals proposal JOIN workspaces w ON w.id = proposal.workspace_id WHERE",
    )
}

fn context(id: &ProposalId, part: &str) -> String {
    format!("{id} {part}")
}

pub async fn all<'a>(ctx: &Ctx, conn: impl Into<Conn<'a>>, query: Sql) -> Result<Vec<Proposal>> {
    let opened = |mut it: Proposal| {
        it.request = ctx.kernel().vault().open_json(&context(&it.id, "request"), &it.sealed_request)?;
        it.content = it
            .sealed_content
            .take()
            .map(|sealed| ctx.kernel().vault().open_json(&context(&it.id, "content"), &sealed))
            .transpose()?;
        Ok(it)
    };
    query.all(conn).await?.into_iter().map(opened).collect()
}

pub async fn get<'a>(ctx: &Ctx, conn: impl Into<Conn<'a>>, id: &ProposalId) -> Result<Proposal> {
    let found = all(ctx, conn, select_where().push_bind(" proposal.id = ", id)).await?.pop();
    found.ok_or_else(|| Error::not_found(format_args!("proposal {id}")).hint("see them: lockhouse proposal list"))
}

pub async fn save(tx: &mut Tx, it: &mut Proposal) -> Result<()> {
    it.updated_at = tx.now();
    let sealed = it
        .content
        .as_ref()
        .map(|content| tx.ctx().kernel().vault().seal_json(&context(&it.id, "content"), content))
        .transpose()?;
    // Some providers take a secret as an id.
    let request = tx.ctx().kernel().vault().seal_json(&context(&it.id, "request"), &it.request)?;
    let leads: Vec<&str> = it.content.iter().flat_map(|content| &content.leads).map(|lead| lead.id.as_str()).collect();
    if it.kind == Kind::Upgrade {
        crate::upgrades::campaigns::wake(tx, &it.workspace_id).await?;
    }
    tx.signal(topic(&it.id));
    tx.signal(crate::drift::topic(&it.workspace));
    sql("INSERT INTO proposals (id, workspace_id, kind, created_at, status, sealed_request, author_id, author, run_id, sealed_content,
                                pushed, is_current, note, merge_run_id, ended_by, updated_at, leads, pull_url)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)
         ON CONFLICT (id) DO UPDATE SET status = $5, sealed_request = $6, author_id = $7, author = $8, run_id = $9, sealed_content = $10,
             pushed = $11, is_current = $12, note = $13, merge_run_id = $14, ended_by = $15, updated_at = $16, leads = $17,
             pull_url = $18")
    .bind(&it.id).bind(&it.workspace_id).bind(it.kind).bind(it.created_at).bind(it.status).bind(request).bind(&it.author_id)
    .bind(&it.author).bind(&it.run_id).bind(sealed).bind(&it.pushed).bind(it.is_current).bind(&it.note).bind(&it.merge_run_id)
    .bind(&it.ended_by).bind(it.updated_at).bind(leads.join(" ")).bind(it.pull().map(|(_, url)| url.clone()))
    .execute(tx).await.map(drop)
}
