//! One `Workspace` in the cluster: its annotations, finalizer, status and events.

use k8s_openapi::api::core::v1::Event;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams},
};
use lockhouse_api::workspaces::ManagedBy;
use lockhouse_domain::text::shortened;
use serde_json::{Value, json};

use crate::{
    report::{Report, Tone},
    spec::Spec,
    status::Status,
    trouble::{Result, Trouble},
};

/// Each new value starts one more run.
pub const RUN: &str = "lockhouse.dev/run";
/// The uid of the earlier resource whose workspace this one takes over.
pub const ADOPT: &str = "lockhouse.dev/adopt";
/// With "true", deleting the resource destroys nothing.
pub const ABANDON: &str = "lockhouse.dev/abandon";
const FINALIZER: &str = "finalizer.workspace.app.terraform.io";

pub fn kind() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("app.terraform.io", "v1alpha1", "Workspace"))
}

pub struct Resource {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub spec: Spec,
    /// [`Resource::save`] writes it.
    pub status: Status,
    saved: Status,
    object: DynamicObject,
    api: Api<DynamicObject>,
    events: Api<Event>,
}

impl Resource {
    /// Reads past the watch's cache, which may not have the last pass's writes yet.
    pub async fn read(client: &Client, namespace: &str, name: &str) -> Result<Option<Self>> {
        let api = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &kind());
        let Some(object) = api.get_opt(name).await? else { return Ok(None) };
        let spec = serde_json::from_value(object.data["spec"].clone())
            .map_err(|_| Trouble::invalid("the spec is not as `lockhouse crds` defines it: apply that definition"))?;
        let status: Status = serde_json::from_value(object.data["status"].clone()).unwrap_or_default();
        let (namespace, name, uid) = (namespace.to_owned(), name.to_owned(), object.uid().unwrap_or_default());
        let events = Api::namespaced(client.clone(), &namespace);
        Ok(Some(Self { namespace, name, uid, spec, saved: status.clone(), status, object, api, events }))
    }

    pub fn annotation(&self, name: &str) -> &str {
        self.object.annotations().get(name).map_or("", |value| value.trim())
    }

    /// The command that sets an annotation.
    pub fn annotate(&self, name: &str, value: &str) -> String {
        format!("kubectl annotate --overwrite -n {} workspace {} {name}={value}", self.namespace, self.name)
    }

    pub fn workspace_name(&self) -> String {
        self.spec.workspace_name(&self.namespace, &self.name)
    }

    pub fn mark(&self) -> ManagedBy {
        ManagedBy { namespace: self.namespace.clone(), name: self.name.clone(), uid: self.uid.clone() }
    }

    pub fn reference(&self) -> Value {
        json!({ "apiVersion": kind().api_version, "kind": "Workspace", "name": self.name, "uid": self.uid })
    }

    pub fn is_deleted(&self) -> bool {
        self.object.metadata.deletion_timestamp.is_some()
    }

    pub fn has_finalizer(&self) -> bool {
        self.object.finalizers().iter().any(|name| name == FINALIZER)
    }

    pub async fn set_finalizer(&mut self, is_wanted: bool) -> Result<()> {
        if self.has_finalizer() != is_wanted {
            let others = self.object.finalizers().iter().map(String::as_str).filter(|name| *name != FINALIZER);
            let finalizers: Vec<_> = others.chain(is_wanted.then_some(FINALIZER)).collect();
            let metadata = json!({ "resourceVersion": self.object.resource_version(), "finalizers": finalizers });
            let patch = Patch::Merge(json!({ "metadata": metadata }));
            self.object = self.api.patch(&self.name, &PatchParams::default(), &patch).await?;
        }
        Ok(())
    }

    /// Fails if anyone has changed the resource since it was read, so a pass never acts on an old spec.
    pub async fn save(&mut self) -> Result<()> {
        if self.status != self.saved {
            let mut object = self.object.clone();
            object.data["status"] = json!(self.status);
            self.object = self.api.replace_status(&self.name, &PostParams::default(), &object).await?;
            self.saved = self.status.clone();
        }
        Ok(())
    }

    /// Saves the status with this as its conditions, and makes an event of it if it is news.
    pub async fn report(&mut self, report: &Report) -> Result<()> {
        let generation = self.object.metadata.generation.unwrap_or_default();
        let conditions = report.conditions(generation, &self.status.conditions);
        let [old, new] = [&self.status.conditions, &conditions].map(|all| all.first().map(|it| it.message.clone()));
        (self.status.observed_generation, self.status.conditions) = (generation, conditions);
        self.save().await?;
        if old != new {
            self.announce(report).await;
        }
        Ok(())
    }

    pub async fn announce(&self, Report { tone, reason, message }: &Report) {
        tracing::info!(resource = self.name, reason, run = self.status.run_id, "{message}");
        let (now, mut about) = (format!("{:.0}", jiff::Timestamp::now()), self.reference());
        about["namespace"] = json!(self.namespace);
        let event = json!({
            "metadata": { "generateName": "workspace-" },
            "involvedObject": about,
            "type": if matches!(tone, Tone::Ready | Tone::Progressing) { "Normal" } else { "Warning" },
            "reason": reason,
            "message": shortened(message, 1_000),
            "source": { "component": "lockhouse-operator" },
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        });
        let event = serde_json::from_value(event).expect("that is an Event");
        if let Err(error) = self.events.create(&PostParams::default(), &event).await {
            tracing::warn!(resource = self.name, cause = Trouble::from(error).message, "cannot record an event");
        }
    }
}
