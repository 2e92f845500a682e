use lockhouse_domain::{
    EngineKind, Error, Period, Result, WorkspaceId, WorkspaceName,
    text::{self, counted},
};
use lockhouse_execution::{Engine, check_branch, check_version, clean_directory};
use lockhouse_kernel::{
    Audit, Ctx, Json, Permission, Tx,
    catalogue::{self, environments},
    db::Conn,
};

use super::{
    Automation, Edit, NewWorkspace, Workspace, credential, labels,
    lasting::{authorize_unattended, holds_for_good, prove_access},
    store,
};
use crate::{Infra, contracts, drift, fabrics, policies, runs, state, vcs};

const LONGEST_TIMEOUT: Period = Period::days(1);

pub(crate) async fn authorized<'a>(
    ctx: &Ctx,
    conn: impl Into<Conn<'a>>,
    name: &WorkspaceName,
    permission: Permission,
) -> Result<Workspace> {
    let workspace = store::by_name(conn, name).await?;
    ctx.authorize(permission, &workspace.service)?;
    Ok(workspace)
}

pub async fn get(ctx: &Ctx, name: &WorkspaceName) -> Result<Workspace> {
    authorized(ctx, ctx.db(), name, Permission::Read).await
}

pub async fn get_by_id(ctx: &Ctx, id: &WorkspaceId) -> Result<Workspace> {
    let workspace = store::by_id(ctx.db(), id).await?;
    ctx.authorize(Permission::Read, &workspace.service).map(|()| workspace)
}

pub async fn create(ctx: &Ctx, infra: &Infra, new: NewWorkspace) -> Result<Workspace> {
    catalogue::spec(ctx.db(), &new.service).await?;
    ctx.authorize(Permission::Manage, &new.service)?;
    let installed = infra.engines().installed().await;
    let mut workspace = Workspace::blank(ctx, new.name, new.service);
    choose_engine(infra, &installed, &mut workspace, &new.settings).await?;
    prove_access(ctx, infra, &workspace, &new.settings).await?;
    if !holds_for_good(ctx, ctx.db().into(), Permission::Plan, &workspace.service).await? {
        workspace.automation = Json(Automation::none());
    }

    let mut tx = ctx.begin().await?;
    claim_name(&mut tx, &workspace.name).await?;
    apply_edit(&mut tx, &mut workspace, new.settings).await?;
    authorize_unattended(&mut tx, &workspace).await?;
    store::save(&mut tx, &workspace).await?;
    vcs::follow(&mut tx, infra, &workspace, true).await?;
    drift::reschedule(&mut tx, &workspace).await?;
    tx.commit(entry("workspace.created", &workspace)).await?;
    Ok(workspace)
}

pub(crate) async fn claim_name(tx: &mut Tx, name: &WorkspaceName) -> Result<()> {
    if name.as_str() == "new" {
        return Err(Error::invalid("name", "\"new\" is reserved: choose another name"));
    }
    let Some(taken) = store::namesake(tx, name).await? else { return Ok(()) };
    Err(Error::conflict(format!("there is already a workspace named {taken}"))
        .field("name")
        .hint("choose another name; names are shared by all services"))
}

pub async fn update(ctx: &Ctx, infra: &Infra, name: &WorkspaceName, edit: Edit) -> Result<Workspace> {
    // Looking for engines runs programs, which must not happen inside the transaction.
    let mut chosen = authorized(ctx, ctx.db(), name, Permission::Manage).await?;
    let changes_engine = edit.engine.is_some() || edit.engine_version.is_some();
    if changes_engine {
        choose_engine(infra, &infra.engines().installed().await, &mut chosen, &edit).await?;
    }
    prove_access(ctx, infra, &chosen, &edit).await?;
    if edit.environment.as_ref().is_some_and(|environment| *environment != chosen.environment) {
        contracts::look_for_locks(ctx.kernel(), &chosen).await?;
    }

    let mut tx = ctx.begin().await?;
    let before = authorized(ctx, &mut tx, name, Permission::Manage).await?;
    let mut workspace = before.clone();
    if changes_engine {
        (workspace.engine, workspace.engine_version) = (chosen.engine, chosen.engine_version);
    }
    apply_edit(&mut tx, &mut workspace, edit).await?;
    if workspace == before {
        return Ok(workspace);
    }
    if before.require_other_confirmer && !workspace.require_other_confirmer {
        // Otherwise an author could turn it off, apply, and turn it on again.
        ctx.authorize_admin("let authors confirm their own runs again")
            .map_err(|error| error.field("require_other_confirmer"))?;
        tx.audit(entry("workspace.second_person_dropped", &workspace));
    }
    if workspace.sandbox.is_some()
        && (workspace.environment != before.environment || workspace.automation != before.automation)
    {
        return Err(Error::conflict(
            "a sandbox stays in its environment, and follows neither pushes nor pull requests",
        ));
    }
    if let Some(fabric) = workspace.fabric.as_ref().filter(|_| workspace.environment != before.environment) {
        return Err(
            Error::conflict(format!("{name} stays in the environment of its fabric, {fabric}")).field("environment")
        );
    }
    if !workspace.plans_like(&before) || workspace.automation.does_more_than(&before.automation) {
        authorize_unattended(&mut tx, &workspace).await?;
    }
    if let Some(set) = policies::escaped((&mut tx).into(), &before, &workspace).await?
        && state::store::current(&mut tx, &workspace.id).await?.is_some()
    {
        ctx.authorize_admin(&format!("move a workspace that has a state out of the reach of the policy set {set}"))
            .map_err(|error| error.field("environment"))?;
    }
    if workspace.environment != before.environment {
        contracts::moved(&mut tx, &workspace).await?;
    }
    workspace.settings_version += i64::from(!workspace.plans_like(&before));
    store::save(&mut tx, &workspace).await?;
    vcs::follow(&mut tx, infra, &workspace, (&workspace.repo, &workspace.branch) != (&before.repo, &before.branch))
        .await?;
    drift::reschedule(&mut tx, &workspace).await?;
    let credential_changed = workspace.sealed_credential != before.sealed_credential;
    tx.commit(entry("workspace.updated", &workspace).with("credential_changed", credential_changed)).await?;
    Ok(workspace)
}

