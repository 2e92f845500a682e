//! `subset-in-use`: a destination that resolved before a change resolves to the same pods after it.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Finding, Inventory, Key, Object, Rule,
    finding::named,
    inventory::Shelf,
    lookup::{Lookup, defining},
    object::{Subset, VirtualService},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Harm {
    Lost,
    Relabelled,
}

pub(super) fn check<'a>(
    before: Lookup<'a>,
    after: Lookup<'a>,
    judged: &Inventory,
    may_change_labels: bool,
    found: &mut Vec<Finding>,
) {
    let rule_of = |lookup: Lookup<'a>, key: &Key| lookup.view.get(key).and_then(Object::destination_rule);
    let (mut changed, mut users) = (BTreeSet::new(), BTreeMap::new());
    for (key, _) in judged.entries() {
        let (old, new) = (rule_of(before, key), rule_of(after, key));
        if old.zip(new).is_some_and(|(old, new)| old.is_like(new)) {
            continue;
        }
        for rule in old.into_iter().chain(new) {
            changed.insert(key);
            let using = after.view.under(Shelf::SubsetUsers, &rule.host.full, usize::MAX);
            users.extend(using.into_iter().map(|user| (&user.key, user)));
        }
    }

    let mut harmed: BTreeMap<(&Key, &str, &str, Harm), BTreeMap<&Key, &Object>> = BTreeMap::new();
    for (key, user) in users {
        let Some(earlier) = before.view.get(key).and_then(Object::virtual_service) else { continue };
        for &(host, subset) in user
            .virtual_service()
            .map(VirtualService::subsets_used)
            .unwrap_or_default()
            .intersection(&earlier.subsets_used())
        {
            let caller = &key.namespace;
            let selectors: BTreeSet<_> = [before, after].iter().flat_map(|it| it.selectors(caller, host)).collect();
            for selector in selectors.into_iter().map(Some).chain([None]) {
                let [old_rules, rules] = [before, after].map(|it| it.rules_for(caller, selector, host));
                let Some((old_rule, old)) = defining(&old_rules, subset) else { continue };
                let harm = match defining(&rules, subset) {
                    Some((_, new)) if new.labels == old.labels || may_change_labels => continue,
                    Some(_) => Harm::Relabelled,
                    None => Harm::Lost,
                };
                if let Some(culprit) = [old_rule].into_iter().chain(rules).find(|it| changed.contains(&it.key)) {
                    harmed.entry((&culprit.key, host, subset, harm)).or_default().insert(key, user);
                }
            }
        }
    }

    for ((key, host, subset, harm), users) in harmed {
        let users: Vec<_> = users.into_values().collect();
        found.extend(report(before.view.get(key), after.view.get(key), host, subset, harm, &users));
    }
}

fn report(
    old: Option<&Object>,
    new: Option<&Object>,
    host: &str,
    subset: &str,
    harm: Harm,
    users: &[&Object],
) -> Option<Finding> {
    fn subset_in<'a>(object: Option<&'a Object>, name: &str) -> Option<&'a Subset> {
        object?.destination_rule()?.subset(name)
    }
    let (object, names) = (new.or(old)?, named(users));
    let (deed, fix) = match (harm, subset_in(old, subset), subset_in(new, subset)) {
        (Harm::Relabelled, ..) => (
            "changes the labels of",
            format!(
                "First add a subset with the new labels under a new name, then move the routes to it, then remove {subset}."
            ),
        ),
        (Harm::Lost, None, _) => {
            ("hides", format!("Define {subset} here too; or first remove the routes to it, then make this change."))
        }
        (Harm::Lost, Some(_), None) => {
            ("removes", format!("First remove the routes to {subset}, then remove the subset."))
        }
        (Harm::Lost, Some(_), Some(_)) => (
            "takes away",
            format!("First remove the routes to {subset}, then change the host, exportTo or workloadSelector."),
        ),
    };
    let verb = if users.len() == 1 { "routes" } else { "route" };
    let message = format!("this change {deed} the subset {subset} of {host}, which {names} still {verb} to");
    let place = subset_in(Some(object), subset).map_or(&object.destination_rule()?.host.place, |it| &it.place);
    let finding = Finding::new(Rule::SubsetInUse, object, place, &format!("{host} {subset}"), message, fix);
    Some(finding.involving(users.iter().copied().take(50)))
}
