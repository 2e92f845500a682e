//! Runs every built-in rule.

mod duplicates;
mod in_use;
mod own_hosts;
mod references;
mod subsets;
mod unreachable;

use std::collections::BTreeSet;

use crate::{Finding, Inventory, Object, Policy, View, lookup::Lookup};

/// Judges the objects of `judged`, a layer of `after`. [`Policy::settle`] has yet to weigh the findings.
///
/// With `before`, subsets in use must have stayed; `may_change_labels` lets through a change of their labels alone.
pub fn check(
    policy: &Policy,
    judged: &Inventory,
    after: &View,
    before: Option<&View>,
    may_change_labels: bool,
) -> Vec<Finding> {
    let (lookup, mut found) = (Lookup { view: after, policy }, Vec::new());
    for object in judged.objects().filter(|it| it.key.kind.is_judged()) {
        let flaws = object.flaws.iter();
        found.extend(flaws.map(|it| Finding {
            leaves: it.leaves.clone(),
            ..Finding::new(it.rule, object, &it.place, &it.subject, it.message.clone(), it.fix.clone())
        }));
        for rule in [own_hosts::check, subsets::check, duplicates::check, references::check, unreachable::check] {
            rule(lookup, object, &mut found);
        }
    }
    if let Some(view) = before {
        in_use::check(Lookup { view, policy }, lookup, judged, may_change_labels, &mut found);
    }
    found
}

/// The namespaces whose objects could have caused, or could mend, findings about `object`.
pub fn namespaces_around(policy: &Policy, view: &View, object: &Object, findings: &[Finding]) -> BTreeSet<String> {
    let (lookup, own) = (Lookup { view, policy }, &object.key.namespace);
    let gateways = object.virtual_service().into_iter().flat_map(|it| it.gateways.iter().chain(&it.matched_gateways));
    let delegates = object.virtual_service().into_iter().flat_map(|it| &it.routes).flat_map(|it| &it.delegate);
    (object.hosts().flat_map(|host| lookup.homes(own, &host.full)))
        .chain(gateways.filter_map(|it| Some(it.full.split_once('/')?.0.to_owned())))
        .chain(delegates.map(|(key, _)| key.namespace.clone()))
        .chain(findings.iter().flat_map(|it| &it.related).map(|it| it.namespace.clone()))
        .chain([own.clone(), policy.root_namespace.clone()])
        .collect()
}
