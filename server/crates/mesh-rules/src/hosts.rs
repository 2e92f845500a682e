//! Host names, gateway names and visibility, as Istio reads them.

use std::net::IpAddr;

pub(crate) const MESH: &str = "mesh";

/// Only such a name is completed with the object's namespace: `reviews.prod` is not.
pub(crate) fn is_short(host: &str) -> bool {
    !host.contains('.') && host != "*" && host.parse::<IpAddr>().is_err()
}

pub(crate) fn resolved(host: &str, namespace: &str, domain: &str) -> String {
    if is_short(host) { format!("{host}.{namespace}.svc.{domain}") } else { host.to_owned() }
}

/// The name and namespace in `NAME.NAMESPACE.svc.DOMAIN`.
pub(crate) fn service_of<'a>(host: &'a str, domain: &str) -> Option<(&'a str, &'a str)> {
    host.strip_suffix(domain)?.strip_suffix(".svc.")?.rsplit_once('.').filter(|(name, _)| !name.is_empty())
}

pub(crate) fn covers(pattern: &str, host: &str) -> bool {
    pattern.strip_prefix('*').map_or(pattern == host, |suffix| host.trim_start_matches('*').ends_with(suffix))
}

pub(crate) fn overlap(one: &str, other: &str) -> bool {
    covers(one, other) || covers(other, one)
}

/// `mesh`, or `NAMESPACE/NAME`.
pub(crate) fn gateway(name: &str, namespace: &str) -> String {
    match (name.split_once('/'), name.split_once('.')) {
        _ if name == MESH => name.to_owned(),
        (Some((".", name)), _) => format!("{namespace}/{name}"),
        (Some(_), _) => name.to_owned(),
        // The older form, NAME.NAMESPACE.svc.DOMAIN.
        (None, Some((name, rest))) => format!("{}/{name}", rest.split('.').next().unwrap_or(rest)),
        (None, None) => format!("{namespace}/{name}"),
    }
}

/// The namespaces that an object is exported to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Audience {
    Everyone,
    Only(Vec<String>),
}

impl Audience {
    pub fn new<'a>(export_to: impl IntoIterator<Item = &'a str>, namespace: &str) -> Self {
        let mut named = Vec::new();
        for entry in export_to {
            match entry {
                "*" => return Self::Everyone,
                "~" => {}
                "." => named.push(namespace.to_owned()),
                other => named.push(other.to_owned()),
            }
        }
        named.sort();
        named.dedup();
        Self::Only(named)
    }

    pub fn includes(&self, namespace: &str) -> bool {
        match self {
            Self::Everyone => true,
            Self::Only(named) => named.iter().any(|it| it == namespace),
        }
    }

    pub fn is_just(&self, namespace: &str) -> bool {
        matches!(self, Self::Only(named) if *named == [namespace])
    }

    /// The shelves of an index on which such an object stands: `*` for everyone, and `~` for anyone else.
    pub fn shelves(&self) -> Vec<&str> {
        match self {
            Self::Everyone => vec!["*"],
            Self::Only(named) => named.iter().map(String::as_str).chain(named.first().map(|_| "~")).collect(),
        }
    }

    /// The shelves that hold exactly the objects whose audience meets this one.
    pub fn shelves_that_meet(&self) -> Vec<&str> {
        match self {
            Self::Everyone => vec!["*", "~"],
            Self::Only(named) => named.iter().map(String::as_str).chain(named.first().map(|_| "*")).collect(),
        }
    }
}
