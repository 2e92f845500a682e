//! Asks the API server for what the watch may not have brought yet. The answers serve one request, and are not kept.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::{join_all, try_join_all};
use k8s_openapi::api::core::v1::Namespace;
use kube::Api;
use lockhouse_mesh_rules::{Finding, Inventory, Key, Kind, Object, Rule, View, namespaces_around};
use tokio::time::timeout;

use super::{Guard, locked, review::Change};
use crate::cluster::cause_of;

const TIME_LIMIT: Duration = Duration::from_secs(3);
/// A write that a later step refused is never reported.
const REMEMBERED_FOR: Duration = Duration::from_secs(60);
const MOST_REMEMBERED: usize = 2_000;
const MOST_ASKED: usize = 32;

pub(super) struct Allowed {
    at: Instant,
    old: Option<Arc<Object>>,
    new: Option<Arc<Object>>,
}

fn are_alike(one: Option<&Arc<Object>>, other: Option<&Arc<Object>>) -> bool {
    one.zip(other).map_or(one.is_none() && other.is_none(), |(one, other)| one.reads_like(other))
}

impl Guard {
    pub(super) fn remember(&self, Change { key, old, new, .. }: &Change) {
        let mut allowed = locked(&self.allowed);
        allowed.retain(|_, it| it.at.elapsed() < REMEMBERED_FOR);
        if allowed.len() < MOST_REMEMBERED && !are_alike(old.as_ref(), new.as_ref()) {
            allowed.insert(key.clone(), Allowed { at: Instant::now(), old: old.clone(), new: new.clone() });
        }
    }

    /// The inventory now has this version.
    pub(super) fn forget(&self, key: &Key, seen: Option<&Arc<Object>>) {
        let mut allowed = locked(&self.allowed);
        if allowed.get(key).is_some_and(|it| are_alike(it.new.as_ref(), seen)) {
            allowed.remove(key);
        }
    }

    /// What became of the allowed writes that share a host with this one.
    pub(super) async fn recent_writes(&self, change: &Change) -> Inventory {
        let is_related = |(key, it): &(&Key, &Allowed)| {
            let shares_a_host = |theirs: &Arc<Object>| change.versions().any(|own| own.shares_a_host_with(theirs));
            **key != change.key && it.at.elapsed() < REMEMBERED_FOR && it.old.iter().chain(&it.new).any(shares_a_host)
        };
        let keys: Vec<Key> =
            locked(&self.allowed).iter().filter(is_related).take(MOST_ASKED).map(|(key, _)| key.clone()).collect();
        let answers =
            join_all(keys.iter().map(|key| timeout(TIME_LIMIT, self.cluster.get(key, &self.rulebook.policy)))).await;
        let mut fresh = Inventory::default();
        for (key, answer) in keys.iter().zip(answers) {
            if let Ok(Ok(object)) = answer {
                fresh.set(key, object);
            }
        }
        fresh
    }

    /// Adds what the namespaces around the change hold now. `None` if it is a part of deleting its whole namespace.
    pub(super) async fn surroundings(
        &self,
        change: &Change,
        findings: &[Finding],
        mut fresh: Inventory,
    ) -> Result<Option<Inventory>, String> {
        let policy = &self.rulebook.policy;
        let is_of_the_five = |it: &Finding| it.rule.parse::<Rule>().is_ok_and(|rule| rule < Rule::InvalidObject);
        let needs_all_kinds = findings.iter().any(|it| it.is_error() && !is_of_the_five(it));
        let wanted: Vec<(String, Kind)> = {
            let inventory = self.inventory();
            let view = View(vec![&inventory, &fresh]);
            let mut namespaces: Vec<_> =
                change.versions().flat_map(|it| namespaces_around(policy, &view, it, findings)).collect();
            namespaces.sort_by_key(|it| (*it != change.key.namespace, it.clone()));
            namespaces.dedup();
            let kinds =
                inventory.complete.iter().filter(|it| it.is_judged() || **it == Kind::ServiceEntry || needs_all_kinds);
            let names = namespaces.iter().filter(|it| is_a_name(it)).take(MOST_ASKED);
            names.flat_map(|name| kinds.clone().map(move |kind| (name.clone(), *kind))).collect()
        };
        let asking = async {
            if change.new.is_none() && self.is_ending(&change.key.namespace).await {
                return Ok(None);
            }
            try_join_all(wanted.iter().map(|(namespace, kind)| self.cluster.list(*kind, Some(namespace), policy)))
                .await
                .map(Some)
        };
        let lists = timeout(TIME_LIMIT, asking).await.map_err(|_| "the API server is slow to answer")?;
        let Some(lists) = lists.map_err(|error| cause_of(&error))? else { return Ok(None) };
        let inventory = self.inventory();
        for ((namespace, kind), objects) in wanted.iter().zip(lists) {
            inventory.in_namespace(namespace, *kind).for_each(|known| fresh.set(&known.key, None));
            objects.into_iter().for_each(|object| drop(fresh.put(object)));
        }
        Ok(Some(fresh))
    }

    async fn is_ending(&self, namespace: &str) -> bool {
        let found = Api::<Namespace>::all(self.cluster.0.clone()).get(namespace).await;
        found.is_ok_and(|it| it.metadata.deletion_timestamp.is_some())
    }
}

/// Some of them come out of hosts that anyone can write, and each becomes a part of an address.
fn is_a_name(namespace: &str) -> bool {
    (1..=63).contains(&namespace.len())
        && namespace.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
}
