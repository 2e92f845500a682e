//! Maps infrastructure models to the view models that several pages share.

use lockhouse_app as view;
use lockhouse_domain::Time;
use lockhouse_execution::{
    AttributeChange, ChangeAction, OutputChange, PlanMode, ResourceChange, Shown, StateResource,
};
use lockhouse_infra::{
    Infra,
    runs::{Decision, Run, Status},
    state::{Lock, Origin, Output, StateVersion},
    workspaces::Workspace,
};

pub fn head(workspace: &Workspace) -> view::WorkspaceHead {
    view::WorkspaceHead {
        name: workspace.name.to_string(),
        service: workspace.service.to_string(),
        environment: workspace.environment.clone(),
        managed_by: workspace.managed_by.as_ref().map(|it| format!("{}/{}", it.namespace, it.name)),
    }
}

/// Without their paths, which are for admins.
pub async fn engines(infra: &Infra) -> Vec<view::Engine> {
    let installed = infra.engines().installed().await.into_iter();
    installed
        .map(|engine| view::Engine { name: engine.kind.to_string(), version: engine.version, path: String::new() })
        .collect()
}

pub fn millis(time: Option<Time>) -> Option<i64> {
    time.map(Time::as_millis)
}

pub fn act(decision: &Decision) -> view::Act {
    view::Act { by: decision.by.clone(), at: decision.at.as_millis(), comment: decision.comment.clone() }
}

pub fn run(run: &Run) -> view::RunSummary {
    // A commit says nothing of why somebody destroys or refreshes.
    let subject = run.commit.as_ref().filter(|_| run.options.mode == PlanMode::Normal).map(|commit| &commit.subject);
    view::RunSummary {
        id: run.id.to_string(),
        workspace: run.workspace.to_string(),
        status: status(run.status),
        mode: match run.options.mode {
            PlanMode::Normal => view::RunMode::Normal,
            PlanMode::Destroy => view::RunMode::Destroy,
            PlanMode::RefreshOnly => view::RunMode::RefreshOnly,
        },
        plan_only: run.plan_only,
        message: Some(&run.options.message)
            .filter(|message| !message.is_empty())
            .or(subject)
            .cloned()
            .unwrap_or_default(),
        author: run.author.clone(),
        created_at: run.created_at.as_millis(),
        counts: run.counts.as_ref().map(|counts| view::Counts {
            add: counts.add as usize,
            change: counts.change as usize,
            destroy: counts.destroy as usize,
        }),
    }
}

fn status(status: Status) -> view::RunStatus {
    match status {
        Status::Queued => view::RunStatus::Queued,
        Status::Planning => view::RunStatus::Planning,
        Status::Planned => view::RunStatus::Planned,
        Status::NeedsConfirmation => view::RunStatus::NeedsConfirmation,
        Status::Applying => view::RunStatus::Applying,
        Status::Applied => view::RunStatus::Applied,
        Status::NoChanges => view::RunStatus::NoChanges,
        Status::Failed => view::RunStatus::Failed,
        Status::Canceled => view::RunStatus::Canceled,
        Status::Discarded => view::RunStatus::Discarded,
        Status::Interrupted => view::RunStatus::Interrupted,
    }
}

pub fn action(action: ChangeAction) -> view::ChangeAction {
    match action {
        ChangeAction::Delete => view::ChangeAction::Delete,
        ChangeAction::Replace => view::ChangeAction::Replace,
        ChangeAction::Update => view::ChangeAction::Update,
        ChangeAction::Create => view::ChangeAction::Create,
        ChangeAction::Read => view::ChangeAction::Read,
        ChangeAction::Import => view::ChangeAction::Import,
        ChangeAction::Move => view::ChangeAction::Move,
        ChangeAction::Forget => view::ChangeAction::Forget,
    }
}

fn value(shown: Shown) -> view::Value {
    match shown {
        Shown::Absent => view::Value::Absent,
        Shown::Unknown => view::Value::Unknown,
        Shown::Sensitive => view::Value::Sensitive,
        Shown::Value(text) => view::Value::Value(text),
    }
}

pub fn changes(changes: Vec<ResourceChange>) -> Vec<view::ResourceChange> {
    let attribute = |change: AttributeChange| view::AttributeChange {
        path: change.path,
        before: value(change.before),
        after: value(change.after),
        changed: change.changed,
        forces_replacement: change.forces_replacement,
    };
    let resource = |change: ResourceChange| view::ResourceChange {
        address: change.address,
        action: action(change.action),
        reason: change.reason,
        previous_address: change.previous_address,
        attributes: change.attributes.into_iter().map(attribute).collect(),
    };
    changes.into_iter().map(resource).collect()
}

pub fn output_changes(changes: Vec<OutputChange>) -> Vec<view::AttributeChange> {
    let output = |change: OutputChange| view::AttributeChange {
        path: change.name,
        before: value(change.before),
        after: value(change.after),
        changed: true,
        forces_replacement: false,
    };
    changes.into_iter().map(output).collect()
}

pub fn resources(resources: Vec<StateResource>) -> Vec<view::StateResource> {
    let resource = |resource: StateResource| view::StateResource {
        address: resource.address,
        provider: resource.provider,
        tainted: resource.tainted,
        attributes: resource.attributes.into_iter().map(|(path, shown)| (path, value(shown))).collect(),
    };
    resources.into_iter().map(resource).collect()
}

pub fn outputs(outputs: Vec<Output>) -> Vec<view::Output> {
    let output = |output: Output| view::Output {
        value: output
            .value
            .filter(|_| !output.sensitive)
            .map_or(view::Value::Sensitive, |json| view::Value::Value(format!("{json:#}"))),
        name: output.name,
    };
    outputs.into_iter().map(output).collect()
}

pub fn version(version: &StateVersion, current: Option<&StateVersion>) -> view::StateVersion {
    view::StateVersion {
        number: version.number.unsigned_abs(),
        serial: version.serial.unsigned_abs(),
        author: version.created_by.clone(),
        run: version.run_id.as_ref().map(ToString::to_string),
        created_at: version.created_at.as_millis(),
        resources: version.resource_count as usize,
        size: version.size.unsigned_abs(),
        is_current: current.is_some_and(|current| current.number == version.number),
        is_recovery: version.origin == Origin::Recovery,
    }
}

pub fn lock(lock: Lock) -> view::Lock {
    view::Lock {
        id: lock.id,
        holder: lock.who,
        run: lock.run.map(|run| run.to_string()),
        since: lock.since.as_millis(),
    }
}