/// Deletes the workspace with its runs and states. `force` does so even though the state still lists resources.
pub async fn delete(ctx: &Ctx, name: &WorkspaceName, force: bool) -> Result<()> {
    contracts::look_for_locks(ctx.kernel(), &authorized(ctx, ctx.db(), name, Permission::Manage).await?).await?;
    let mut tx = ctx.begin().await?;
    let workspace = authorized(ctx, &mut tx, name, Permission::Manage).await?;
    fabrics::let_go(&mut tx, &workspace).await?;
    remove(&mut tx, &workspace, force).await?;
    tx.commit_bookkeeping().await
}

/// For a caller whose permission to manage it has been checked.
pub(crate) async fn remove(tx: &mut Tx, workspace: &Workspace, force: bool) -> Result<()> {
    let (ctx, name) = (tx.ctx().clone(), &workspace.name);
    if let Some(run) =
        runs::store::unfinished(&mut *tx, &workspace.id).await?.iter().find(|run| run.cause != runs::Cause::DriftCheck)
    {
        let verb = if run.holds_workspace() { "resolve" } else { "cancel" };
        return Err(Error::conflict(format!("{name} has a run that is {}", run.status.in_words()))
            .hint(format!("end it first: lockhouse run {verb} {}", run.id)));
    }
    if let Some(lock) = state::held_by_person((&mut *tx).into(), &workspace.id).await? {
        return Err(lock.refusal(name));
    }
    let states = [
        state::store::current(&mut *tx, &workspace.id).await?,
        state::store::unused_recovery(&mut *tx, &workspace.id).await?,
    ];
    let resources = states.iter().flatten().map(|version| version.resource_count).max().unwrap_or(0);
    if resources > 0 || states.iter().flatten().any(|version| version.opaque) {
        if !force {
            let why = match resources {
                0 => "is encrypted by OpenTofu, and may still list resources".to_owned(),
                some => format!("still lists {}", counted(some as usize, "resource")),
            };
            return Err(Error::conflict(format!("the state of {name} {why}")).hint(format!(
                "destroy them first (lockhouse destroy {name}), or force the deletion to abandon them"
            )));
        }
        ctx.authorize(Permission::WriteState, &workspace.service)?;
        if workspace.sandbox.is_some() {
            ctx.authorize_admin("leave a sandbox's resources running")?;
        }
    }
    contracts::forget(tx, workspace).await?;
    store::delete(tx, &workspace.id).await?;
    tx.audit(entry("workspace.deleted", workspace).with("abandoned_resources", resources));
    Ok(())
}

async fn choose_engine(infra: &Infra, installed: &[Engine], workspace: &mut Workspace, edit: &Edit) -> Result<()> {
    let kind = edit.engine.or(workspace.engine);
    if let Some(version) = &edit.engine_version {
        let version = check_version(version).map_err(|error| error.field("engine_version"))?;
        let has_it = installed.iter().filter(|engine| engine.version == version).map(|engine| engine.kind).min();
        (workspace.engine, workspace.engine_version) = (kind.or(has_it).or(Some(EngineKind::Tofu)), Some(version));
    } else if kind != workspace.engine || workspace.engine_version.is_none() {
        let newest = infra.engines().newest(kind).await;
        workspace.engine = newest.as_ref().map(|engine| engine.kind).or(kind);
        workspace.engine_version = newest.map(|engine| engine.version);
    }
    Ok(())
}

