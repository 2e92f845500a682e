use lockhouse_domain::{CampaignId, Error, Result, WorkspaceId};
use lockhouse_execution::Release;
use lockhouse_kernel::{
    Json, Tx,
    db::{Conn, Sql},
    sql,
};

use super::{Campaign, Member, advancing::Advance, topic};
use crate::proposals::Proposal;

pub(super) async fn get(conn: Conn<'_>, id: &CampaignId) -> Result<Campaign> {
    with_members(conn, sql("SELECT * FROM campaigns WHERE id = $1").bind(id)).await?.pop().ok_or_else(|| not_found(id))
}

pub(super) async fn with_members(mut conn: Conn<'_>, campaigns: Sql) -> Result<Vec<Campaign>> {
    let mut campaigns: Vec<Campaign> = campaigns.all(conn.lend()).await?;
    let members = sql("SELECT m.*, w.name AS workspace, w.service, w.environment
                       FROM campaign_members m JOIN workspaces w ON w.id = m.workspace_id");
    let members = members.push_in(" WHERE m.campaign_id", campaigns.iter().map(|it| &it.id));
    let mut members: Vec<Member> = members.all(conn).await?;
    members.sort_by(|a, b| (a.batch, &a.workspace).cmp(&(b.batch, &b.workspace)));
    for campaign in &mut campaigns {
        campaign.members = members.extract_if(.., |member| member.campaign_id == campaign.id).collect();
    }
    Ok(campaigns)
}

pub(super) fn not_found(id: &CampaignId) -> Error {
    Error::not_found(format_args!("campaign {id}")).hint("see them: lockhouse campaign list")
}

/// The workspaces that a campaign is still working on.
pub(super) async fn engaged(tx: &mut Tx) -> Result<Vec<(WorkspaceId, CampaignId)>> {
    sql("SELECT m.workspace_id, c.id FROM campaign_members m JOIN campaigns c ON c.id = m.campaign_id
         WHERE c.status IN ('running', 'waiting') AND m.status NOT IN ('upgraded', 'skipped')")
    .all(tx)
    .await
}

pub(super) async fn save(tx: &mut Tx, it: &Campaign) -> Result<()> {
    tx.signal(topic(&it.id));
    sql("INSERT INTO campaigns (id, target, merges, author_id, author, created_at, status, look_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id) DO UPDATE SET status = $7, look_at = $8")
    .bind(&it.id)
    .bind(&it.target)
    .bind(it.merges)
    .bind(&it.author_id)
    .bind(&it.author)
    .bind(it.created_at)
    .bind(it.status)
    .bind(it.look_at)
    .execute(tx)
    .await
    .map(drop)
}

pub(super) async fn save_member(tx: &mut Tx, it: &Member) -> Result<()> {
    tx.signal(topic(&it.campaign_id));
    sql("INSERT INTO campaign_members (campaign_id, workspace_id, batch, is_test, status, note, proposal_id, attempts, has_news)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
         ON CONFLICT (campaign_id, workspace_id) DO UPDATE SET status = $5, note = $6, proposal_id = $7, attempts = $8, has_news = $9")
    .bind(&it.campaign_id)
    .bind(&it.workspace_id)
    .bind(it.batch)
    .bind(it.is_test)
    .bind(it.status)
    .bind(&it.note)
    .bind(&it.proposal_id)
    .bind(it.attempts)
    .bind(it.has_news)
    .execute(tx)
    .await
    .map(drop)
}

/// Something has happened to the workspace's upgrade.
pub(crate) async fn wake(tx: &mut Tx, workspace: &WorkspaceId) -> Result<()> {
    let mark = sql("UPDATE campaign_members SET has_news = TRUE WHERE workspace_id = $1
                    AND campaign_id IN (SELECT id FROM campaigns WHERE status IN ('running', 'waiting')) RETURNING campaign_id");
    for campaign in mark.bind(workspace).column(&mut *tx).await? {
        tx.enqueue(&Advance { campaign }).await?;
    }
    Ok(())
}

/// A person who takes on a workspace that needs one asks for its upgrade again. The campaign follows that proposal.
pub(in crate::upgrades) async fn adopt(tx: &mut Tx, proposal: &Proposal, to: &Release) -> Result<()> {
    sql("UPDATE campaign_members SET proposal_id = $1 WHERE workspace_id = $2 AND status = 'needs_person'
         AND campaign_id IN (SELECT id FROM campaigns WHERE status IN ('running', 'waiting') AND target = $3)")
    .bind(&proposal.id)
    .bind(&proposal.workspace_id)
    .bind(Json(to))
    .execute(tx)
    .await
    .map(drop)
}
