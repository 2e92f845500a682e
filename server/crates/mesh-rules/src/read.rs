//! Turns a document into an object.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::{Value, json};

use crate::{
    Key, Kind, Object, Policy, Rule, Source, Unreadable, fields,
    hosts::{self, Audience},
    object::{Body, Destination, DestinationRule, Flaw, Labels, Mention, Place, Route, Subset, VirtualService},
    source::Spot,
    yaml::{self, Node, UNRENDERED},
};

/// Some rules compare every pair of a list's items.
const LONGEST_LIST: usize = 2_000;
/// Of hosts, gateways and exported namespaces multiplied, since the index has an entry for each combination.
const MOST_CLAIMS: usize = 10_000;

struct Reader<'a> {
    policy: &'a Policy,
    kind: Kind,
    namespace: &'a str,
    flaws: Vec<Flaw>,
    /// The first name that still holds a template's placeholder.
    placeholder: Option<Spot>,
}

fn has_placeholder(text: &str) -> bool {
    ["{{", "${", "$("].iter().any(|sign| text.contains(sign))
}

/// `None` for any other kind, and for a namesake in another API group.
fn kind_of(document: Node) -> Option<Kind> {
    let written = document.text_of("kind")?;
    let kind = Kind::ALL.iter().copied().find(|kind| kind.as_str() == written)?;
    let is_ours = match document.text_of("apiVersion") {
        Some(version) if has_placeholder(version) => kind.is_judged(),
        Some(version) if kind.is_istio() => version.split('/').next() == Some(Kind::ISTIO_GROUP),
        Some(version) => version == "v1",
        None => kind.is_judged(),
    };
    is_ours.then_some(kind)
}

/// Calls `found` for each object in a document or in a list, with `None` for one that the rules do not read.
pub(crate) fn objects_in(
    document: Node,
    source: &Arc<Source>,
    policy: &Policy,
    namespace: Option<&str>,
    found: &mut impl FnMut(Option<Object>),
) -> Result<(), Unreadable> {
    let wrapped = document.text_of("kind").filter(|kind| kind.ends_with("List")).and_then(|_| document.get("items"));
    if let Some(list) = wrapped.or(Some(document)).filter(|it| it.is_list()) {
        return list.items().try_for_each(|item| objects_in(item, source, policy, namespace, found));
    }
    match kind_of(document).map(|kind| read(document, kind, policy, namespace)) {
        Some((object, Some(spot))) if object.key.kind.is_judged() => {
            return Err(source.unreadable(spot.line, UNRENDERED));
        }
        Some((object, _)) => {
            found(Some(Object { source: object.key.kind.is_judged().then(|| source.clone()), ..object }))
        }
        None if document.is_null() => {}
        None => found(None),
    }
    Ok(())
}

impl Object {
    /// One that a cluster sent. The items of its lists may not say their kind.
    pub fn from_json(kind: Kind, value: &Value, policy: &Policy) -> Self {
        yaml::with_json(value, |document| read(document, kind, policy, None).0)
    }
}

