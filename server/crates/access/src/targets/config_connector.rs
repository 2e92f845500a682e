//! Google Cloud IAM through Config Connector: an `IAMPolicyMember` with a condition for each grant.
//!
//! Its spec cannot change, so each end time has an object of its own. The old one goes once the new one is ready.

use std::collections::BTreeSet;

use async_trait::async_trait;
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, PostParams},
};
use lockhouse_domain::{Period, Time};
use lockhouse_kernel::config;
use serde_json::{Value, json};

use super::{
    Binding, Entry, Fault, Mark, Probe, Target, gcp,
    kubernetes::{GRANT, SERVICE, labels, selector},
    real_time,
};
use crate::cluster::{Cluster, says_absent};

const GROUP: &str = "iam.cnrm.cloud.google.com";
/// After this long, waiting for Config Connector counts as a failure.
const PATIENCE: Period = Period::minutes(3);

pub(super) struct ConfigConnector {
    cluster: Cluster,
    mark: Mark,
}

fn resource() -> ApiResource {
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(GROUP, "v1beta1", "IAMPolicyMember"), "iampolicymembers")
}

#[async_trait]
impl Target for ConfigConnector {
    async fn put(&self, binding: &Binding) -> Result<(), Fault> {
        gcp::member(&self.cluster.config, binding)?;
        let (api, name) =
            (self.api(binding.scope()).await?, format!("{}-{}", binding.name(), binding.expires_at.as_millis()));
        let (current, earlier): (Vec<_>, Vec<_>) =
            self.of_grant(&api, binding).await?.into_iter().partition(|found| found.name_any() == name);
        let current = match current.into_iter().next() {
            Some(found) => found,
            None => {
                let mut object = DynamicObject::new(&name, &resource()).data(json!({ "spec": self.spec(binding) }));
                object.metadata.labels = Some(labels(&self.mark, binding));
                let made =
                    self.cluster.call(api.create(&PostParams::default(), &object)).await.map_err(Fault::in_doubt)?;
                made.map_err(|status| self.cluster.refused_write("create the IAMPolicyMember", &status))?
            }
        };
        if current.metadata.deletion_timestamp.is_some() || content(&current) != self.content(binding) {
            self.delete(&api, &name).await.map_err(Fault::in_doubt)?;
            return Err(Fault::new(format!("{name} was altered, so it is made again")).in_doubt());
        }
        self.check_ready(&current)?;
        self.delete_all(&api, &earlier).await.map_err(Fault::in_doubt)
    }

    async fn remove(&self, binding: &Binding) -> Result<(), Fault> {
        let api = self.api(binding.scope()).await?;
        self.delete_all(&api, &self.of_grant(&api, binding).await?).await
    }

    async fn list(&self, scopes: &BTreeSet<String>, unseen: &mut Vec<Fault>) -> Result<Vec<Entry>, Fault> {
        let api = |client, namespace: Option<&str>| match namespace.or(self.cluster.config.namespace.as_deref()) {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource()),
            None => Api::all_with(client, &resource()),
        };
        let found = self
            .cluster
            .list_anywhere("IAMPolicyMembers", api, &self.namespaces(scopes), &selector(&self.mark), unseen)
            .await?;
        Ok(found.iter().map(entry).collect())
    }

    fn content(&self, binding: &Binding) -> Value {
        essence(&self.spec(binding))
    }

    async fn remove_entry(&self, entry: &Entry) -> Result<(), Fault> {
        let (namespace, name) = entry.name.split_once('/').unwrap_or_default();
        self.delete(&Api::namespaced_with(self.cluster.client().await?, namespace, &resource()), name).await
    }

    async fn probe(&self, scopes: &BTreeSet<String>) -> Result<Vec<Probe>, Fault> {
        let mut probes = vec![Probe::new("list IAMPolicyMembers", self.list(scopes, &mut Vec::new()).await)];
        for namespace in self.namespaces(scopes) {
            probes.push(
                self.cluster
                    .probe(&["get", "list", "create", "delete"], GROUP, "iampolicymembers", None, &namespace)
                    .await?,
            );
        }
        Ok(probes)
    }
}

impl ConfigConnector {
    pub fn new(config: &config::Target, mark: Mark) -> Self {
        Self { cluster: Cluster::new(config), mark }
    }

