//! `host-namespace`: an object configures only its own namespace's hosts, and writes every host in full.

use crate::{Finding, Object, Rule, hosts, lookup::Lookup, object::Mention};

pub(super) fn check(lookup: Lookup, object: &Object, found: &mut Vec<Finding>) {
    let (own, domain) = (&object.key.namespace, &lookup.policy.cluster_domain);
    let claims = object.claims().iter().map(|host| (host, true));
    for (host, is_claim) in claims.chain(object.destinations().map(|to| (&to.host, false))) {
        let (written, home) = (&host.written, hosts::service_of(&host.written, domain).map(|(_, it)| it));
        let is_lent = || lookup.policy.lends_host(own, written);
        let (message, fix) = match home {
            _ if hosts::is_short(written) => {
                (format!("{written} is a short name, which stands for {}", host.full), format!("Write {}.", host.full))
            }
            Some(home) if home == own || !is_claim => continue,
            _ if is_lent() => continue,
            Some(home) => (
                format!("{written} belongs to the namespace {home}, not to {own}"),
                format!("Configure it in {home}, or name a host that ends in .{own}.svc.{domain}."),
            ),
            None => match completed(lookup, own, host) {
                Some(full) => (
                    format!("{written} is a partial name, which Istio does not complete to {full}"),
                    format!("Write {full}."),
                ),
                None if !is_claim => continue,
                None => (
                    format!("{written} is not a host of the namespace {own}"),
                    format!(
                        "Name a host that ends in .{own}.svc.{domain}, or ask the mesh's owners to allow this one for {own}."
                    ),
                ),
            },
        };
        let subject = format!("{is_claim} {written}");
        found.push(Finding::new(Rule::HostNamespace, object, &host.place, &subject, message, fix));
    }
}

/// `reviews.prod` looks like `example.com`, so it counts as partial only if there is such a namespace.
fn completed(lookup: Lookup, own: &str, host: &Mention) -> Option<String> {
    let (written, domain) = (&host.written, &lookup.policy.cluster_domain);
    let (full, is_certain) = match written.split('.').collect::<Vec<_>>()[..] {
        [name, namespace, "svc"] => (format!("{name}.{namespace}.svc.{domain}"), true),
        [_, namespace] => (format!("{written}.svc.{domain}"), namespace == own),
        _ => return None,
    };
    let namespace = hosts::service_of(&full, domain)?.1;
    let is_external = !lookup.services(own, written).is_empty();
    let is_partial = !is_external && (is_certain || lookup.view.has_namespace(namespace));
    is_partial.then_some(full)
}
