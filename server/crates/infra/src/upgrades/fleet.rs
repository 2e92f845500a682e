//! Which workspace is on which version.

use std::collections::BTreeMap;

use lockhouse_domain::{EngineKind, ProposalId, Result, ServiceId, WorkspaceId, WorkspaceName};
use lockhouse_execution::Release;
use lockhouse_kernel::{Ctx, Permission, catalogue::environments::Class, db::Sql, sql};

use super::{Switch, origin, store};
use crate::workspaces;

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
}

pub(super) fn select_where() -> Sql {
    sql("SELECT w.id, w.name, w.service, w.environment, e.class, w.engine, w.engine_version,
             (SELECT engine_version FROM state_versions WHERE workspace_id = w.id AND origin <> 'recovery'
              ORDER BY number DESC LIMIT 1) AS state_written_by,
             (SELECT id FROM proposals WHERE workspace_id = w.id AND kind = 'upgrade' AND status IN ('preparing', 'open')
              LIMIT 1) AS proposal
         FROM workspaces w JOIN environments e ON e.name = w.environment WHERE")
}

/// The workspaces that the caller may read, by name. Sandboxes end by themselves, and are left out.
pub async fn fleet(ctx: &Ctx) -> Result<Vec<Standing>> {
    let query = ctx.scope(Permission::Read).limit(select_where(), "w.service").push(" AND w.sandbox IS NULL");
    let mut all: Vec<Standing> = query.all(ctx.db()).await?;
    all.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(all)
}

/// Oldest first, and Terraform before OpenTofu.
pub fn in_use(fleet: &[Standing]) -> Vec<InUse> {
    let mut found = BTreeMap::new();
    for (class, release) in fleet.iter().filter_map(|it| Some((it.class, it.origin()?))) {
        let key = (release.kind == EngineKind::Tofu, release.number());
        let entry = found.entry(key).or_insert(InUse { release, test: 0, production: 0 });
        *if class == Class::Test { &mut entry.test } else { &mut entry.production } += 1;
    }
    found.into_values().collect()
}

pub async fn standing(ctx: &Ctx, name: &WorkspaceName) -> Result<Standing> {
    select_where().push_bind(" w.id = ", workspaces::get(ctx, name).await?.id).one(ctx.db()).await
}

/// The workspace's merged upgrades, newest first.
pub async fn history(ctx: &Ctx, name: &WorkspaceName) -> Result<Vec<Switch>> {
    store::newest_first(ctx.db(), &workspaces::get(ctx, name).await?.id).await
}
