//! Each host's routes and subsets, ready to be drawn.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Inventory, Object, Policy, View,
    inventory::Shelf,
    lookup::{Lookup, defining},
    object::{self, Labels},
};

/// What the objects of one namespace say about one host.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub host: String,
    /// Each as `KIND NAMESPACE/NAME`.
    pub objects: Vec<String>,
    pub routes: Vec<Route>,
    pub subsets: Vec<Subset>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Route {
    /// Its name.
    pub virtual_service: String,
    pub gateways: Vec<String>,
    /// The route's name, or its field.
    pub name: String,
    /// Empty if it takes everything.
    pub condition: String,
    pub targets: Vec<Target>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub host: String,
    pub subset: Option<String>,
    /// Of the route's traffic. `None` for a mirror.
    pub percent: Option<u32>,
    pub is_missing: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subset {
    /// Its name.
    pub destination_rule: String,
    pub name: String,
    pub labels: String,
    /// By a route of any namespace.
    pub is_used: bool,
}

fn listed(labels: &Labels, between: &str) -> String {
    labels.iter().map(|(key, value)| format!("{key}{between}{value}")).collect::<Vec<_>>().join(", ")
}

/// By namespace.
pub fn hosts<'a>(policy: &Policy, inventory: &'a Inventory) -> BTreeMap<&'a str, Vec<Host>> {
    let view = View(vec![inventory]);
    let (lookup, mut all) = (Lookup { view: &view, policy }, BTreeMap::<_, BTreeMap<&str, Host>>::new());
    for object in inventory.objects() {
        for claim in object.claims() {
            let hosts = all.entry(object.key.namespace.as_str()).or_default();
            let host = hosts.entry(&claim.full).or_insert_with(|| Host { host: claim.full.clone(), ..Host::default() });
            host.objects.push(object.key.to_string());
            host.routes.extend(routes(lookup, object));
            host.subsets.extend(subsets(lookup, object));
        }
    }
    all.into_iter().map(|(namespace, hosts)| (namespace, hosts.into_values().collect())).collect()
}

/// A delegate's routes stand in the place of the route that names it.
fn routes(lookup: Lookup, object: &Object) -> Vec<Route> {
    let Some(service) = object.virtual_service() else { return Vec::new() };
    let condition =
        |route: &object::Route| route.matches.iter().map(|it| listed(it, " ")).collect::<Vec<_>>().join(" or ");
    let drawn = |owner: &Object, route: &object::Route, condition: String| Route {
        virtual_service: object.key.name.clone(),
        gateways: service.gateway_names().into_iter().map(str::to_owned).collect(),
        name: if route.name.is_empty() { route.place.field.trim_start_matches("spec.") } else { &route.name }
            .to_owned(),
        condition,
        targets: targets(lookup, &owner.key.namespace, route),
    };
    let expanded = service.routes.iter().flat_map(|route| {
        let delegate = route.delegate.as_ref().and_then(|(key, _)| lookup.view.get(key));
        let Some((owner, delegate)) = delegate.zip(delegate.and_then(Object::virtual_service)) else {
            return vec![drawn(object, route, condition(route))];
        };
        let inner = delegate.routes.iter().map(|inner| {
            let both: Vec<_> = [condition(route), condition(inner)].into_iter().filter(|it| !it.is_empty()).collect();
            let drawn = drawn(owner, inner, both.join("; "));
            Route { name: format!("{}/{} {}", owner.key.namespace, owner.key.name, drawn.name), ..drawn }
        });
        inner.collect()
    });
    expanded.collect()
}

fn targets(lookup: Lookup, caller: &str, route: &object::Route) -> Vec<Target> {
    let weights = || route.destinations.iter().filter(|to| !to.is_mirror).map(|to| u64::from(to.weight.unwrap_or(0)));
    let (total, is_alone) = (weights().sum::<u64>().max(1), weights().count() == 1);
    let target = |to: &object::Destination| {
        let (host, subset) = (to.host.full.clone(), to.subset.as_ref().map(|(name, _)| name.clone()));
        let share = (u64::from(to.weight.unwrap_or(0)) * 100 + total / 2) / total;
        let is_missing = subset.as_ref().is_some_and(|it| {
            defining(&lookup.rules(caller, &host), it).or_else(|| lookup.selective(caller, &host, it)).is_none()
        });
        Target {
            host,
            subset,
            percent: (!to.is_mirror).then_some(if is_alone { 100 } else { share as u32 }),
            is_missing,
        }
    };
    route.destinations.iter().map(target).collect()
}

fn subsets(lookup: Lookup, object: &Object) -> Vec<Subset> {
    let Some(rule) = object.destination_rule().filter(|it| !it.subsets.is_empty()) else { return Vec::new() };
    let users = lookup.view.under(Shelf::SubsetUsers, &rule.host.full, usize::MAX);
    let is_used = |name: &str| {
        users.iter().flat_map(|it| it.destinations()).any(|to| {
            crate::hosts::covers(&rule.host.full, &to.host.full) && to.subset.as_ref().is_some_and(|(it, _)| it == name)
        })
    };
    let subset = |it: &object::Subset| Subset {
        destination_rule: object.key.name.clone(),
        name: it.name.clone(),
        labels: listed(&it.labels, "="),
        is_used: is_used(&it.name),
    };
    rule.subsets.iter().map(subset).collect()
}
