//! `missing-subset`: each subset that a route names is defined for its caller. `empty-subset`: it selects a pod.

use crate::{
    Finding, Kind, Object, Rule,
    finding::named,
    inventory::Shelf,
    lookup::{Lookup, defining},
    object::{Body, Labels, Subset},
};

pub(super) fn check(lookup: Lookup, object: &Object, found: &mut Vec<Finding>) {
    let caller = &object.key.namespace;
    for to in object.destinations() {
        let Some((subset, place)) = &to.subset else { continue };
        let (host, rules) = (&to.host.full, lookup.rules(caller, &to.host.full));
        let finding = |rule, message, fix| Finding::new(rule, object, place, &format!("{host} {subset}"), message, fix);
        if let Some((rule, defined)) = defining(&rules, subset) {
            if selects_no_pod(lookup, caller, host, defined) {
                let message = format!("the subset {subset} of {host} selects no pod, so its traffic gets 503");
                let fix = "Start pods with the subset's labels first, then route to it.".to_owned();
                found.push(finding(Rule::EmptySubset, message, fix).involving([rule]));
            }
        } else if let Some((rule, _)) = lookup.selective(caller, host, subset) {
            let message = format!(
                "only {} defines the subset {subset} of {host}, and callers outside its workloadSelector get 503",
                rule.key
            );
            let fix = "Define the subset in a DestinationRule without a workloadSelector.".to_owned();
            found.push(finding(Rule::MissingSubset, message, fix).warning().involving([rule]));
        } else {
            let shelves = ["*", "~"].map(|audience| Shelf::Ruled { selector: "", audience });
            let for_host: Vec<_> = shelves.into_iter().flat_map(|shelf| lookup.view.on(shelf, host, 20)).collect();
            let elsewhere = defining(&for_host, subset).map(|(rule, _)| rule);
            let (message, fix) = explain(caller, host, subset, &rules, elsewhere);
            found.push(finding(Rule::MissingSubset, message, fix).involving(rules.iter().copied().chain(elsewhere)));
        }
    }
}

fn explain(caller: &str, host: &str, subset: &str, rules: &[&Object], elsewhere: Option<&Object>) -> (String, String) {
    let mut message = format!("{host} has no subset {subset}");
    let present: Vec<_> =
        rules.iter().flat_map(|it| it.destination_rule()).flat_map(|it| &it.subsets).take(20).collect();
    let names: Vec<_> = present.iter().map(|it| it.name.as_str()).collect();
    message += &match (rules, &names[..]) {
        ([], _) => format!(": no DestinationRule for it reaches {caller}"),
        (_, []) => format!(": {} defines none", named(rules)),
        _ => format!(": {} defines {}", named(rules), names.join(", ")),
    };
    if let Some(other) = elsewhere {
        let is_exported = other.destination_rule().is_some_and(|rule| rule.audience.includes(caller));
        message += &match (is_exported, rules) {
            (false, _) => format!("; {} has it, but is not exported to {caller}", other.key),
            (true, []) => format!("; {} has it, but Istio does not look in that namespace", other.key),
            (true, _) => format!("; {} has it, but does not count for {caller}", other.key),
        };
    }
    let home = rules.first().map_or_else(|| format!("a DestinationRule for {host}"), |rule| rule.key.to_string());
    (message, format!("First add the subset {subset} to {home}, then add the route to it."))
}

fn selects_no_pod(lookup: Lookup, caller: &str, host: &str, subset: &Subset) -> bool {
    if !lookup.view.knows(Kind::Pod) {
        return false;
    }
    let has = |labels: &Labels, wanted: &Labels| wanted.iter().all(|(key, value)| labels.get(key) == Some(value));
    // Istio takes these from the pod's node or network, where no pod shows them.
    let is_topological =
        subset.labels.keys().any(|key| key.starts_with("topology.") || key == "kubernetes.io/hostname");
    match &lookup.services(caller, host)[..] {
        [Object { key, body: Body::Service { selector, .. }, .. }] if !selector.is_empty() && !is_topological => {
            let is_selected = |pod: &&Object| matches!(&pod.body, Body::Pod { labels } if has(labels, selector) && has(labels, &subset.labels));
            !lookup.view.in_namespace(&key.namespace, Kind::Pod).iter().any(is_selected)
        }
        _ => false,
    }
}
