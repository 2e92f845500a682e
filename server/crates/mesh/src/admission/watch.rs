//! Keeps the inventory in step with the cluster.

use std::{
    collections::BTreeMap,
    pin::pin,
    sync::{Arc, PoisonError},
};

use futures_util::{StreamExt, future::join_all};
use kube::runtime::{
    WatchStreamExt,
    watcher::{self, Event},
};
use lockhouse_mesh_rules::{Key, Kind, Object};

use super::{Guard, locked};
use crate::cluster::{cause_of, is_closed, object_of};

/// Not pods: they are many and restless, and a subset is rightly added before its pods.
pub(super) const KINDS: [Kind; 5] =
    [Kind::VirtualService, Kind::DestinationRule, Kind::Gateway, Kind::ServiceEntry, Kind::Service];

impl Guard {
    /// Never returns.
    pub async fn watch(&self) {
        let announce = async {
            self.until_ready().await;
            if !self.rulebook.policy.rego.is_empty() {
                let mut slot = self.custom.lock().await;
                *slot = self.up_to_date(slot.take()).await.ok();
            }
            tracing::info!(objects = self.inventory().objects().count(), "synced");
        };
        tokio::join!(announce, join_all(KINDS.map(|kind| self.watch_kind(kind))));
    }

    async fn watch_kind(&self, kind: Kind) {
        let mut events =
            pin!(watcher::watcher(self.cluster.api(kind, None), watcher::Config::default()).default_backoff());
        let (mut listed, policy) = (BTreeMap::new(), &self.rulebook.policy);
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(sent)) => {
                    let object = object_of(kind, &sent, policy);
                    listed.insert(object.key.clone(), Some(object));
                }
                Ok(Event::InitDone) => {
                    for known in self.inventory().objects().filter(|it| it.key.kind == kind) {
                        listed.entry(known.key.clone()).or_default();
                    }
                    self.take(kind, std::mem::take(&mut listed));
                    self.synced.send_if_modified(|kinds| kinds.insert(kind));
                }
                Ok(Event::Apply(sent)) => {
                    let object = object_of(kind, &sent, policy);
                    self.take(kind, [(object.key.clone(), Some(object))]);
                }
                Ok(Event::Delete(sent)) => self.take(kind, [(object_of(kind, &sent, policy).key.clone(), None)]),
                Err(watcher::Error::InitialListFailed(error)) if is_closed(&error) && !kind.is_judged() => {
                    if self.synced.send_if_modified(|kinds| kinds.insert(kind)) {
                        tracing::warn!(%kind, cause = cause_of(&error), "cannot list a kind; the rules that need it are off");
                    }
                }
                Err(
                    watcher::Error::InitialListFailed(error)
                    | watcher::Error::WatchStartFailed(error)
                    | watcher::Error::WatchFailed(error),
                ) => tracing::warn!(%kind, cause = cause_of(&error), "cannot watch a kind; trying again"),
                Err(cause) => tracing::info!(%kind, %cause, "a watch ended; starting it again"),
            }
        }
    }

    fn take(&self, kind: Kind, changes: impl IntoIterator<Item = (Key, Option<Arc<Object>>)>) {
        let mut inventory = self.inventory.write().unwrap_or_else(PoisonError::into_inner);
        inventory.complete.insert(kind);
        for (key, object) in changes {
            self.forget(&key, object.as_ref());
            match object {
                Some(object) => drop(inventory.put(object)),
                None => inventory.remove(&key),
            }
            if !self.rulebook.policy.rego.is_empty() {
                locked(&self.untold).insert(key);
            }
        }
    }
}
