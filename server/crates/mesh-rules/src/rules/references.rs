//! What a VirtualService points to: `unknown-host`, `unknown-gateway`, `host-not-on-gateway` and `bad-delegate`.
//!
//! Something counts as absent only where the view has all of a cluster's objects of its kind.

use crate::{
    Finding, Key, Kind, Object, Rule,
    hosts::{self, MESH},
    lookup::Lookup,
    object::{Body, Mention, VirtualService},
};

pub(super) fn check(lookup: Lookup, object: &Object, found: &mut Vec<Finding>) {
    let Some(service) = object.virtual_service() else { return };
    if lookup.view.knows(Kind::Service) && lookup.view.knows(Kind::ServiceEntry) {
        let is_unknown = |host: &&Mention| lookup.services(&object.key.namespace, &host.full).is_empty();
        found.extend(service.destinations().map(|to| &to.host).filter(is_unknown).map(|host| {
            let message =
                format!("no Service or ServiceEntry that {} can see has the host {}", object.key.namespace, host.full);
            let fix = "Correct the name; or first add the Service or ServiceEntry, then the route to it.".to_owned();
            Finding::new(Rule::UnknownHost, object, &host.place, &host.full, message, fix)
        }));
    }
    let gateways = service.gateways.iter().chain(&service.matched_gateways).filter(|it| it.full != MESH);
    found.extend(gateways.filter_map(|named| gateway(lookup, object, service, named)));

    for (key, place) in service.routes.iter().flat_map(|route| &route.delegate) {
        let delegate = lookup.view.get(key);
        let why = match delegate.and_then(Object::virtual_service) {
            None if lookup.view.knows(Kind::VirtualService) => "does not exist",
            Some(it) if !it.hosts.is_empty() => "has hosts",
            Some(it) if !it.gateways.is_empty() => "has gateways",
            Some(it) if it.routes.iter().any(|route| route.protocol != "http") => "has routes other than HTTP",
            Some(it) if it.routes.iter().any(|route| route.delegate.is_some()) => "delegates in its turn",
            Some(it) if !it.audience.includes(&object.key.namespace) => "is not exported to this namespace",
            _ => continue,
        };
        let fix =
            "First add a VirtualService with HTTP routes and no hosts or gateways, then delegate to it.".to_owned();
        let message = format!("the delegate, {key}, {why}");
        found.push(Finding::new(Rule::BadDelegate, object, place, &key.to_string(), message, fix).involving(delegate));
    }
}

fn gateway(lookup: Lookup, object: &Object, service: &VirtualService, named: &Mention) -> Option<Finding> {
    let (namespace, name) = named.full.split_once('/')?;
    let key = Key { namespace: namespace.to_owned(), kind: Kind::Gateway, name: name.to_owned() };
    let finding = |rule, message, fix| Finding::new(rule, object, &named.place, &named.full, message, fix);
    let Some(found @ Object { body: Body::Gateway { hosts: offered }, .. }) = lookup.view.get(&key) else {
        let fix = "Correct the name, as NAMESPACE/NAME for another namespace's; or first add the Gateway.".to_owned();
        return lookup
            .view
            .knows(Kind::Gateway)
            .then(|| finding(Rule::UnknownGateway, format!("{key} does not exist"), fix));
    };
    let is_served = |host: &&Mention| {
        offered.iter().any(|entry| {
            let (open_to, pattern) = entry.split_once('/').unwrap_or(("*", entry));
            hosts::Audience::new([open_to], namespace).includes(&object.key.namespace)
                && hosts::overlap(pattern, &host.full)
        })
    };
    // A host that only the sidecars use need not be on the gateway, so one is enough.
    let first = service.hosts.first().filter(|_| !service.hosts.iter().any(|host| is_served(&host)))?;
    let message = format!("{key} serves none of its hosts, such as {}, to {}", first.full, object.key.namespace);
    let fix = "First add the host to one of the Gateway's servers, then bind the routes to it.".to_owned();
    Some(finding(Rule::HostNotOnGateway, message, fix).involving([found]))
}
