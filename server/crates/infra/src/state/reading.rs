//! Reading state. Those who may read runs see versions, addresses and plain outputs; values need `read-state`.

use std::collections::HashSet;

use lockhouse_domain::{Error, Result, Secret, WorkspaceId, WorkspaceName};
use lockhouse_execution::{ManagedObject, Migration, StateDiff, StateDocument, StateResource, managed_objects};
use lockhouse_kernel::{Ctx, Kernel, Permission, blobs};

use super::{StateVersion, entry, store};
use crate::{
    runs::LARGEST_PAGE,
    sandboxes, variables,
    workspaces::{self, Workspace},
};

pub struct Output {
    pub name: String,
    /// `None` for a sensitive output that was not revealed.
    pub value: Option<serde_json::Value>,
    /// Its type, in the engine's JSON form.
    pub kind: serde_json::Value,
    pub sensitive: bool,
}

pub async fn current(ctx: &Ctx, name: &WorkspaceName) -> Result<Option<StateVersion>> {
    store::current(ctx.db(), &workspaces::get(ctx, name).await?.id).await
}

/// A recovery copy that is newer than the current state.
pub async fn unused_recovery(ctx: &Ctx, name: &WorkspaceName) -> Result<Option<StateVersion>> {
    store::unused_recovery(ctx.db(), &workspaces::get(ctx, name).await?.id).await
}

pub async fn version(ctx: &Ctx, name: &WorkspaceName, number: i64) -> Result<StateVersion> {
    store::numbered(ctx.db(), &workspaces::get(ctx, name).await?, number).await
}

/// Newest first, recovery copies included.
pub async fn versions(ctx: &Ctx, name: &WorkspaceName, before: Option<i64>, limit: i64) -> Result<Vec<StateVersion>> {
    let workspace = workspaces::get(ctx, name).await?;
    if !(1..=LARGEST_PAGE).contains(&limit) {
        return Err(Error::invalid("limit", format!("limit must be between 1 and {LARGEST_PAGE}")));
    }
    store::newest_first(ctx.db(), &workspace.id, before, limit).await
}

/// The whole file, secrets included, of the given or the current version. Each pull is audited.
pub async fn pull(ctx: &Ctx, name: &WorkspaceName, number: Option<i64>) -> Result<blobs::Reader> {
    let workspace = workspaces::authorized(ctx, ctx.db(), name, Permission::ReadState).await?;
    let version = chosen(ctx, &workspace, number).await?.ok_or_else(|| {
        Error::new(lockhouse_domain::ErrorKind::NotFound, format!("{name} has no state yet"))
            .hint(format!("apply it, or push one: lockhouse state push {name} FILE"))
    })?;
    let reader = blobs::Reader::open(ctx.kernel(), &version.blob_id).await?;
    ctx.begin().await?.commit(entry("state.pulled", &workspace).with("version", version.number)).await?;
    Ok(reader)
}

/// Without `read-state` the resources have no attributes. With it, sensitive ones are still masked.
pub async fn resources(ctx: &Ctx, name: &WorkspaceName, number: Option<i64>) -> Result<Vec<StateResource>> {
    let workspace = workspaces::get(ctx, name).await?;
    let Some(version) = chosen(ctx, &workspace, number).await? else { return Ok(Vec::new()) };
    let mut resources = document(ctx.kernel(), &version, Vec::new()).await?.resources();
    if !ctx.can(Permission::ReadState, &workspace.service) {
        resources.iter_mut().for_each(|resource| resource.attributes.clear());
    }
    Ok(resources)
}