fn read(document: Node, kind: Kind, policy: &Policy, namespace: Option<&str>) -> (Object, Option<Spot>) {
    let about = |key| document.get("metadata")?.get(key).filter(|it| it.text().is_some_and(|text| !text.is_empty()));
    let (name, own_namespace) = (about("name").or_else(|| about("generateName")), about("namespace"));
    let namespace = own_namespace.and_then(Node::text).or(namespace);
    let mut reader =
        Reader { policy, kind, namespace: namespace.unwrap_or("default"), flaws: Vec::new(), placeholder: None };
    reader.notice_placeholders([name, own_namespace, document.get("apiVersion")].into_iter().flatten());
    let spot = name.unwrap_or(document).spot();
    if name.is_none() {
        reader.misshapen("metadata.name", spot, "a name");
    }
    let spec = document.get("spec").filter(|it| it.is_map());
    match spec {
        Some(spec) if kind.is_judged() => {
            fields::check(spec, kind, &policy.fields_for(kind, reader.namespace), &mut reader.flaws)
        }
        None => reader.misshapen("spec", spot, "a map"),
        Some(_) => {}
    }
    let name = name.and_then(Node::text).map_or_else(|| format!("(line {})", spot.line), str::to_owned);
    let field = |key| spec?.get(key);
    let body = match kind {
        Kind::VirtualService => Body::VirtualService(reader.virtual_service(spec)),
        Kind::DestinationRule => {
            let created = about("creationTimestamp").and_then(Node::text).map(str::to_owned);
            Body::DestinationRule(DestinationRule { created, ..reader.destination_rule(spec, spot) })
        }
        Kind::Gateway => {
            let servers = field("servers").into_iter().flat_map(Node::items);
            Body::Gateway { hosts: servers.flat_map(|it| texts(it.get("hosts"))).map(str::to_owned).collect() }
        }
        Kind::ServiceEntry => {
            let hosts = texts(field("hosts")).map(|host| reader.resolved(host)).collect();
            Body::ServiceEntry { hosts, audience: reader.audience(spec) }
        }
        Kind::Service => Body::Service { host: reader.resolved(&name), selector: labels(field("selector")) },
        Kind::Pod => Body::Pod { labels: labels(document.get("metadata").and_then(|it| it.get("labels"))) },
    };
    let key = Key { namespace: reader.namespace.to_owned(), kind, name };
    let json = (!policy.rego.is_empty() && kind != Kind::Pod).then(|| for_rego(document, &key));
    let flaws = if kind.is_judged() { reader.flaws } else { Vec::new() };
    (
        Object { key, json, source: None, spot, is_namespace_assumed: namespace.is_none(), body, flaws },
        reader.placeholder,
    )
}

/// The same from a file as from a cluster, so that a team's rule gives one answer in each place.
fn for_rego(document: Node, key: &Key) -> String {
    let map = |node: Option<Node>| node.filter(|it| it.is_map()).map_or_else(|| json!({}), Node::to_json);
    let [labels, mut annotations] =
        ["labels", "annotations"].map(|key| map(document.get("metadata").and_then(|it| it.get(key))));
    annotations.as_object_mut().and_then(|it| it.remove("kubectl.kubernetes.io/last-applied-configuration"));
    let metadata =
        json!({ "name": key.name, "namespace": key.namespace, "labels": labels, "annotations": annotations });
    json!({ "apiVersion": key.kind.api_version(), "kind": key.kind, "metadata": metadata, "spec": map(document.get("spec")) })
        .to_string()
}

fn texts<'t>(list: Option<Node<'t>>) -> impl Iterator<Item = &'t str> {
    list.into_iter().flat_map(Node::items).filter_map(Node::text)
}

fn labels(map: Option<Node>) -> Labels {
    let pairs = map.into_iter().flat_map(Node::pairs);
    pairs.filter_map(|(key, value)| Some((key.text()?.to_owned(), value.text().unwrap_or("").to_owned()))).collect()
}

/// A match's conditions, by their paths.
fn conditions(node: Node, path: &str, found: &mut Labels) {
    for (key, value) in node.pairs() {
        let path = format!("{path}{}", key.text().unwrap_or("null"));
        match value.text() {
            _ if value.is_null() || matches!(&*path, "name" | "statPrefix") => {}
            Some(text) => drop(found.insert(path, text.to_owned())),
            None if value.is_list() => drop(found.insert(path, texts(Some(value)).collect::<Vec<_>>().join(", "))),
            // A header with no condition must be present.
            None if path.contains('.') && value.pairs().is_empty() => drop(found.insert(path, "present".to_owned())),
            None => conditions(value, &format!("{path}."), found),
        }
    }
}

