//! What the rules need to know of an object.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use lockhouse_domain::word_enum;

use crate::{
    Rule, Source,
    hosts::{self, Audience},
    source::Spot,
};

word_enum! {
    pub enum Kind {
        VirtualService = "VirtualService",
        DestinationRule = "DestinationRule",
        Gateway = "Gateway",
        ServiceEntry = "ServiceEntry",
        Service = "Service",
        Pod = "Pod",
    }
}

impl Kind {
    pub const ISTIO_GROUP: &str = "networking.istio.io";

    pub fn is_istio(self) -> bool {
        !matches!(self, Self::Service | Self::Pod)
    }

    /// The others are only looked up.
    pub fn is_judged(self) -> bool {
        matches!(self, Self::VirtualService | Self::DestinationRule)
    }

    /// All of Istio's versions of a kind are one object, which teams' rules see as this one.
    pub fn api_version(self) -> &'static str {
        if self.is_istio() { "networking.istio.io/v1" } else { "v1" }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: String,
    pub kind: Kind,
    pub name: String,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

pub(crate) type Labels = BTreeMap<String, String>;

#[derive(Debug)]
pub struct Object {
    pub key: Key,
    /// The whole object, kept only when the policy has rules in Rego.
    pub json: Option<String>,
    pub(crate) source: Option<Arc<Source>>,
    pub(crate) spot: Spot,
    /// Neither the file nor a flag named its namespace.
    pub(crate) is_namespace_assumed: bool,
    pub(crate) body: Body,
    /// What is wrong with it, whatever else exists.
    pub(crate) flaws: Vec<Flaw>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Body {
    VirtualService(VirtualService),
    DestinationRule(DestinationRule),
    /// Each as `NAMESPACE/HOST` or `HOST`.
    Gateway {
        hosts: Vec<String>,
    },
    ServiceEntry {
        hosts: Vec<String>,
        audience: Audience,
    },
    Service {
        host: String,
        selector: Labels,
    },
    Pod {
        labels: Labels,
    },
}

/// Where in an object something is written.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Place {
    /// Such as `spec.http[0].route[1].destination.subset`.
    pub field: String,
    pub spot: Spot,
}

#[derive(Debug)]
pub(crate) struct Flaw {
    pub rule: Rule,
    pub place: Place,
    pub subject: String,
    pub message: String,
    pub fix: String,
    /// See `Finding::leaves`.
    pub leaves: BTreeSet<String>,
}

/// A name as the object has it, and as Istio takes it.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Mention {
    pub written: String,
    pub full: String,
    pub place: Place,
    pub is_anchored: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct VirtualService {
    /// Empty for a delegate.
    pub hosts: Vec<Mention>,
    pub gateways: Vec<Mention>,
    /// Those that single routes name.
    pub matched_gateways: Vec<Mention>,
    pub audience: Audience,
    pub routes: Vec<Route>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Route {
    pub protocol: &'static str,
    pub name: String,
    pub place: Place,
    /// Alternatives, each with its conditions by path. With none, it takes everything.
    pub matches: Vec<Labels>,
    pub destinations: Vec<Destination>,
    pub delegate: Option<(Key, Place)>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Destination {
    pub host: Mention,
    pub subset: Option<(String, Place)>,
    pub weight: Option<u32>,
    pub is_mirror: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct DestinationRule {
    pub host: Mention,
    pub audience: Audience,
    pub selector: Option<Labels>,
    pub subsets: Vec<Subset>,
    /// Of two rules for one host, the older one's subset counts.
    pub created: Option<String>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Subset {
    pub name: String,
    pub labels: Labels,
    pub place: Place,
}

impl VirtualService {
    pub fn destinations(&self) -> impl Iterator<Item = &Destination> {
        self.routes.iter().flat_map(|route| &route.destinations)
    }

    pub fn gateway_names(&self) -> Vec<&str> {
        match &self.gateways[..] {
            [] => vec![hosts::MESH],
            named => named.iter().map(|it| it.full.as_str()).collect(),
        }
    }

    /// Each with its host first.
    pub fn subsets_used(&self) -> BTreeSet<(&str, &str)> {
        self.destinations().filter_map(|to| Some((&*to.host.full, &*to.subset.as_ref()?.0))).collect()
    }
}

impl DestinationRule {
    pub fn subset(&self, name: &str) -> Option<&Subset> {
        self.subsets.iter().find(|it| it.name == name)
    }

    /// Whether both act alike, however they are written.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.host.full, &self.audience, &self.selector) == (&other.host.full, &other.audience, &other.selector)
            && self
                .subsets
                .iter()
                .map(|it| (&it.name, &it.labels))
                .eq(other.subsets.iter().map(|it| (&it.name, &it.labels)))
    }
}

impl Object {
    pub(crate) fn virtual_service(&self) -> Option<&VirtualService> {
        if let Body::VirtualService(it) = &self.body { Some(it) } else { None }
    }

    pub(crate) fn destination_rule(&self) -> Option<&DestinationRule> {
        if let Body::DestinationRule(it) = &self.body { Some(it) } else { None }
    }

    /// The hosts that it configures.
    pub(crate) fn claims(&self) -> &[Mention] {
        match &self.body {
            Body::VirtualService(it) => &it.hosts,
            Body::DestinationRule(it) if !it.host.full.is_empty() => std::slice::from_ref(&it.host),
            _ => &[],
        }
    }

    pub(crate) fn destinations(&self) -> impl Iterator<Item = &Destination> {
        self.virtual_service().into_iter().flat_map(VirtualService::destinations)
    }

    pub(crate) fn hosts(&self) -> impl Iterator<Item = &Mention> {
        self.claims().iter().chain(self.destinations().map(|to| &to.host))
    }

    /// Whether either can bear on what the rules say of the other.
    pub fn shares_a_host_with(&self, other: &Self) -> bool {
        let [own, theirs] = [self, other].map(|it| it.hosts().map(|host| &*host.full).collect::<BTreeSet<_>>());
        let covers_any = |patterns: &BTreeSet<&str>, all: &BTreeSet<&str>| {
            patterns.iter().filter(|it| it.starts_with('*')).any(|it| all.iter().any(|host| hosts::covers(it, host)))
        };
        !own.is_disjoint(&theirs) || covers_any(&own, &theirs) || covers_any(&theirs, &own)
    }

    /// For two readings from a cluster: whether the built-in rules can tell them apart.
    pub fn reads_like(&self, other: &Self) -> bool {
        self.body == other.body
    }
}