/// `reveal` gives sensitive values too, to those who hold `read-state`; that is audited.
pub async fn outputs(ctx: &Ctx, name: &WorkspaceName, number: Option<i64>, reveal: bool) -> Result<Vec<Output>> {
    let workspace = workspaces::get(ctx, name).await?;
    let Some(version) = chosen(ctx, &workspace, number).await? else { return Ok(Vec::new()) };
    let outputs = document(ctx.kernel(), &version, Vec::new()).await?.outputs();
    let reveal = reveal && ctx.can(Permission::ReadState, &workspace.service);
    let revealed: Vec<_> =
        outputs.iter().filter(|output| reveal && output.sensitive).map(|output| &output.name).collect();
    if !revealed.is_empty() {
        let entry =
            entry("state.outputs_revealed", &workspace).with("version", version.number).with("outputs", revealed);
        ctx.begin().await?.commit(entry).await?;
    }
    let shown = outputs.into_iter().map(|output| Output {
        value: (reveal || !output.sensitive).then_some(output.value),
        name: output.name,
        kind: output.kind,
        sensitive: output.sensitive,
    });
    Ok(shown.collect())
}

/// Without `read-state`, says which resources differ but not how.
pub async fn diff(ctx: &Ctx, name: &WorkspaceName, from: i64, to: i64) -> Result<StateDiff> {
    let workspace = workspaces::get(ctx, name).await?;
    sandboxes::check_state_open(ctx, &workspace)?;
    let (from, to) =
        (store::numbered(ctx.db(), &workspace, from).await?, store::numbered(ctx.db(), &workspace, to).await?);
    let before = document(ctx.kernel(), &from, Vec::new()).await?;
    let after = document(ctx.kernel(), &to, before.secrets()).await?;
    let mut diff = StateDocument::diff(&before, &after);
    if !ctx.can(Permission::ReadState, &workspace.service) {
        diff.resources.iter_mut().for_each(|resource| resource.attributes.clear());
    }
    Ok(diff)
}

pub(crate) async fn objects(kernel: &Kernel, version: &StateVersion) -> Result<Vec<ManagedObject>> {
    let bytes = blobs::read(kernel, &version.blob_id).await?;
    tokio::task::spawn_blocking(move || managed_objects(&bytes)).await.map_err(Error::internal)
}

pub(crate) async fn migrated(kernel: &Kernel, version: &StateVersion, migration: &Migration) -> Result<Vec<u8>> {
    let (bytes, migration) = (blobs::read(kernel, &version.blob_id).await?, migration.clone());
    tokio::task::spawn_blocking(move || migration.apply(&bytes)).await.map_err(Error::internal)?
}

/// The addresses that differ between a version, or no state at all, and the current one.
pub(crate) async fn changed_since(ctx: &Ctx, name: &WorkspaceName, number: Option<i64>) -> Result<HashSet<String>> {
    let ctx = &Ctx::system(ctx.kernel(), None);
    Ok(match (number, current(ctx, name).await?) {
        (Some(from), Some(to)) => {
            diff(ctx, name, from, to.number).await?.resources.into_iter().map(|change| change.address).collect()
        }
        _ => resources(ctx, name, None).await?.into_iter().map(|resource| resource.address).collect(),
    })
}

async fn chosen(ctx: &Ctx, workspace: &Workspace, number: Option<i64>) -> Result<Option<StateVersion>> {
    sandboxes::check_state_open(ctx, workspace)?;
    match number {
        Some(number) => store::numbered(ctx.db(), workspace, number).await.map(Some),
        None => store::current(ctx.db(), &workspace.id).await,
    }
}

pub(crate) async fn document(
    kernel: &Kernel,
    version: &StateVersion,
    mut secrets: Vec<Secret>,
) -> Result<StateDocument> {
    secrets.extend(variables::store::secrets(kernel, &version.workspace_id).await?);
    let bytes = blobs::read(kernel, &version.blob_id).await?;
    tokio::task::spawn_blocking(move || StateDocument::parse(&bytes, &secrets)).await.map_err(Error::internal)?
}

/// What a run must mask: every value that a sensitive variable has had, and those that the state marks as sensitive.
pub(crate) async fn known_secrets(kernel: &Kernel, workspace: &WorkspaceId) -> Result<Vec<Secret>> {
    let mut secrets = variables::store::secrets(kernel, workspace).await?;
    if let Some(version) = store::current(kernel.db(), workspace).await? {
        secrets.extend(document(kernel, &version, Vec::new()).await?.secrets());
    }
    Ok(secrets)
}
