//! Reads the mesh's objects from a cluster.

use std::{env, path::Path, sync::Arc, time::Duration};

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams},
    config::{KubeConfigOptions, Kubeconfig},
};
use lockhouse_domain::{Error, Result, text::shortened};
use lockhouse_mesh_rules::{Inventory, Key, Kind, Object, Policy};
use serde::Serialize;

const PAGE: u32 = 1_000;
const CALL_LIMIT: Duration = Duration::from_secs(30);

/// Cheap to clone.
#[derive(Clone)]
pub struct Cluster(pub(crate) Client);

/// The kind is not installed, or this account may not read it.
pub(crate) fn is_closed(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if matches!(status.code, 403 | 404))
}

/// The words of a credential's program are left out, since they can hold the credential.
pub(crate) fn cause_of(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) if status.code == 404 => {
            "the cluster does not know that kind; is Istio installed?".into()
        }
        kube::Error::Api(status) => shortened(&status.message, 300),
        _ => {
            let causes: Vec<_> =
                std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source()).collect();
            match causes.iter().any(|it| it.is::<kube::client::AuthError>()) {
                true => "the credential that the kubeconfig names could not be read or fetched".to_owned(),
                false => causes.last().map(ToString::to_string).unwrap_or_default(),
            }
        }
    }
}

pub(crate) fn object_of(kind: Kind, sent: &impl Serialize, policy: &Policy) -> Arc<Object> {
    Object::from_json(kind, &serde_json::to_value(sent).unwrap_or_default(), policy).into()
}

pub(crate) async fn in_time<T>(call: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
    tokio::time::timeout(CALL_LIMIT, call)
        .await
        .unwrap_or_else(|_| Err(kube::Error::Service("no answer in 30 seconds".into())))
}

impl Cluster {
    /// By `KUBECONFIG`, else as the pod's own account, else by the kubeconfig in the home folder.
    pub async fn from_environment() -> Result<Self> {
        let is_named = env::var_os("KUBECONFIG").is_some_and(|files| !files.is_empty());
        Self::new(match kube::Config::incluster().ok().filter(|_| !is_named) {
            Some(config) => Some(config),
            None => kube::Config::from_kubeconfig(&KubeConfigOptions::default()).await.ok(),
        })
    }

    /// Without a file, as the pod's own account. The environment could name another cluster, so it is not read.
    pub async fn from_file(kubeconfig: Option<&Path>, context: Option<String>) -> Result<Self> {
        let options = KubeConfigOptions { context, ..Default::default() };
        Self::new(match kubeconfig.map(Kubeconfig::read_from) {
            Some(Ok(file)) => kube::Config::from_custom_kubeconfig(file, &options).await.ok(),
            Some(Err(_)) => None,
            None => kube::Config::incluster().ok(),
        })
    }

    /// The causes are left out, since they can quote the kubeconfig.
    fn new(config: Option<kube::Config>) -> Result<Self> {
        config.and_then(|config| Client::try_from(config).ok()).map(Self).ok_or_else(|| {
            Error::unavailable("there are no usable credentials for Kubernetes")
                .hint("give a kubeconfig that kubectl accepts, or run in a pod")
        })
    }

    /// Every Istio since 1.5 serves `v1beta1`.
    pub(crate) fn api(&self, kind: Kind, namespace: Option<&str>) -> Api<DynamicObject> {
        let (group, version) = if kind.is_istio() { (Kind::ISTIO_GROUP, "v1beta1") } else { ("", "v1") };
        let plural = format!("{}s", kind.as_str().to_lowercase().replace("entry", "entrie"));
        let resource =
            ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind.as_str()), &plural);
        match namespace {
            Some(namespace) => Api::namespaced_with(self.0.clone(), namespace, &resource),
            None => Api::all_with(self.0.clone(), &resource),
        }
    }

    pub(crate) async fn get(&self, key: &Key, policy: &Policy) -> kube::Result<Option<Arc<Object>>> {
        let found = self.api(key.kind, Some(&key.namespace)).get_opt(&key.name).await?;
        Ok(found.map(|it| object_of(key.kind, &it, policy)))
    }

    pub(crate) async fn list(
        &self,
        kind: Kind,
        namespace: Option<&str>,
        policy: &Policy,
    ) -> kube::Result<Vec<Arc<Object>>> {
        let (api, mut page, mut objects) = (self.api(kind, namespace), ListParams::default().limit(PAGE), Vec::new());
        loop {
            let about = if kind == Kind::Pod {
                let living = page.clone().fields("status.phase!=Succeeded,status.phase!=Failed");
                let list = in_time(api.list_metadata(&living)).await?;
                objects.extend(list.items.iter().map(|it| object_of(kind, it, policy)));
                list.metadata
            } else {
                let list = in_time(api.list(&page)).await?;
                objects.extend(list.items.iter().map(|it| object_of(kind, it, policy)));
                list.metadata
            };
            match about.continue_.filter(|token| !token.is_empty()) {
                Some(token) => page = page.continue_token(&token),
                None => return Ok(objects),
            }
        }
    }

    /// A kind that is only looked up may be closed to this account. The rules that need it then stay off.
    pub async fn inventory(&self, policy: &Policy) -> Result<Inventory> {
        let mut inventory = Inventory::default();
        for kind in Kind::ALL.iter().copied() {
            match self.list(kind, None, policy).await {
                Ok(objects) => {
                    objects.into_iter().for_each(|object| drop(inventory.put(object)));
                    inventory.complete.insert(kind);
                }
                Err(error) if is_closed(&error) && !kind.is_judged() => {}
                Err(error) => {
                    return Err(Error::unavailable(format!(
                        "cannot list the cluster's {kind} objects: {}",
                        cause_of(&error)
                    )));
                }
            }
        }
        Ok(inventory)
    }
}
