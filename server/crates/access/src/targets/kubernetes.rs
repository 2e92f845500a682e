//! One RoleBinding for each grant, so ending a grant cannot touch what another grant or a standing binding gives.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use k8s_openapi::api::rbac::v1::{RoleBinding, RoleRef, Subject};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, ObjectMeta, PostParams},
    core::Status,
};
use lockhouse_kernel::{config, db::Db, sql};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{
    Binding, Entry, Fault, Target,
    cluster::{Answer, Cluster},
};

const NAME_PREFIX: &str = "lockhouse-";
const INSTALLATION: &str = "lockhouse.dev/installation";
const GRANT: &str = "lockhouse.dev/grant";
const REQUEST: &str = "lockhouse.dev/request";
const SERVICE: &str = "lockhouse.dev/service";
const EXPIRES_AT: &str = "lockhouse.dev/expires-at";
const RBAC: &str = "rbac.authorization.k8s.io";
const PAGE: u32 = 500;

pub(super) struct Kubernetes {
    cluster: Cluster,
    db: Db,
    installation: OnceCell<String>,
}

#[async_trait]
impl Target for Kubernetes {
    fn kind(&self) -> &'static str {
        self.cluster.config.kind.as_str()
    }

    async fn put(&self, binding: &Binding) -> Result<(), Fault> {
        let config = &self.cluster.config;
        if !config.allowed_roles.contains(&binding.role.role) {
            return Err(Fault::new(format!("{} is not among the allowed_roles of {}", binding.role.role, config.name)));
        }
        let installation = self.installation().await?;
        let mut wanted = self.role_binding(binding);
        wanted.labels_mut().insert(INSTALLATION.to_owned(), installation.to_owned());
        let is_wanted = |found: &RoleBinding| {
            content(found) == content(&wanted) && found.labels().get(INSTALLATION) == Some(installation)
        };

        // Reading first also means that a cluster that is down is known to have got no write.
        let (api, name) = (self.api(binding.role.scope.as_deref()).await?, name_of(binding));
        match self.read(&api, &name).await? {
            Some(found) if is_wanted(&found) => return Ok(()),
            Some(_) => self.delete(&api, &name).await.map_err(Fault::in_doubt)?,
            None => {}
        }
        match self.cluster.call(api.create(&PostParams::default(), &wanted)).await.map_err(Fault::in_doubt)? {
            Ok(made) if is_wanted(&made) => Ok(()),
            Ok(_) => {
                self.delete(&api, &name).await.map_err(Fault::in_doubt)?;
                Err(Fault::new(format!("{} altered the RoleBinding on admission, so it was deleted", config.name)))
            }
            Err(status) => {
                let fault = self.cluster.refusal("create the RoleBinding", &status);
                let wrote_nothing = (400..500).contains(&status.code) && !matches!(status.code, 408 | 409 | 499);
                Err(if wrote_nothing { fault } else { fault.in_doubt() })
            }
        }
    }

    async fn remove(&self, binding: &Binding) -> Result<(), Fault> {
        self.delete(&self.api(binding.role.scope.as_deref()).await?, &name_of(binding)).await
    }

    async fn list(&self, scopes: &BTreeSet<String>) -> Result<Vec<Entry>, Fault> {
        let refusal = |status: &Status| self.cluster.refusal("list RoleBindings", status);
        let client = self.cluster.client().await?;
        let mut forbidden = match self.list_in(Api::all(client.clone())).await? {
            Ok(entries) => return Ok(entries),
            Err(status) if status.code == 403 => status,
            Err(status) => return Err(refusal(&status)),
        };
        // The account is confined to some namespaces.
        let (mut entries, mut any_allowed) = (Vec::new(), scopes.is_empty());
        for namespace in scopes {
            match self.list_in(Api::namespaced(client.clone(), namespace)).await? {
                Ok(found) => {
                    entries.extend(found);
                    any_allowed = true;
                }
                Err(status) if status.code == 403 => forbidden = status,
                Err(status) => return Err(refusal(&status)),
            }
        }
        if any_allowed { Ok(entries) } else { Err(refusal(&forbidden)) }
    }

    fn content(&self, binding: &Binding) -> Value {
        content(&self.role_binding(binding))
    }

    async fn remove_entry(&self, entry: &Entry) -> Result<(), Fault> {
        self.delete(&self.api(entry.scope.as_deref()).await?, &entry.name).await
    }
}

impl Kubernetes {
    pub fn new(db: &Db, config: &config::Target) -> Self {
        Self { cluster: Cluster::new(config), db: db.clone(), installation: OnceCell::new() }
    }

    async fn installation(&self) -> Result<&String, Fault> {
        Ok(self.installation.get_or_try_init(|| sql("SELECT id FROM access_installation").scalar(&self.db)).await?)
    }

    async fn api(&self, namespace: Option<&str>) -> Result<Api<RoleBinding>, Fault> {
        let namespace = namespace.ok_or_else(|| Fault::new("a Kubernetes role needs its namespace as scope"))?;
        Ok(Api::namespaced(self.cluster.client().await?, namespace))
    }

    fn role_binding(&self, binding: &Binding) -> RoleBinding {
        let labels = [
            ("app.kubernetes.io/managed-by", "lockhouse"),
            (GRANT, binding.grant.as_str()),
            (REQUEST, binding.request.as_str()),
            (SERVICE, binding.service.as_str()),
        ];
        RoleBinding {
            metadata: ObjectMeta {
                name: Some(name_of(binding)),
                namespace: binding.role.scope.clone(),
                labels: Some(labels.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()),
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
                name: format!("{}{}", self.cluster.config.user_prefix, binding.holder),
                namespace: None,
            }]),
        }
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

    async fn list_in(&self, api: Api<RoleBinding>) -> Result<Answer<Vec<Entry>>, Fault> {
        let selector = format!("{INSTALLATION}={}", self.installation().await?);
        let mut params = ListParams::default().labels(&selector).limit(PAGE);
        let mut entries = Vec::new();
        loop {
            let page = match self.cluster.call(api.list(&params)).await? {
                Ok(page) => page,
                Err(status) => return Ok(Err(status)),
            };
            entries.extend(page.items.iter().map(entry));
            match page.metadata.continue_.filter(|token| !token.is_empty()) {
                Some(token) => params = params.continue_token(&token),
                None => return Ok(Ok(entries)),
            }
        }
    }
}

/// The name holds the grant's random id, so a binding of that name is the grant's even if its labels were edited.
fn name_of(binding: &Binding) -> String {
    format!("{NAME_PREFIX}{}", binding.grant)
}

/// A bare 404 can come from a proxy or a wrong address, and proves nothing.
fn says_absent(status: &Status, name: &str) -> bool {
    status.code == 404 && status.details.as_ref().is_some_and(|details| details.name == name)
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
        content: content(binding),
        name,
    }
}
