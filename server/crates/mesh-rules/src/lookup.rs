//! Which DestinationRules a caller gets for a host, in Istio's order.

use crate::{
    Object, Policy, View, hosts,
    inventory::Shelf,
    object::{Body, DestinationRule, Labels, Subset},
};

#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
    pub view: &'a View<'a>,
    pub policy: &'a Policy,
}

/// The first of merged rules that has the subset.
pub(crate) fn defining<'a>(rules: &[&'a Object], subset: &str) -> Option<(&'a Object, &'a Subset)> {
    rules.iter().find_map(|it| Some((*it, it.destination_rule()?.subset(subset)?)))
}

impl<'a> Lookup<'a> {
    /// What `find` gives for the host, or else for the narrowest wildcard over it.
    fn most_specific(self, host: &str, find: impl Fn(&str) -> Vec<&'a Object>) -> Vec<&'a Object> {
        match find(host) {
            exact if !exact.is_empty() => exact,
            _ => self.view.wildcards_over(host).iter().map(|it| find(it)).find(|it| !it.is_empty()).unwrap_or_default(),
        }
    }

    fn rules_in(self, namespace: &str, host: &str, counts: impl Fn(&DestinationRule) -> bool) -> Vec<&'a Object> {
        let mut rules = self.most_specific(host, |pattern| {
            let mut found = self.view.on(Shelf::RuledIn { namespace }, pattern, usize::MAX);
            found.retain(|it| it.destination_rule().is_some_and(&counts));
            found
        });
        rules.sort_by_key(|it| {
            let created = it.destination_rule().and_then(|rule| rule.created.as_ref());
            (created.is_none(), created, &it.key.name)
        });
        rules
    }

    /// The Services and ServiceEntries behind a host, as a caller sees them.
    pub fn services(self, caller: &str, host: &str) -> Vec<&'a Object> {
        self.most_specific(host, |pattern| {
            let mut found = self.view.on(Shelf::Served, pattern, usize::MAX);
            found.retain(|it| !matches!(&it.body, Body::ServiceEntry { audience, .. } if !audience.includes(caller)));
            found
        })
    }

    /// The namespaces that the service may belong to. Several can have a ServiceEntry for one host.
    pub fn homes(self, caller: &str, host: &str) -> Vec<String> {
        match hosts::service_of(host, &self.policy.cluster_domain) {
            Some((_, namespace)) => vec![namespace.to_owned()],
            None => {
                let homes: Vec<_> = self.services(caller, host).iter().map(|it| it.key.namespace.clone()).collect();
                if homes.iter().any(|it| it == caller) { vec![caller.to_owned()] } else { homes }
            }
        }
    }

    /// For every workload of the namespace `caller`, oldest first.
    pub fn rules(self, caller: &str, host: &str) -> Vec<&'a Object> {
        let (root, reaches) = (&self.policy.root_namespace, |rule: &DestinationRule| {
            rule.selector.is_none() && rule.audience.includes(caller)
        });
        // The root namespace's rules for the whole mesh come last for its own gateways too.
        let own = self.rules_in(caller, host, |rule| reaches(rule) && (caller != root || rule.audience.is_just(root)));
        if !own.is_empty() {
            return own;
        }
        let homes = self.homes(caller, host);
        homes
            .iter()
            .chain([root])
            .map(|it| self.rules_in(it, host, reaches))
            .find(|it| !it.is_empty())
            .unwrap_or_default()
    }

    /// Those that set some of the caller's workloads apart for this host.
    pub fn selectors(self, caller: &str, host: &str) -> Vec<&'a Labels> {
        let rules = self.rules_in(caller, host, |rule| rule.selector.is_some());
        rules.into_iter().filter_map(|it| it.destination_rule()?.selector.as_ref()).collect()
    }

    /// For the workloads that a selector picks. Their own rules take the place of the general ones.
    pub fn rules_for(self, caller: &str, selector: Option<&Labels>, host: &str) -> Vec<&'a Object> {
        let own = selector.map(|_| self.rules_in(caller, host, |rule| rule.selector.as_ref() == selector));
        own.filter(|it| !it.is_empty()).unwrap_or_else(|| self.rules(caller, host))
    }

    /// A rule that gives the subset to only some of the caller's workloads.
    pub fn selective(self, caller: &str, host: &str, subset: &str) -> Option<(&'a Object, &'a Subset)> {
        defining(&self.rules_in(caller, host, |rule| rule.selector.is_some() && rule.subset(subset).is_some()), subset)
    }
}
