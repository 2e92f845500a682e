//! The meshes of the configuration: their audits, their health, reviews of their pull requests, and their upgrades.

pub mod audit;
pub mod health;
mod install;
mod ownership;
pub mod reading;
pub mod reviews;
pub mod upgrades;

use futures_util::future::join_all;
#[doc(hidden)]
pub use install::fuzzing;
use lockhouse_domain::{
    Error, Result,
    text::{counted, quoted},
};
use lockhouse_execution::{AttributeChange, ChangeAction, ResourceChange, Shown};
use lockhouse_kernel::{Ctx, Kernel, config::Mesh, jobs::Handlers, sql};
use lockhouse_mesh::Rulebook;
use lockhouse_mesh_rules::diff::{Action, FieldChange, ObjectChange};
use lockhouse_policy::Evaluator;
use tokio_util::sync::CancellationToken;

use crate::Infra;

pub fn named<'a>(ctx: &'a Ctx, name: &str) -> Result<&'a Mesh> {
    let found = ctx.kernel().config().meshes.iter().find(|it| it.name == name);
    found.ok_or_else(|| Error::not_found(format_args!("mesh {}", quoted(name))).hint("see them: lockhouse mesh list"))
}

/// In the form of a plan's changes, so that they are shown as those are.
pub fn as_resources(changes: Vec<ObjectChange>) -> Vec<ResourceChange> {
    let attribute = |FieldChange { path, before, after, is_secret }| {
        let [before, after] = [before, after]
            .map(|side| side.map_or(Shown::Absent, |it| if is_secret { Shown::Sensitive } else { Shown::Value(it) }));
        AttributeChange { path, before, after, changed: true, forces_replacement: false }
    };
    let resource = |it: ObjectChange| ResourceChange {
        address: it.object,
        previous_address: None,
        action: match it.action {
            Action::Remove => ChangeAction::Delete,
            Action::Change => ChangeAction::Update,
            Action::Add => ChangeAction::Create,
        },
        reason: (it.left_out > 0).then(|| format!("{} not listed", counted(it.left_out, "more field"))),
        attributes: it.fields.into_iter().map(attribute).collect(),
    };
    changes.into_iter().map(resource).collect()
}

/// `dir` is empty for the top.
pub(crate) fn is_within(dir: &str, path: &str) -> bool {
    dir.is_empty() || path.strip_prefix(dir).is_some_and(|rest| rest.starts_with('/'))
}

/// Read anew for each use, so that a change needs no restart.
fn rulebook(evaluator: &Evaluator, mesh: &Mesh) -> Result<Rulebook> {
    Rulebook::load(mesh.policy.as_deref(), evaluator.clone())
}

pub(crate) fn check_policies(kernel: &Kernel, evaluator: &Evaluator) -> Result<()> {
    kernel.config().meshes.iter().try_for_each(|mesh| rulebook(evaluator, mesh).map(drop))
}

pub(crate) fn register(handlers: &mut Handlers) {
    handlers.on(upgrades::check);
}

/// The configuration may have changed, so each mesh is audited at once.
pub(crate) async fn reconcile(kernel: &Kernel) -> Result<()> {
    for mesh in &kernel.config().meshes {
        let add = sql("INSERT INTO meshes (name, audit_due_at, objects) VALUES ($1, $2, 0)
                       ON CONFLICT (name) DO UPDATE SET audit_due_at = $2");
        add.bind(&mesh.name).bind(kernel.now()).execute(kernel.db()).await?;
    }
    Ok(())
}

/// Audits and upgrades take longer than a job may.
pub(crate) async fn work(infra: &Infra, stop: &CancellationToken) {
    let meshes = &infra.kernel.config().meshes;
    let audits = join_all(meshes.iter().map(|mesh| stop.run_until_cancelled(audit::repeat(infra, mesh))));
    let upgrades =
        join_all(meshes.iter().filter_map(|mesh| Some(upgrades::work(infra, mesh, mesh.install.as_ref()?, stop))));
    tokio::join!(audits, upgrades);
}