async fn apply_edit(tx: &mut Tx, workspace: &mut Workspace, edit: Edit) -> Result<()> {
    let ctx = tx.ctx().clone();
    let mut new_credential = edit.credential;
    if edit.repo.as_ref().is_some_and(|repo| repo.trim().is_empty()) {
        workspace.repo.clear();
    } else if let Some(repo) = &edit.repo {
        let (repo, in_url) = credential::split_from(&text::line("repo", repo, 2_000)?);
        new_credential = match (new_credential, in_url) {
            (Some(Some(_)), Some(_)) => {
                return Err(Error::invalid("repo", "give the credential either in the URL or beside it"));
            }
            (given, in_url) => in_url.map(Some).or(given),
        };
        set_repo(&ctx, workspace, repo, new_credential.is_some())?;
    }
    workspace.state_only = edit.state_only.unwrap_or(workspace.state_only);
    check_source(workspace, matches!(new_credential, Some(Some(_))) || matches!(edit.branch, Some(Some(_))))?;
    if !workspace.has_repository() {
        (new_credential, workspace.branch) = (Some(None), None);
    }
    if let Some(new_credential) = new_credential {
        credential::set(ctx.kernel().vault(), workspace, new_credential)?;
    }
    if let Some(branch) = edit.branch {
        branch.as_deref().map(check_branch).transpose().map_err(|error| error.field("branch"))?;
        workspace.branch = branch;
    }
    if let Some(dir) = edit.dir {
        workspace.dir = clean_directory(&dir).map_err(|error| error.field("dir"))?;
    }
    if let Some(environment) = edit.environment {
        workspace.environment = environments::get(&mut *tx, &environment).await?.name;
    }
    if let Some(pool) = edit.pool {
        workspace.pool = pool;
        // Its waiting runs are now for other workers.
        tx.signal(runs::store::QUEUE_TOPIC);
    }
    if let Some(description) = edit.description {
        workspace.description = text::prose("description", &description, 500)?;
    }
    if let Some(timeout) = edit.timeout {
        if timeout > Some(LONGEST_TIMEOUT) {
            return Err(Error::invalid("timeout", format!("the timeout can be at most {LONGEST_TIMEOUT}")));
        }
        workspace.timeout = timeout;
    }
    if let Some(tags) = edit.tags {
        workspace.tags = Json(labels::cleaned_tags(&tags)?);
    }
    if let Some(readers) = edit.state_readers {
        state::sharing::set_readers(tx, workspace, &readers).await?;
    }
    if let Some(manager) = edit.managed_by {
        workspace.managed_by = manager.map(|manager| manager.cleaned().map(Json)).transpose()?;
    }
    workspace.automation = Json(workspace.automation.edited(edit.automation)?);
    workspace.require_other_confirmer = edit.require_other_confirmer.unwrap_or(workspace.require_other_confirmer);
    Ok(())
}

fn check_source(workspace: &Workspace, has_git_settings: bool) -> Result<()> {
    let (field, why) = match (workspace.has_repository(), workspace.state_only) {
        (false, _) if has_git_settings => ("repo", "a branch or a Git credential needs a repository"),
        (false, _) if workspace.fabric.is_some() => ("repo", "a member of a fabric needs a repository"),
        (true, true) => ("state_only", "a workspace that only stores state has no repository"),
        (_, true) if workspace.sandbox.is_some() => ("state_only", "a sandbox needs runs, to destroy itself"),
        _ => return Ok(()),
    };
    Err(Error::invalid(field, why))
}

fn set_repo(ctx: &Ctx, workspace: &mut Workspace, repo: String, replaces_credential: bool) -> Result<()> {
    if repo == workspace.repo {
        return Ok(());
    }
    credential::check_repository(ctx, &repo)?;
    if workspace.credential_kind.is_some() && !replaces_credential && !credential::same_server(&repo, &workspace.repo) {
        return Err(Error::invalid(
            "repo",
            "the stored credential is for another server, and would be sent to this one",
        )
        .hint("give a new credential with this change, or remove the stored one"));
    }
    workspace.repo = repo;
    Ok(())
}

pub(crate) fn entry(action: &'static str, workspace: &Workspace) -> Audit {
    Audit::new(action, &workspace.name)
        .service(&workspace.service)
        .with("repo", &workspace.repo)
        .with("branch", &workspace.branch)
        .with("dir", &workspace.dir)
        .with("environment", &workspace.environment)
        .with("engine", workspace.engine)
        .with("engine_version", &workspace.engine_version)
        .with("require_other_confirmer", workspace.require_other_confirmer)
        .with("pool", &workspace.pool)
        .with("timeout", workspace.timeout)
        .with("automation", &*workspace.automation)
        .with("tags", &*workspace.tags)
        .with("state_only", workspace.state_only)
        .with("state_readers", &*workspace.state_readers)
        .with("managed_by", workspace.managed_by.as_deref())
}
