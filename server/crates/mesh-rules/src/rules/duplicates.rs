//! `duplicate-host`: a host has one VirtualService on each gateway, and one DestinationRule.

use crate::{
    Finding, Object, Rule,
    finding::named,
    hosts::MESH,
    inventory::{Shelf, selector_of},
    lookup::Lookup,
    object::Mention,
};

/// Each of many rivals gets a finding of its own, so one need not name them all.
const MOST_RIVALS: usize = 8;

pub(super) fn check(Lookup { view, .. }: Lookup, object: &Object, found: &mut Vec<Finding>) {
    let mut report = |host: &Mention, mut rivals: Vec<&Object>, is_error: bool, how: &str| {
        rivals.retain(|it| it.key != object.key);
        rivals.sort_by_key(|it| &it.key);
        rivals.dedup_by_key(|it| &it.key);
        if rivals.is_empty() {
            return false;
        }
        let message = format!("{} {how} {}", host.full, named(&rivals));
        let fix = format!(
            "Keep one {} for it: first move what is needed into that one, then delete the other.",
            object.key.kind
        );
        let finding =
            Finding::new(Rule::DuplicateHost, object, &host.place, &host.full, message, fix).involving(rivals);
        found.push(if is_error { finding } else { finding.warning() });
        true
    };

    if let Some(rule) = object.destination_rule() {
        let selector = &selector_of(rule);
        let shelves = rule.audience.shelves_that_meet().into_iter().map(|audience| Shelf::Ruled { selector, audience });
        let rivals = shelves.flat_map(|shelf| view.on(shelf, &rule.host.full, MOST_RIVALS));
        report(&rule.host, rivals.collect(), true, "is also configured by");
    }
    let Some(service) = object.virtual_service() else { return };
    let audiences = service.audience.shelves_that_meet();
    for host in &service.hosts {
        let (mut on_mesh, mut on_gateways, mut overlapping) = (Vec::new(), Vec::new(), Vec::new());
        let wildcards = view.wildcards_over(&host.full);
        for gateway in service.gateway_names() {
            for shelf in audiences.iter().map(|audience| Shelf::Routed { gateway, audience }) {
                if gateway == MESH { &mut on_mesh } else { &mut on_gateways }.extend(view.on(
                    shelf,
                    &host.full,
                    MOST_RIVALS,
                ));
                overlapping.extend(wildcards.iter().flat_map(|it| view.on(shelf, it, MOST_RIVALS)));
                if host.full.starts_with('*') {
                    let own_hosts = service.hosts.len();
                    overlapping.extend(view.under(shelf, &host.full, own_hosts + MOST_RIVALS));
                }
            }
        }
        let _ = report(host, on_mesh, true, "is also routed by")
            || report(host, on_gateways, false, "shares a gateway, where routes merge in no fixed order, with")
            || report(host, overlapping, false, "overlaps, by a wildcard, a host of");
    }
}
