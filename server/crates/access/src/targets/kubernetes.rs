//! One RoleBinding for each grant, so ending a grant cannot touch what another grant or a standing binding gives.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use k8s_openapi::api::rbac::v1::{RoleBinding, RoleRef, Subject};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ObjectMeta, Patch, PatchParams, PostParams},
};
use lockhouse_kernel::config;
use serde_json::{Value, json};

use super::{Binding, Entry, Fault, Mark, NAME_PREFIX, Probe, Target};
use crate::cluster::{Cluster, says_absent};

const INSTALLATION: &str = "lockhouse.dev/installation";
pub(super) const GRANT: &str = "lockhouse.dev/grant";
const REQUEST: &str = "lockhouse.dev/request";
pub(super) const SERVICE: &str = "lockhouse.dev/service";
const EXPIRES_AT: &str = "lockhouse.dev/expires-at";
const RBAC: &str = "rbac.authorization.k8s.io";

pub(super) struct Kubernetes {
    cluster: Cluster,
    mark: Mark,
}

pub(super) fn labels(mark: &Mark, binding: &Binding) -> BTreeMap<String, String> {
    let labels = [
        ("app.kubernetes.io/managed-by", "lockhouse"),
        (INSTALLATION, mark.id()),
        (GRANT, binding.grant.as_str()),
        (REQUEST, binding.request.as_str()),
        (SERVICE, binding.service.as_str()),
    ];
    labels.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

pub(super) fn selector(mark: &Mark) -> String {
    mark.0.as_ref().map_or(INSTALLATION.to_owned(), |id| format!("{INSTALLATION}={id}"))
}

#[async_trait]
impl Target for Kubernetes {
    async fn put(&self, binding: &Binding) -> Result<(), Fault> {
        let (config, wanted) = (&self.cluster.config, self.role_binding(binding));
        let is_wanted = |found: &RoleBinding| {
            content(found) == content(&wanted) && found.labels().get(INSTALLATION) == self.mark.0.as_ref()
        };
        let gives_the_same =
            |found: &RoleBinding| (&found.role_ref, &found.subjects) == (&wanted.role_ref, &wanted.subjects);

        // Reading first also means that a cluster that is down is known to have got no write.
        let (api, name) = (self.api(binding.role.scope.as_deref()).await?, binding.name());
        match self.read(&api, &name).await? {
            Some(found) if is_wanted(&found) => return Ok(()),
            Some(found) if gives_the_same(&found) => {
                let marks = json!({ "metadata": { "labels": wanted.labels(), "annotations": wanted.annotations() } });
                let patched = self.cluster.call(api.patch(&name, &PatchParams::default(), &Patch::Merge(marks))).await;
                return patched
                    .and_then(|answer| {
                        answer.map(drop).map_err(|status| self.cluster.refusal("update the RoleBinding", &status))
                    })
                    .map_err(Fault::in_doubt);
            }
            Some(_) => self.delete(&api, &name).await.map_err(Fault::in_doubt)?,
            None => {}
        }
        match self.cluster.call(api.create(&PostParams::default(), &wanted)).await.map_err(Fault::in_doubt)? {
            Ok(made) if is_wanted(&made) => Ok(()),
            Ok(_) => {
                self.delete(&api, &name).await.map_err(Fault::in_doubt)?;
                Err(Fault::new(format!("{} altered the RoleBinding on admission, so it was deleted", config.name)))
            }
            Err(status) => Err(self.cluster.refused_write("create the RoleBinding", &status)),
        }
    }

    async fn remove(&self, binding: &Binding) -> Result<(), Fault> {
        self.delete(&self.api(binding.role.scope.as_deref()).await?, &binding.name()).await
    }

    fn removals_at_once(&self) -> i64 {
        32
    }

    async fn list(&self, scopes: &BTreeSet<String>, unseen: &mut Vec<Fault>) -> Result<Vec<Entry>, Fault> {
        let api = |client, namespace: Option<&str>| match namespace {
            Some(namespace) => Api::namespaced(client, namespace),
            None => Api::all(client),
        };
        Ok(self
            .cluster
            .list_anywhere("RoleBindings", api, scopes, &selector(&self.mark), unseen)
            .await?
            .iter()
            .map(entry)
            .collect())
    }

    fn content(&self, binding: &Binding) -> Value {
        content(&self.role_binding(binding))
    }

    async fn remove_entry(&self, entry: &Entry) -> Result<(), Fault> {
        self.delete(&self.api(entry.scope.as_deref()).await?, &entry.name).await
    }

    async fn probe(&self, scopes: &BTreeSet<String>) -> Result<Vec<Probe>, Fault> {
        let mut probes = vec![Probe::new("list RoleBindings", Ok(self.list(scopes, &mut Vec::new()).await?))];
        for namespace in scopes {
            probes.push(
                self.cluster
                    .probe(&["get", "create", "patch", "delete"], RBAC, "rolebindings", None, namespace)
                    .await?,
            );
            probes.extend(self.missing_namespace(namespace).await?);
            for role in &self.cluster.config.allowed_roles {
                probes.push(self.cluster.probe(&["bind"], RBAC, "clusterroles", Some(role), namespace).await?);
            }
        }
        Ok(probes)
    }
}

impl Kubernetes {
    pub fn new(config: &config::Target, mark: Mark) -> Self {
        Self { cluster: Cluster::new(config), mark }
    }

    async fn api(&self, namespace: Option<&str>) -> Result<Api<RoleBinding>, Fault> {
        let namespace = namespace.ok_or_else(|| Fault::new("a Kubernetes role needs its namespace as scope"))?;
        Ok(Api::namespaced(self.cluster.client().await?, namespace))
    }

    fn role_binding(&self, binding: &Binding) -> RoleBinding {
        RoleBinding {
            metadata: ObjectMeta {
                name: Some(binding.name()),
                namespace: binding.role.scope.clone(),
                labels: Some(labels(&self.mark, binding)),
                annotations: Some(BTreeMap::from([(EXPIRES_AT.to_owned(), binding.expires_at.to_string())])),
                ..Default::default()
            },
            role_ref: RoleRef {
                api_group: RBAC.to_owned(),
                kind: "ClusterRole".into(),
                name: binding.role.role.clone(),
            },
            subjects: Some(vec![Subject {
                api_group: Some(RBAC.to_owned()),
                kind: "User".to_owned(),
                name: self.cluster.config.subject(binding.holder.as_str()),
                namespace: None,
            }]),
        }
    }

    /// The account may not read namespaces, but a dry run in one that is missing says so.
    async fn missing_namespace(&self, namespace: &str) -> Result<Option<Probe>, Fault> {
        let trial = RoleBinding {
            metadata: ObjectMeta { generate_name: Some(NAME_PREFIX.to_owned()), ..Default::default() },
            role_ref: RoleRef {
                api_group: RBAC.to_owned(),
                kind: "ClusterRole".into(),
                name: self.cluster.config.allowed_roles.first().cloned().unwrap_or_default(),
            },
            subjects: None,
        };
        let (api, dry_run) = (self.api(Some(namespace)).await?, PostParams { dry_run: true, ..Default::default() });
        let is_missing =
            self.cluster.call(api.create(&dry_run, &trial)).await?.is_err_and(|status| says_absent(&status, namespace));
        Ok(is_missing.then(|| Probe {
            what: format!("find the namespace {namespace}"),
            problem: Some("it does not exist".to_owned()),
        }))
    }

    async fn read(&self, api: &Api<RoleBinding>, name: &str) -> Result<Option<RoleBinding>, Fault> {
        match self.cluster.call(api.get(name)).await? {
            Ok(found) => Ok(Some(found)),
            Err(status) if says_absent(&status, name) => Ok(None),
            Err(status) => Err(self.cluster.refusal("read the RoleBinding", &status)),
        }
    }

    async fn delete(&self, api: &Api<RoleBinding>, name: &str) -> Result<(), Fault> {
        match self.cluster.call(api.delete(name, &DeleteParams::default())).await? {
            Ok(answer) if answer.as_ref().right().is_some_and(|status| status.is_success()) => Ok(()),
            // A binding that waits for a finalizer still gives access.
            Ok(_) => match self.read(api, name).await? {
                None => Ok(()),
                Some(found) => Err(Fault::new(format!(
                    "{} keeps the RoleBinding {name} until these finalizers are taken off it: {}",
                    self.cluster.config.name,
                    found.finalizers().join(", ")
                ))),
            },
            Err(status) if says_absent(&status, name) => Ok(()),
            Err(status) => Err(self.cluster.refusal("delete the RoleBinding", &status)),
        }
    }
}

fn content(binding: &RoleBinding) -> Value {
    json!([binding.role_ref, binding.subjects, binding.annotations().get(EXPIRES_AT)])
}

fn entry(binding: &RoleBinding) -> Entry {
    let name = binding.name_any();
    Entry {
        grant: name.strip_prefix(NAME_PREFIX).and_then(|id| id.parse().ok()),
        service: binding.labels().get(SERVICE).and_then(|id| id.parse().ok()),
        scope: binding.namespace(),
        expires_at: binding.annotations().get(EXPIRES_AT).and_then(|time| time.parse().ok()),
        content: content(binding),
        name,
    }
}
