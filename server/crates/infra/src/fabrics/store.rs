use std::collections::HashMap;

use lockhouse_domain::{Error, FabricId, Result, WorkspaceId, WorkspaceName};
use lockhouse_kernel::{Json, Tx, Vault, db::Conn, sql};

use super::{Definition, Fabric, Member, MemberStatus, model::Offer, topic};

pub async fn find<'a>(conn: impl Into<Conn<'a>>, name: &str) -> Result<Option<Fabric>> {
    sql("SELECT * FROM fabrics WHERE name = $1").bind(name).optional(conn).await
}

pub async fn by_name<'a>(conn: impl Into<Conn<'a>>, name: &WorkspaceName) -> Result<Fabric> {
    let found = find(conn, name.as_str()).await?;
    found.ok_or_else(|| Error::not_found(format_args!("fabric {name}")).hint("see yours: lockhouse fabric list"))
}

pub async fn by_id<'a>(conn: impl Into<Conn<'a>>, id: &FabricId) -> Result<Option<Fabric>> {
    sql("SELECT * FROM fabrics WHERE id = $1").bind(id).optional(conn).await
}

/// Call it after saving the members that changed, which carry the version that it moves to.
pub async fn save(tx: &mut Tx, fabric: &mut Fabric) -> Result<()> {
    fabric.version += 1;
    tx.signal(topic(&fabric.name));
    sql("INSERT INTO fabrics (id, name, environment, owner_id, owner, services, status, aim, is_stopped, revision, version,
             lifetime, created_at, started_at, ended_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
         ON CONFLICT (id) DO UPDATE SET services = $6, status = $7, aim = $8, is_stopped = $9, revision = $10,
             version = $11, lifetime = $12, started_at = $14, ended_at = $15")
    .bind(&fabric.id)
    .bind(&fabric.name)
    .bind(&fabric.environment)
    .bind(&fabric.owner_id)
    .bind(&fabric.owner)
    .bind(&fabric.services)
    .bind(fabric.status)
    .bind(fabric.aim)
    .bind(fabric.is_stopped)
    .bind(fabric.revision)
    .bind(fabric.version)
    .bind(&fabric.lifetime)
    .bind(fabric.created_at)
    .bind(fabric.started_at)
    .bind(fabric.ended_at)
    .execute(tx)
    .await
    .map(drop)
}

pub async fn offer(tx: &mut Tx, id: &FabricId) -> Result<Option<Offer>> {
    let offer: Option<Json<Offer>> = sql("SELECT offer FROM fabrics WHERE id = $1").bind(id).scalar(tx).await?;
    Ok(offer.map(|offer| offer.0))
}

pub async fn set_offer(tx: &mut Tx, id: &FabricId, offer: Option<&Offer>) -> Result<()> {
    sql("UPDATE fabrics SET offer = $1 WHERE id = $2").bind(offer.map(Json)).bind(id).execute(tx).await.map(drop)
}

pub async fn members<'a>(conn: impl Into<Conn<'a>>, id: &FabricId) -> Result<Vec<Member>> {
    let mut all: Vec<Member> = sql("SELECT * FROM fabric_members WHERE fabric_id = $1").bind(id).all(conn).await?;
    // Sorted here, because the two databases order text differently.
    all.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(all)
}

/// The member that the workspace is, with its fabric.
pub async fn membership(mut conn: Conn<'_>, workspace: &WorkspaceId) -> Result<Option<(Fabric, Member)>> {
    let query = sql("SELECT * FROM fabric_members WHERE workspace_id = $1").bind(workspace);
    let Some(member) = query.optional::<Member>(conn.lend()).await? else { return Ok(None) };
    Ok(by_id(conn, &member.fabric_id).await?.map(|fabric| (fabric, member)))
}

pub async fn has_member(tx: &mut Tx, id: &FabricId, status: MemberStatus) -> Result<bool> {
    sql("SELECT name FROM fabric_members WHERE fabric_id = $1 AND status = $2").bind(id).bind(status).exists(tx).await
}

