//! Gives a member's workspace what the file says, creating it if need be. The caller manages the member's service.

use lockhouse_domain::{EngineKind, Result};
use lockhouse_execution::{Engine, VariableKind};
use lockhouse_kernel::{Audit, Json, Tx, sql};

use super::{Definition, Fabric, Member, Setting, model::workspace_name, store::Definitions};
use crate::{
    Infra, pools, variables, vcs,
    workspaces::{self, Automation, Workspace, credential},
};

/// Looking for engines runs programs, so it is done before the transaction.
pub(super) struct Outfitter<'a> {
    infra: &'a Infra,
    installed: Vec<Engine>,
}

impl<'a> Outfitter<'a> {
    pub async fn new(infra: &'a Infra) -> Self {
        Self { infra, installed: infra.engines().installed().await }
    }

    pub async fn equip(
        &self,
        tx: &mut Tx,
        fabric: &Fabric,
        member: &mut Member,
        definitions: &mut Definitions,
    ) -> Result<()> {
        let (ctx, wanted) = (tx.ctx().clone(), &definitions.wanted);
        let (before, given) = match &member.workspace_id {
            Some(id) => (workspaces::store::by_id(&mut *tx, id).await?, definitions.given.as_ref()),
            None => (new_workspace(tx, fabric, member).await?, None),
        };
        let (repo, branch, dir) = (wanted.repo(), wanted.branch.clone(), wanted.dir.clone());
        let mut workspace = Workspace { repo, branch, dir, ..before.clone() };
        // What was set on the workspace itself stays, unless the file has changed on that point.
        let moves_server = !credential::same_server(&workspace.repo, &before.repo);
        let takes_credential = given.is_none_or(|given| {
            given.address != wanted.address && (given.credential().is_some() || wanted.credential().is_some())
        });
        if moves_server || takes_credential {
            credential::set(ctx.kernel().vault(), &mut workspace, wanted.credential())?;
        }
        if given.is_none_or(|given| (given.engine, &given.engine_version) != (wanted.engine, &wanted.engine_version)) {
            self.choose_engine(&mut workspace, wanted);
        }
        if given.is_none_or(|given| given.pool != wanted.pool) {
            workspace.pool = wanted.pool.clone().unwrap_or_else(|| pools::DEFAULT.to_owned());
        }
        if workspace != before {
            workspace.settings_version += i64::from(!workspace.plans_like(&before));
            workspaces::authorize_unattended(tx, &workspace).await?;
            workspaces::store::save(tx, &workspace).await?;
            let action = if member.has_workspace() { "workspace.updated" } else { "workspace.created" };
            tx.audit(workspaces::entry(action, &workspace).with("fabric", &fabric.name));
        }
        if member.has_workspace() && (&workspace.repo, &workspace.branch) != (&before.repo, &before.branch) {
            vcs::follow(tx, self.infra, &workspace, true).await?;
        }

        let earlier = given.map_or(&[][..], |given| &given.settings);
        for gone in earlier.iter().filter(|old| !wanted.settings.iter().any(|new| new.is_named_like(old))) {
            unset(tx, &workspace, gone).await?;
        }
        for setting in wanted.settings.iter().filter(|setting| !earlier.contains(setting)) {
            variables::set_for(tx, &workspace.id, setting.variable()).await?;
        }
        (member.workspace_id, member.is_pending) = (Some(workspace.id), false);
        definitions.given = Some(wanted.clone());
        Ok(())
    }

    fn choose_engine(&self, workspace: &mut Workspace, wanted: &Definition) {
        let of_kind = self.installed.iter().filter(|engine| wanted.engine.is_none_or(|kind| engine.kind == kind));
        if let Some(version) = &wanted.engine_version {
            let has_it = of_kind.filter(|engine| engine.version == *version).map(|engine| engine.kind).min();
            workspace.engine = wanted.engine.or(has_it).or(Some(EngineKind::Tofu));
            workspace.engine_version = Some(version.clone());
        } else if workspace.engine_version.is_none() || wanted.engine.is_some_and(|it| Some(it) != workspace.engine) {
            let newest = of_kind.min_by_key(|engine| (engine.kind, engine.version.contains('-')));
            workspace.engine = newest.map(|engine| engine.kind).or(wanted.engine);
            workspace.engine_version = newest.map(|engine| engine.version.clone());
        }
    }
}

/// It follows no push: a plan that starts by itself could come before the contracts that it reads.
async fn new_workspace(tx: &mut Tx, fabric: &Fabric, member: &Member) -> Result<Workspace> {
    let name = workspace_name(&fabric.name, &member.name)?;
    workspaces::claim_name(tx, &name).await?;
    Ok(Workspace {
        environment: fabric.environment.clone(),
        description: format!("Member {} of the fabric {}", member.name, fabric.name),
        fabric: Some(fabric.name.to_string()),
        automation: Json(Automation::none()),
        // A backend that the code names holds the state of some other site.
        starts_empty: true,
        ..Workspace::blank(tx.ctx(), name, member.service.clone())
    })
}

async fn unset(tx: &mut Tx, workspace: &Workspace, setting: &Setting) -> Result<()> {
    if setting.kind == VariableKind::Terraform {
        return variables::unset_for(tx, &workspace.id, &setting.key).await;
    }
    // Replacing it first keeps a sensitive value masked in later logs, and makes waiting plans stale.
    let blank = Setting::new(&setting.key, setting.kind, &"".into());
    for blank in blank.iter().map(Setting::variable) {
        variables::set_for(tx, &workspace.id, blank).await?;
    }
    let delete = sql("DELETE FROM variables WHERE workspace_id = $1 AND kind = $2 AND key = $3");
    delete.bind(&workspace.id).bind(setting.kind).bind(&setting.key).execute(&mut *tx).await?;
    let entry = Audit::new("variable.deleted", &workspace.name).service(&workspace.service);
    tx.audit(entry.with("key", &setting.key).with("kind", setting.kind).with("sensitive", setting.sensitive));
    Ok(())
}
