//! What Lockhouse holds for one resource.

use lockhouse_api::{
    Client,
    runs::{Page, Run, RunDetail},
    workspaces::{Workspace, WorkspaceQuery},
};
use lockhouse_domain::{ErrorKind, Time};

use crate::{
    decision::{OwnRun, Owned, Phase, Standing},
    key::{Goal, RunKey},
    resource::{ADOPT, Resource},
    trouble::Result,
};

const PAGE: u32 = 20;

pub struct Observed {
    pub standing: Standing,
    /// The resource's own, or else the one that has its name.
    pub workspace: Option<Workspace>,
    /// The resource's newest.
    pub run: Option<RunDetail>,
    /// The run that holds the workspace, or keeps it busy.
    pub other_run: Option<String>,
    pub state_version: Option<i64>,
}

pub async fn observe(client: &Client, resource: &Resource) -> Result<Observed> {
    let workspace = find(client, resource).await?;
    let standing = match &workspace {
        Some(found) if is_own(found, resource) => return observe_own(client, resource, found.clone()).await,
        Some(found) if is_adoptable(found, resource) => Standing::Adoptable,
        Some(_) => Standing::Foreign,
        None => {
            let last = resource.status.ledger.started.as_ref().and_then(|it| RunKey::parse(&it.key, &resource.uid));
            last.map_or(Standing::Missing, |key| Standing::Gone { spec: key.spec })
        }
    };
    Ok(Observed { standing, workspace, run: None, other_run: None, state_version: None })
}

fn is_own(workspace: &Workspace, resource: &Resource) -> bool {
    workspace.managed_by.as_ref().is_some_and(|mark| mark.uid == resource.uid)
}

/// Naming the earlier uid, rather than the workspace, keeps two clusters from taking it from each other in turn.
fn is_adoptable(workspace: &Workspace, resource: &Resource) -> bool {
    let named = (&*resource.namespace, &*resource.name, resource.annotation(ADOPT));
    workspace.service == resource.spec.organization
        && workspace.managed_by.as_ref().is_some_and(|mark| (&*mark.namespace, &*mark.name, &*mark.uid) == named)
}

async fn find(client: &Client, resource: &Resource) -> Result<Option<Workspace>> {
    // A list leaves out what the token may not read. Asking by name keeps lost access from looking like deletion.
    if !resource.status.workspace_name.is_empty() {
        match client.workspace(&resource.status.workspace_name).await {
            Ok(found) if is_own(&found, resource) => return Ok(Some(found)),
            Err(problem) if !problem.is(ErrorKind::NotFound) => return Err(problem.into()),
            _ => {}
        }
    }
    let (all, name) = (client.workspaces(&WorkspaceQuery::default()).await?, resource.workspace_name());
    let own = all.iter().find(|it| is_own(it, resource));
    Ok(own.or_else(|| all.iter().find(|it| it.name.eq_ignore_ascii_case(&name))).cloned())
}

async fn observe_own(client: &Client, resource: &Resource, workspace: Workspace) -> Result<Observed> {
    let key_of = |run: &Run| RunKey::parse(run.key.as_deref()?, &resource.uid);
    let mut runs: Vec<Run> = Vec::new();
    loop {
        let page = Page { before: runs.last().map(|run| run.seq), limit: Some(PAGE) };
        let page = client.runs(&workspace.name, &page).await?;
        let is_enough = page.len() < PAGE as usize || page.iter().any(|run| key_of(run).is_some());
        runs.extend(page);
        if is_enough {
            break;
        }
    }
    let own: Vec<_> = runs.iter().filter_map(|run| Some((run, key_of(run)?))).collect();
    let run = match own.first() {
        Some((run, _)) => Some(client.run(&run.id).await?),
        None => None,
    };
    // After the run, so that the state has all that an ended run did.
    let state = client.state(&workspace.name).await?;

    let holder = run.iter().map(|it| &it.run).chain(&runs).find(|run| run.holds_workspace);
    let busy = runs.iter().find(|run| run.is_moving() && !run.plan_only && key_of(run).is_none());
    // Whoever may apply can give a run such a key, and would have the operator as their second person.
    let is_planted = match &run {
        Some(it) if it.run.status == "needs_confirmation" => it.run.author != client.me().await?.name,
        _ => false,
    };
    let now = Time::from_millis(jiff::Timestamp::now().as_millisecond());
    let last = run.as_ref().zip(own.first()).map(|(detail, (_, key))| OwnRun {
        key: key.clone(),
        phase: if is_planted { Phase::Stale } else { phase(detail, state.recovery_version.is_some()) },
        ended_ago: detail.run.ended_at.map(|at| now.since(at.0)).unwrap_or_default(),
    });
    let prepared = resource.status.ledger.started.as_ref().and_then(|it| RunKey::parse(&it.key, &resource.uid));
    let owned = Owned {
        is_half_prepared: prepared.zip(own.first()).is_some_and(|(prepared, (_, key))| prepared.number > key.number),
        last,
        is_busy: busy.is_some(),
        is_held: holder.is_some(),
        has_resources: state.current.as_ref().is_some_and(|current| current.resources > 0),
        spent_destroys: own.iter().take_while(|(_, key)| key.goal == Goal::Destroy).count() as u32,
    };
    let (other_run, state_version) = (holder.or(busy).map(|run| run.id.clone()), state.current.map(|it| it.version));
    Ok(Observed { standing: Standing::Owned(owned), workspace: Some(workspace), run, other_run, state_version })
}

fn phase(RunDetail { run, confirm_blocked, .. }: &RunDetail, has_recovery_copy: bool) -> Phase {
    match run.status.as_str() {
        "queued" | "planning" if run.stop.is_none() => Phase::Planning,
        "needs_confirmation" if confirm_blocked.as_ref().is_some_and(|why| why.starts_with("The plan is stale")) => {
            Phase::Stale
        }
        "needs_confirmation" => Phase::Waiting {
            destroys: run.needs_destroy_code || run.changes.destroy > 0,
            is_blocked: confirm_blocked.is_some() || has_recovery_copy,
        },
        "applied" | "no_changes" => Phase::Succeeded,
        "failed" => Phase::Failed,
        _ if run.ended_at.is_some() || run.status == "interrupted" => Phase::Stopped,
        _ => Phase::Finishing,
    }
}