pub async fn save_member(tx: &mut Tx, fabric: &Fabric, member: &Member) -> Result<()> {
    sql("INSERT INTO fabric_members (fabric_id, name, service, workspace_id, needs, outlives, git_commit, status, is_due,
             is_pending, is_removed, unmet, urgency, sponsor_id, auto_confirm, run_id, took, problem, version)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)
         ON CONFLICT (fabric_id, name) DO UPDATE SET service = $3, workspace_id = $4, needs = $5, outlives = $6,
             git_commit = $7, status = $8, is_due = $9, is_pending = $10, is_removed = $11, unmet = $12, urgency = $13,
             sponsor_id = $14, auto_confirm = $15, run_id = $16, took = $17, problem = $18, version = $19")
    .bind(&fabric.id)
    .bind(&member.name)
    .bind(&member.service)
    .bind(&member.workspace_id)
    .bind(&member.needs)
    .bind(&member.outlives)
    .bind(&member.commit)
    .bind(member.status)
    .bind(member.is_due)
    .bind(member.is_pending)
    .bind(member.is_removed)
    .bind(member.unmet)
    .bind(member.urgency)
    .bind(&member.sponsor_id)
    .bind(member.auto_confirm)
    .bind(&member.run_id)
    .bind(member.took)
    .bind(&member.problem)
    .bind(fabric.version + 1)
    .execute(tx)
    .await
    .map(drop)
}

pub async fn delete_member(tx: &mut Tx, member: &Member) -> Result<()> {
    let query = sql("DELETE FROM fabric_members WHERE fabric_id = $1 AND name = $2");
    query.bind(&member.fabric_id).bind(&member.name).execute(tx).await.map(drop)
}

pub async fn replace_links(tx: &mut Tx, id: &FabricId, links: &[(&str, &str)]) -> Result<()> {
    sql("DELETE FROM fabric_links WHERE fabric_id = $1").bind(id).execute(&mut *tx).await?;
    for batch in links.chunks(200) {
        let mut insert = sql("INSERT INTO fabric_links (fabric_id, leader, follower) VALUES ").bind(id);
        for (nth, (leader, follower)) in batch.iter().enumerate() {
            let start = if nth == 0 { "($1, " } else { ", ($1, " };
            insert = insert.push_bind(start, *leader).push_bind(", ", *follower).push(")");
        }
        insert.execute(&mut *tx).await?;
    }
    Ok(())
}

/// Counts `leader` as done for each member that follows it, and returns those.
pub async fn release_followers(tx: &mut Tx, leader: &Member) -> Result<Vec<Member>> {
    let query = sql("UPDATE fabric_members SET unmet = unmet - 1 WHERE fabric_id = $1
                     AND name IN (SELECT follower FROM fabric_links WHERE fabric_id = $1 AND leader = $2) RETURNING *");
    query.bind(&leader.fabric_id).bind(&leader.name).all(tx).await
}

pub struct Definitions {
    pub wanted: Definition,
    /// `None` until the member has a workspace.
    pub given: Option<Definition>,
}

fn context(id: &FabricId, member: &str) -> String {
    format!("{id} member {member}")
}

/// By member: of all, or of the one that is named.
pub async fn definitions(
    conn: Conn<'_>,
    vault: &Vault,
    id: &FabricId,
    only: Option<&str>,
) -> Result<HashMap<String, Definitions>> {
    let query = sql("SELECT member, sealed_wanted, sealed_given FROM fabric_definitions WHERE fabric_id = $1").bind(id);
    let rows: Vec<(String, Vec<u8>, Option<Vec<u8>>)> = query.push_if(" AND member = ", only).all(conn).await?;
    let mut opened = HashMap::new();
    for (member, wanted, given) in rows {
        let open = |sealed: Vec<u8>| vault.open_json(&context(id, &member), &sealed);
        let definitions = Definitions { wanted: open(wanted)?, given: given.map(open).transpose()? };
        opened.insert(member, definitions);
    }
    Ok(opened)
}

pub async fn save_definitions(tx: &mut Tx, member: &Member, definitions: &Definitions) -> Result<()> {
    save_definitions_of(tx, &member.fabric_id, &member.name, definitions).await
}

pub async fn save_definitions_of(tx: &mut Tx, id: &FabricId, member: &str, definitions: &Definitions) -> Result<()> {
    let (kernel, context) = (tx.ctx().kernel().clone(), context(id, member));
    let seal = |definition: &Definition| kernel.vault().seal_json(&context, definition);
    sql("INSERT INTO fabric_definitions (fabric_id, member, sealed_wanted, sealed_given) VALUES ($1, $2, $3, $4)
         ON CONFLICT (fabric_id, member) DO UPDATE SET sealed_wanted = $3, sealed_given = $4")
    .bind(id)
    .bind(member)
    .bind(seal(&definitions.wanted)?)
    .bind(definitions.given.as_ref().map(seal).transpose()?)
    .execute(tx)
    .await
    .map(drop)
}
