//! Which workspace is on which version.

use std::collections::BTreeMap;

use lockhouse_domain::{EngineKind, ProposalId, Result, ServiceId, WorkspaceId, WorkspaceName};
use lockhouse_execution::Release;
use lockhouse_kernel::{
    Ctx, Permission,
    catalogue::environments::Class,
    db::{Paged, Sql},
    sql,
};

use super::{Switch, origin, store};
use crate::workspaces::{self, Sort};

/// One workspace's place in the fleet.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Standing {
    pub(super) id: WorkspaceId,
    pub name: WorkspaceName,
    pub service: ServiceId,
    pub environment: String,
    pub(super) class: Class,
    engine: Option<EngineKind>,
    engine_version: Option<String>,
    /// The version of the engine that wrote its state.
    pub state_written_by: Option<String>,
    /// Its open upgrade.
    pub proposal: Option<ProposalId>,
}

impl Standing {
    pub fn engine(&self) -> Option<Release> {
        Some(Release { kind: self.engine?, version: self.engine_version.clone()? })
    }

    /// What an upgrade would start from.
    pub fn origin(&self) -> Option<Release> {
        origin(self.engine(), self.state_written_by.as_deref())
    }

    pub(super) fn is_on(&self, release: &Release) -> bool {
        [self.engine(), self.origin()].iter().all(|it| it.as_ref() == Some(release))
    }
}

pub struct InUse {
    pub release: Release,
    pub test: usize,
    pub production: usize,
    /// What [`fleet_page`] takes to list its workspaces.
    pub selectors: Vec<String>,
}

const SELECT_WHERE: &str = "
SELECT w.id, w.name, w.service, w.environment, w.created_at, e.class, w.engine, w.engine_version,
    (SELECT engine_version FROM state_versions WHERE workspace_id = w.id AND origin <> 'recovery'
     ORDER BY number DESC LIMIT 1) AS state_written_by,
    (SELECT id FROM proposals WHERE workspace_id = w.id AND kind = 'upgrade' AND status IN ('preparing', 'open')
     LIMIT 1) AS proposal
FROM workspaces w JOIN environments e ON e.name = w.environment WHERE";

/// All that a workspace's origin follows from, as one text.
const VERSIONS: &str =
    "COALESCE(engine, '') || ' ' || COALESCE(engine_version, '') || ' ' || COALESCE(state_written_by, '')";

pub(super) fn select_where() -> Sql {
    sql(SELECT_WHERE)
}

/// Continues a `SELECT`, and ends in a condition. Sandboxes end by themselves, and are left out.
fn readable(ctx: &Ctx, select: Sql) -> Sql {
    let inner = ctx.scope(Permission::Read).limit(select.push(" FROM (").push(SELECT_WHERE), "w.service");
    inner.push(" AND w.sandbox IS NULL) fleet WHERE TRUE")
}

/// The workspaces that the caller may read, by name.
pub async fn fleet(ctx: &Ctx) -> Result<Vec<Standing>> {
    let mut all: Vec<Standing> = readable(ctx, sql("SELECT *")).all(ctx.db()).await?;
    all.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(all)
}

/// One page of them, perhaps of one version in use, and perhaps with `text` in their names.
pub async fn fleet_page(
    ctx: &Ctx,
    on: Option<&[String]>,
    text: Option<&str>,
    sort: Sort,
    number: usize,
) -> Result<Paged<Standing>> {
    let from = |select| {
        let query = readable(ctx, select).push_holding_if(" AND LOWER(name)", text);
        match on {
            Some(versions) => query.push(" AND (").push(VERSIONS).push_in(")", versions),
            None => query,
        }
    };
    Paged::load(ctx.db(), from, sort.order(), number).await
}

/// Oldest first, and Terraform before OpenTofu.
pub async fn in_use(ctx: &Ctx) -> Result<Vec<InUse>> {
    type Alike = (Class, Option<EngineKind>, Option<String>, Option<String>, String, i64);
    let select = sql("SELECT class, engine, engine_version, state_written_by, ").push(VERSIONS).push(", COUNT(*)");
    let groups: Vec<Alike> = readable(ctx, select).push(" GROUP BY 1, 2, 3, 4").all(ctx.db()).await?;
    let mut found = BTreeMap::new();
    for (class, kind, version, written_by, versions, count) in groups {
        let engine = kind.zip(version).map(|(kind, version)| Release { kind, version });
        let Some(release) = origin(engine, written_by.as_deref()) else { continue };
        let key = (release.kind == EngineKind::Tofu, release.number());
        let entry = found.entry(key).or_insert(InUse { release, test: 0, production: 0, selectors: Vec::new() });
        *if class == Class::Test { &mut entry.test } else { &mut entry.production } += count as usize;
        entry.selectors.push(versions);
    }
    Ok(found.into_values().collect())
}

pub async fn standing(ctx: &Ctx, name: &WorkspaceName) -> Result<Standing> {
    select_where().push_bind(" w.id = ", workspaces::get(ctx, name).await?.id).one(ctx.db()).await
}

/// The workspace's merged upgrades, newest first.
pub async fn history(ctx: &Ctx, name: &WorkspaceName) -> Result<Vec<Switch>> {
    store::newest_first(ctx.db(), &workspaces::get(ctx, name).await?.id).await
}