    fn namespaces(&self, projects: &BTreeSet<String>) -> BTreeSet<String> {
        self.cluster.config.namespace.clone().map_or_else(|| projects.clone(), |only| [only].into())
    }

    async fn api(&self, project: &str) -> Result<Api<DynamicObject>, Fault> {
        let namespace = self.cluster.config.namespace.as_deref().unwrap_or(project);
        Ok(Api::namespaced_with(self.cluster.client().await?, namespace, &resource()))
    }

    fn spec(&self, binding: &Binding) -> Value {
        json!({
            "member": gcp::member(&self.cluster.config, binding).unwrap_or_default(),
            "role": binding.role.role,
            "resourceRef": { "kind": "Project", "external": format!("projects/{}", binding.scope()) },
            "condition": { "title": binding.name(), "expression": gcp::expression(binding.expires_at) },
        })
    }

    async fn of_grant(&self, api: &Api<DynamicObject>, binding: &Binding) -> Result<Vec<DynamicObject>, Fault> {
        let found = self.cluster.list(api, &format!("{GRANT}={}", binding.grant)).await?;
        found.map_err(|status| self.cluster.refusal("list IAMPolicyMembers", &status))
    }

    fn check_ready(&self, object: &DynamicObject) -> Result<(), Fault> {
        let ready = ready_condition(object);
        if ready["status"] == "True" {
            return Ok(());
        }
        Err(self.waiting(object, "has not applied", object.creation_timestamp().map(|time| time.0.as_millisecond())))
    }

    /// Asks for every deletion before it waits for any.
    async fn delete_all(&self, api: &Api<DynamicObject>, objects: &[DynamicObject]) -> Result<(), Fault> {
        let mut outcome = Ok(());
        for object in objects {
            outcome = outcome.and(self.delete(api, &object.name_any()).await);
        }
        outcome
    }

    /// A finalizer holds the object until Google has dropped the binding.
    async fn delete(&self, api: &Api<DynamicObject>, name: &str) -> Result<(), Fault> {
        match self.cluster.call(api.delete(name, &DeleteParams::default())).await?.map(|answer| answer.left()) {
            Ok(Some(held)) if !held.finalizers().is_empty() => Err(self.waiting(
                &held,
                "has not removed",
                held.metadata.deletion_timestamp.as_ref().map(|time| time.0.as_millisecond()),
            )),
            Ok(_) => Ok(()),
            Err(status) if says_absent(&status, name) => Ok(()),
            Err(status) => Err(self.cluster.refusal("delete the IAMPolicyMember", &status)),
        }
    }

    fn waiting(&self, object: &DynamicObject, verb: &str, since: Option<i64>) -> Fault {
        let ready = ready_condition(object);
        let said = ready["message"]
            .as_str()
            .filter(|_| ready["status"] != "True")
            .unwrap_or("it says nothing; is it running?");
        let cause = format!("Config Connector on {} {verb} {}: {said}", self.cluster.config.name, object.name_any());
        let has_failed = ready["reason"].as_str().is_some_and(|reason| reason.ends_with("Failed"));
        let is_overdue = since.is_some_and(|since| Time::from_millis(since) + PATIENCE < real_time());
        if has_failed || is_overdue { Fault::new(cause).in_doubt() } else { Fault::unfinished(cause) }
    }
}

fn ready_condition(object: &DynamicObject) -> &Value {
    let mut conditions = object.data["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

fn essence(spec: &Value) -> Value {
    json!([spec["member"], spec["role"], spec["resourceRef"]["external"], spec["condition"]["expression"]])
}

fn content(object: &DynamicObject) -> Value {
    essence(&object.data["spec"])
}

fn entry(object: &DynamicObject) -> Entry {
    let spec = &object.data["spec"];
    Entry {
        name: format!("{}/{}", object.namespace().unwrap_or_default(), object.name_any()),
        scope: spec["resourceRef"]["external"]
            .as_str()
            .and_then(|name| name.strip_prefix("projects/"))
            .map(str::to_owned),
        grant: object.labels().get(GRANT).and_then(|id| id.parse().ok()),
        service: object.labels().get(SERVICE).and_then(|id| id.parse().ok()),
        expires_at: gcp::end_of(&spec["condition"]),
        content: if object.metadata.deletion_timestamp.is_some() { Value::Null } else { content(object) },
    }
}
