//! What a rule says of an object.

use std::collections::{BTreeSet, HashMap};

use lockhouse_domain::word_enum;
use serde::{Deserialize, Serialize};

use crate::{Key, Kind, Object, object::Place, source::Excerpt};

word_enum! {
    pub enum Rule {
        HostNamespace = "host-namespace",
        SubsetInUse = "subset-in-use",
        FieldNotAllowed = "field-not-allowed",
        MissingSubset = "missing-subset",
        DuplicateHost = "duplicate-host",
        InvalidObject = "invalid-object",
        UnknownHost = "unknown-host",
        UnknownGateway = "unknown-gateway",
        HostNotOnGateway = "host-not-on-gateway",
        UnreachableRoute = "unreachable-route",
        EmptySubset = "empty-subset",
        BadDelegate = "bad-delegate",
    }
}

impl Rule {
    /// How the names of teams' own rules start. The package follows.
    pub const REGO: &str = "rego/";

    pub(crate) fn only_warns_by_default(self) -> bool {
        self > Self::InvalidObject
    }

    pub(crate) fn summary(self) -> &'static str {
        match self {
            Self::HostNamespace => "An object configures only its own namespace's hosts, by their full names",
            Self::SubsetInUse => "A subset stays as it is while a route uses it",
            Self::FieldNotAllowed => "An object sets only the fields that the policy lists",
            Self::MissingSubset => "A route's subset exists",
            Self::DuplicateHost => "A host has one VirtualService and one DestinationRule",
            Self::InvalidObject => "An object has the shape that Istio expects",
            Self::UnknownHost => "A route leads to a Service or a ServiceEntry",
            Self::UnknownGateway => "A gateway that is named exists",
            Self::HostNotOnGateway => "A gateway serves the hosts that are bound to it",
            Self::UnreachableRoute => "No earlier route takes all of a route's traffic",
            Self::EmptySubset => "A subset in use selects a pod",
            Self::BadDelegate => "A delegate exists, is HTTP only, and has no hosts, gateways or delegates",
        }
    }
}

word_enum! {
    pub enum Severity {
        Error = "error",
        Warning = "warning",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    /// These three are null for an object of a cluster.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub field: String,
    pub message: String,
    pub fix: String,
    /// The other objects involved.
    pub related: Vec<Related>,
    /// What it is about, in a form that stays the same when the object is edited elsewhere.
    #[serde(skip)]
    pub(crate) subject: String,
    /// The paths below a refused field. One more of them is a new fault.
    #[serde(skip)]
    pub(crate) leaves: BTreeSet<String>,
    #[serde(skip)]
    pub(crate) excerpt: Option<Excerpt>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Related {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Finding {
    pub(crate) fn new(rule: Rule, object: &Object, place: &Place, subject: &str, message: String, fix: String) -> Self {
        let (Key { namespace, kind, name }, source) = (object.key.clone(), object.source.as_deref());
        Self {
            rule: rule.to_string(),
            severity: Severity::Error,
            kind,
            namespace,
            name,
            file: source.map(|it| it.name.clone()),
            line: source.map(|_| place.spot.line),
            column: source.map(|_| place.spot.column),
            field: place.field.clone(),
            message,
            fix,
            related: Vec::new(),
            subject: subject.to_owned(),
            leaves: BTreeSet::new(),
            excerpt: source.map(|it| it.excerpt(place.spot)),
        }
    }

    /// What a package of Rego said.
    pub fn of_rego(object: &Object, package: &str, severity: Severity, message: String) -> Self {
        let place = Place { field: String::new(), spot: object.spot };
        let found = Self::new(Rule::InvalidObject, object, &place, &message.clone(), message, String::new());
        Self { rule: format!("{}{package}", Rule::REGO), severity, ..found }
    }

    pub(crate) fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub(crate) fn involving<'a>(self, others: impl IntoIterator<Item = &'a Object>) -> Self {
        let related = others.into_iter().map(|other| {
            let (Key { namespace, kind, name }, source) = (other.key.clone(), other.source.as_deref());
            Related {
                kind,
                namespace,
                name,
                file: source.map(|it| it.name.clone()),
                line: source.map(|_| other.spot.line),
            }
        });
        Self { related: related.collect(), ..self }
    }

    #[must_use]
    pub fn without_places(self) -> Self {
        let related = self.related.into_iter().map(|it| Related { file: None, line: None, ..it }).collect();
        Self { file: None, line: None, column: None, excerpt: None, related, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Such as `VirtualService payments/api`.
    pub fn object(&self) -> String {
        format!("{} {}/{}", self.kind, self.namespace, self.name)
    }

    /// Drops the faults that an earlier version had too, as many of each as it had.
    pub fn keep_new(findings: &mut Vec<Self>, earlier: &[Self]) {
        let identity = |it: &Self| (it.rule.clone(), it.severity, it.object(), it.subject.clone());
        let mut known = HashMap::<_, (usize, BTreeSet<&String>)>::new();
        for finding in earlier {
            let (count, leaves) = known.entry(identity(finding)).or_default();
            *count += 1;
            leaves.extend(&finding.leaves);
        }
        findings.retain(|it| match known.get_mut(&identity(it)) {
            Some((left @ 1.., leaves)) if it.leaves.iter().all(|leaf| leaves.contains(leaf)) => {
                *left -= 1;
                false
            }
            _ => true,
        });
    }

    /// Whether a late view of other objects could be its cause.
    pub fn depends_on_others(&self) -> bool {
        let alone = [Rule::HostNamespace, Rule::FieldNotAllowed, Rule::InvalidObject, Rule::UnreachableRoute];
        alone.iter().all(|rule| rule.as_str() != self.rule)
    }
}

/// A few objects by name, for a message.
pub(crate) fn named(objects: &[&Object]) -> String {
    const MOST: usize = 10;
    let names: Vec<_> = objects.iter().take(MOST).map(|it| it.key.to_string()).collect();
    match objects.len().saturating_sub(MOST) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
