//! Watches one namespace on each cluster that takes requests, and keeps each object's status current.

use std::{collections::BTreeMap, time::Duration};

use futures_util::{StreamExt, future::join_all, stream::select};
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams},
    runtime::watcher::{self, Event, watcher},
};
use lockhouse_kernel::Kernel;
use serde_json::json;

use super::{REQUEST, REVIEW, objects};
use crate::{Access, cluster::Cluster, requests::ANY_REQUEST, targets::Fault};

const AFTER_A_FAILURE: Duration = Duration::from_secs(3);

/// Runs until it is dropped. Several servers may run it at once.
pub async fn control(access: &Access, public_url: &str) {
    let watched =
        access.clusters.values().filter_map(|cluster| Some((cluster, cluster.config.requests_namespace.as_deref()?)));
    join_all(watched.map(|(cluster, namespace)| persist(&access.kernel, cluster, namespace, public_url))).await;
}

async fn persist(kernel: &Kernel, cluster: &Cluster, namespace: &str, public_url: &str) {
    let mut last_cause = String::new();
    loop {
        let Err(Fault { cause, .. }) = follow(kernel, cluster, namespace, public_url).await;
        if cause != last_cause {
            tracing::warn!(target_name = cluster.config.name, cause, "cannot follow RoleBindingRequests; trying again");
        }
        last_cause = cause;
        cluster.reconnect();
        tokio::time::sleep(AFTER_A_FAILURE).await;
    }
}

async fn follow(
    kernel: &Kernel,
    cluster: &Cluster,
    namespace: &str,
    public_url: &str,
) -> Result<std::convert::Infallible, Fault> {
    let client = cluster.client().await?;
    let api = |kind| {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("lockhouse.dev", "v1alpha1", kind));
        Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &resource)
    };
    let watch = |kind| watcher(api(kind), watcher::Config::default()).map(move |event| (kind, event)).boxed();
    let (mut events, mut changes) = (select(watch(REQUEST), watch(REVIEW)), kernel.signals().subscribe(ANY_REQUEST));
    let mut open = BTreeMap::new();
    loop {
        let due: Vec<_> = tokio::select! {
            () = changes.changed() => open.keys().cloned().collect(),
            Some((kind, event)) = events.next() => match event.map_err(|error| cluster.watch_fault(&error))? {
                Event::Apply(object) | Event::InitApply(object) => {
                    let key = (kind, object.name_any());
                    open.insert(key.clone(), object);
                    vec![key]
                }
                Event::Delete(object) => {
                    open.remove(&(kind, object.name_any()));
                    Vec::new()
                }
                Event::Init | Event::InitDone => Vec::new(),
            },
        };
        for key in due {
            let Some(object) = open.remove(&key).filter(|object| !objects::is_finished(object)) else { continue };
            let status = objects::status_for(kernel, &cluster.config.name, public_url, key.0, &object).await?;
            open.extend(report(cluster, &api(key.0), object, status).await?.map(|object| (key, object)));
        }
    }
}

/// Returns the object as it is afterwards, unless it has gone or been replaced.
async fn report(
    cluster: &Cluster,
    api: &Api<DynamicObject>,
    object: DynamicObject,
    status: serde_json::Value,
) -> Result<Option<DynamicObject>, Fault> {
    if object.data["status"] == status {
        return Ok(Some(object));
    }
    let patch = Patch::Merge(json!({ "metadata": { "uid": object.uid() }, "status": status }));
    match cluster.call(api.patch_status(&object.name_any(), &PatchParams::default(), &patch)).await? {
        Ok(patched) => Ok(Some(patched)),
        Err(status) if matches!(status.code, 404 | 409 | 422) => Ok(None),
        Err(status) => Err(cluster.refusal("take an object's status", &status)),
    }
}