impl Reader<'_> {
    fn resolved(&self, host: &str) -> String {
        hosts::resolved(host, self.namespace, &self.policy.cluster_domain)
    }

    /// Only for values that can never hold such signs, as a header or a pattern can.
    fn notice_placeholders<'t>(&mut self, nodes: impl IntoIterator<Item = Node<'t>>) {
        if let Some(node) = nodes.into_iter().find(|it| it.text().is_some_and(has_placeholder)) {
            self.placeholder.get_or_insert(node.spot());
        }
    }

    fn misshapen(&mut self, field: &str, spot: Spot, wanted: &str) {
        self.flaws.push(Flaw {
            rule: Rule::InvalidObject,
            place: Place { field: field.to_owned(), spot },
            subject: field.to_owned(),
            message: format!("{field} must be {wanted}"),
            fix: "Correct it; the other rules cannot judge this part until then.".to_owned(),
            leaves: BTreeSet::new(),
        });
    }

    /// The items under `key`, each with its path.
    fn list<'t>(&mut self, map: Option<Node<'t>>, path: &str, key: &str) -> Vec<(Node<'t>, String)> {
        let Some(list) = map.and_then(|it| it.get(key)) else { return Vec::new() };
        if !list.is_list() {
            self.misshapen(&format!("{path}.{key}"), list.spot(), "a list");
        }
        if list.items().nth(LONGEST_LIST).is_some() {
            self.misshapen(&format!("{path}.{key}"), list.spot(), "a list of 2,000 items or fewer");
        }
        list.items()
            .take(LONGEST_LIST)
            .enumerate()
            .map(|(index, item)| (item, format!("{path}.{key}[{index}]")))
            .collect()
    }

    fn name<'t>(&mut self, node: Option<Node<'t>>, field: String, around: Spot) -> Option<(&'t str, Place)> {
        let spot = node.map_or(around, Node::spot);
        let Some((node, text)) = node.zip(node.and_then(Node::text).filter(|text| !text.is_empty())) else {
            self.misshapen(&field, spot, "a name");
            return None;
        };
        self.notice_placeholders([node]);
        Some((text, Place { field, spot }))
    }

    fn host(&mut self, node: Option<Node>, field: String, around: Spot) -> Option<Mention> {
        let (text, place) = self.name(node, field, around)?;
        let is_anchored = node.is_some_and(Node::is_anchored);
        Some(Mention { written: text.to_owned(), full: self.resolved(text), place, is_anchored })
    }

    fn gateways(&mut self, map: Option<Node>, path: &str) -> Vec<Mention> {
        let named = self.list(map, path, "gateways").into_iter().filter_map(|(item, field)| {
            let mention = self.host(Some(item), field, item.spot())?;
            Some(Mention { full: hosts::gateway(&mention.written, self.namespace), ..mention })
        });
        named.collect()
    }

    fn audience(&mut self, spec: Option<Node>) -> Audience {
        let entries = self.list(spec, "spec", "exportTo");
        self.notice_placeholders(entries.iter().map(|(entry, _)| *entry));
        match entries.is_empty() {
            true => self.policy.default_audience(self.kind, self.namespace),
            false => Audience::new(entries.iter().map(|(entry, _)| entry.text().unwrap_or("~")), self.namespace),
        }
    }

    fn destination(&mut self, node: Option<Node>, path: String, around: Spot) -> Option<Destination> {
        let host =
            self.host(node.and_then(|it| it.get("host")), format!("{path}.host"), node.map_or(around, Node::spot))?;
        let subset = node?.get("subset").filter(|it| it.text() != Some(""));
        let subset = subset.and_then(|it| self.name(Some(it), format!("{path}.subset"), around));
        Some(Destination {
            host,
            subset: subset.map(|(name, place)| (name.to_owned(), place)),
            weight: None,
            is_mirror: true,
        })
    }

    fn route(&mut self, protocol: &'static str, node: Node, path: String, gateways: &mut Vec<Mention>) -> Route {
        let (mut matches, mut destinations) = (Vec::new(), Vec::new());
        self.notice_placeholders(node.get("timeout"));
        for (item, path) in self.list(Some(node), &path, "match") {
            gateways.extend(self.gateways(Some(item), &path));
            conditions(item, "", matches.push_mut(Labels::new()));
        }
        for key in ["route", "mirrors"] {
            for (item, path) in self.list(Some(node), &path, key) {
                self.notice_placeholders(item.get("weight"));
                let weight = item.text_of("weight").and_then(|text| text.parse().ok());
                if let Some(written) = item.get("weight").filter(|_| weight.is_none()) {
                    self.misshapen(&format!("{path}.weight"), written.spot(), "a whole number, 0 or more");
                }
                let found = self.destination(item.get("destination"), format!("{path}.destination"), item.spot());
                destinations.extend(found.map(|to| Destination { weight, is_mirror: key == "mirrors", ..to }));
            }
        }
        destinations
            .extend(node.get("mirror").and_then(|it| self.destination(Some(it), format!("{path}.mirror"), it.spot())));
        let delegate = node.get("delegate").and_then(|it| {
            let (name, place) = self.name(it.get("name"), format!("{path}.delegate.name"), it.spot())?;
            let namespace = it.text_of("namespace").unwrap_or(self.namespace).to_owned();
            Some((Key { namespace, kind: Kind::VirtualService, name: name.to_owned() }, place))
        });
        let (name, place) = (node.text_of("name").unwrap_or("").to_owned(), Place { field: path, spot: node.spot() });
        Route { protocol, name, place, matches, destinations, delegate }
    }

    fn virtual_service(&mut self, spec: Option<Node>) -> VirtualService {
        let hosts = self.list(spec, "spec", "hosts");
        let hosts = hosts.into_iter().filter_map(|(item, field)| self.host(Some(item), field, item.spot())).collect();
        let (mut routes, mut matched_gateways) = (Vec::new(), Vec::new());
        for protocol in ["http", "tcp", "tls"] {
            for (item, path) in self.list(spec, "spec", protocol) {
                routes.push(self.route(protocol, item, path, &mut matched_gateways));
            }
        }
        let (gateways, audience) = (self.gateways(spec, "spec"), self.audience(spec));
        let mut service = VirtualService { hosts, gateways, matched_gateways, audience, routes };
        let namespaces = match &service.audience {
            Audience::Everyone => 1,
            Audience::Only(named) => named.len(),
        };
        if service.hosts.len() * service.gateways.len().max(1) * namespaces > MOST_CLAIMS {
            let wanted = "shorter: hosts, gateways and exportTo may have 10,000 combinations";
            self.misshapen("spec.hosts", service.hosts[0].place.spot, wanted);
            service.hosts.truncate(1);
            service.gateways.truncate(1);
        }
        service
    }

    fn destination_rule(&mut self, spec: Option<Node>, spot: Spot) -> DestinationRule {
        let host = spec.and_then(|spec| self.host(spec.get("host"), "spec.host".to_owned(), spot));
        let subsets = self.list(spec, "spec", "subsets").into_iter().filter_map(|(item, path)| {
            let (name, place) = self.name(item.get("name"), format!("{path}.name"), item.spot())?;
            self.notice_placeholders(item.get("labels").into_iter().flat_map(Node::pairs).map(|(_, value)| value));
            Some(Subset { name: name.to_owned(), labels: labels(item.get("labels")), place })
        });
        let subsets = subsets.collect();
        let selector = spec.and_then(|it| it.get("workloadSelector")).map(|it| labels(it.get("matchLabels")));
        let audience = match (&host, &selector) {
            (None, _) => Audience::Only(Vec::new()),
            (_, Some(_)) => Audience::new(["."], self.namespace),
            (_, None) => self.audience(spec),
        };
        DestinationRule { host: host.unwrap_or_default(), audience, selector, subsets, created: None }
    }
}
