//! `terraform_remote_state`: a run reads the outputs of a workspace that names it as a reader, and nothing else of
//! that state.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use lockhouse_domain::{Error, Result, RunId, Secret, ServiceId, WorkspaceId, WorkspaceName, text::quoted};
use lockhouse_execution::secrets_in;
use lockhouse_kernel::{Ctx, Json, Permission, Tx, catalogue};
use serde_json::{Map, Value, json};

use super::{backend::RunAccess, entry, reading::document, store};
use crate::{
    Infra, sandboxes, variables,
    workspaces::{self, Workspace},
};

const MOST_READERS: usize = 200;

/// The sensitive values that runs have read, until their executors have learnt to mask them.
#[derive(Clone, Default)]
pub(crate) struct HandedOver(Arc<Mutex<HashMap<RunId, Vec<Secret>>>>);

impl HandedOver {
    fn add(&self, run: &RunId, secrets: Vec<Secret>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(run.clone()).or_default().extend(secrets);
    }

    pub fn take(&self, run: &RunId) -> Vec<Secret> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(run).unwrap_or_default()
    }
}

/// A reader is named with its service, so that a stranger who takes a freed name gains nothing.
pub(crate) async fn set_readers(tx: &mut Tx, workspace: &mut Workspace, given: &[String]) -> Result<()> {
    if given.len() > MOST_READERS {
        return Err(Error::invalid("state_readers", format!("a workspace has at most {MOST_READERS} readers")));
    }
    let (ctx, mut readers) = (tx.ctx().clone(), Vec::new());
    for reader in given.iter().map(|reader| reader.trim().to_owned()) {
        if !workspace.state_readers.contains(&reader) {
            let named =
                reader.split_once('/').filter(|(_, name)| *name == "*" || name.parse::<WorkspaceName>().is_ok());
            let service: ServiceId = named.and_then(|(service, _)| service.parse().ok()).ok_or_else(|| {
                Error::invalid("state_readers", format!("{} is not SERVICE/WORKSPACE or SERVICE/*", quoted(&reader)))
            })?;
            let allowed = async {
                catalogue::spec(&mut *tx, &service).await?;
                let deed = "share outputs, in a service whose owners must ask to read state";
                workspaces::authorize_standing(&ctx, (&mut *tx).into(), Permission::ReadState, &workspace.service, deed)
                    .await
            };
            allowed.await.map_err(|error| error.field("state_readers"))?;
        }
        readers.push(reader);
    }
    readers.sort();
    readers.dedup();
    workspace.state_readers = Json(readers);
    Ok(())
}

/// `SERVICE/*` stops at the environment, so that no sandbox reads production by accident.
fn is_reader(reader: &Workspace, of: &Workspace) -> bool {
    let named = |name: &str| of.state_readers.contains(&format!("{}/{name}", reader.service));
    named(reader.name.as_str()) || reader.environment == of.environment && named("*")
}

impl RunAccess {
    /// The run's own workspace, or one that it may read.
    pub async fn workspace_named(&self, service: &str, name: &str) -> Result<Workspace> {
        self.check_current()?;
        let found = async { workspaces::store::by_name(self.kernel.db(), &name.parse()?).await }.await;
        self.readable(found.ok().filter(|it| it.service.as_str() == service), name).await
    }

    pub async fn workspace_with_id(&self, id: &WorkspaceId) -> Result<Workspace> {
        self.check_current()?;
        self.readable(workspaces::store::by_id(self.kernel.db(), id).await.ok(), id.as_str()).await
    }

    /// "Not found" would make the engine try to create the workspace, so both refusals read the same.
    async fn readable(&self, found: Option<Workspace>, asked_for: &str) -> Result<Workspace> {
        let own = workspaces::store::by_id(self.kernel.db(), &self.run.workspace_id).await?;
        let refused = match found {
            Some(found) if found.id == own.id || is_reader(&own, &found) => return Ok(found),
            refused => refused,
        };
        let (service, name) = (&own.service, &own.name);
        let error =
            Error::forbidden(format!("{} is no workspace that shares its outputs with {name}", quoted(asked_for)))
                .hint(format!("ask its owners: lockhouse workspace update WORKSPACE --state-reader {service}/{name}"));
        let Some(source) = refused else { return Err(error) };
        let ctx = self.ctx();
        let error = ctx.refuse(error, entry("state.outputs_shared", &source).with("reader", name));
        ctx.record_refusals().await.and(Err(error))
    }

    fn ctx(&self) -> Ctx {
        Ctx::system(&self.kernel, Some(self.run.responsible().to_owned())).through(self.run.id.as_str())
    }

    /// A state that holds only the outputs of another workspace.
    pub async fn outputs_of(&self, infra: &Infra, id: &WorkspaceId) -> Result<Option<Vec<u8>>> {
        let (source, ctx) = (self.workspace_with_id(id).await?, self.ctx());
        sandboxes::check_state_open(&ctx, &source)?;
        let Some(version) = store::current(self.kernel.db(), id).await? else { return Ok(None) };
        if version.opaque {
            return Err(Error::conflict(format!("OpenTofu has encrypted the state of {}", source.name))
                .hint("publish the values as a contract"));
        }
        let (mut outputs, mut secrets) = (Map::new(), Vec::new());
        for output in document(&self.kernel, &version, Vec::new()).await?.outputs() {
            if output.sensitive {
                secrets.extend(secrets_in(&output.value));
            }
            outputs.insert(
                output.name,
                json!({"value": output.value, "type": output.kind, "sensitive": output.sensitive}),
            );
        }
        // The data source drops the marks, so the reader's logs and pages have to know the values.
        let mut tx = ctx.begin().await?;
        variables::store::keep_masking(&mut tx, &self.run.workspace_id, &secrets).await?;
        let shared = entry("state.outputs_shared", &source).with("version", version.number);
        tx.commit(shared.with("reader", &self.run.workspace)).await?;
        if self.run.holder.as_deref() == Some(self.kernel.instance()) {
            infra.handed_over.add(&self.run.id, secrets);
        } else if !secrets.is_empty() {
            crate::runs::remote::hand_over(&self.kernel, &self.run, &secrets).await?;
        }
        let state: Value = json!({
            "version": 4, "terraform_version": version.engine_version, "serial": version.serial,
            "lineage": version.lineage, "outputs": outputs, "resources": [],
        });
        Ok(Some(state.to_string().into_bytes()))
    }

    pub async fn has_state(&self, id: &WorkspaceId) -> Result<bool> {
        Ok(store::current(self.kernel.db(), &self.workspace_with_id(id).await?.id).await?.is_some())
    }
}
