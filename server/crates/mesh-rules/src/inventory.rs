//! Objects, with one ordered index in which every question of the rules is a prefix. No question reads all objects.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound::{Included, Unbounded},
    sync::Arc,
};

use crate::{
    Key, Kind, Object,
    object::{Body, DestinationRule},
};

#[derive(Debug, Default)]
pub struct Inventory {
    /// `None` hides the object of a lower layer.
    objects: BTreeMap<Key, Option<Arc<Object>>>,
    index: BTreeMap<String, Arc<Object>>,
    /// The lengths of the suffixes that wildcards have had.
    wildcards: BTreeSet<usize>,
    /// The kinds of which it has all that a cluster has.
    pub complete: BTreeSet<Kind>,
}

/// A place in the index.
#[derive(Clone, Copy)]
pub(crate) enum Shelf<'a> {
    /// VirtualServices by their hosts.
    Routed {
        gateway: &'a str,
        audience: &'a str,
    },
    /// DestinationRules by their host.
    Ruled {
        selector: &'a str,
        audience: &'a str,
    },
    RuledIn {
        namespace: &'a str,
    },
    /// VirtualServices by the hosts whose subsets they use.
    SubsetUsers,
    /// Services and ServiceEntries.
    Served,
}

impl Shelf<'_> {
    /// Hosts are reversed, so that those under a wildcard lie together. Envoy ignores case in a route's host.
    fn prefix(self, host: &str) -> String {
        let parts = match self {
            Self::Routed { gateway, audience } => ["v", gateway, audience],
            Self::Ruled { selector, audience } => ["d", selector, audience],
            Self::RuledIn { namespace } => ["n", namespace, ""],
            Self::SubsetUsers => ["u", "", ""],
            Self::Served => ["s", "", ""],
        };
        let mut prefix = String::with_capacity(160);
        parts.iter().for_each(|part| prefix.extend([*part, "\0"]));
        let start = prefix.len();
        prefix.extend(host.chars().rev());
        if matches!(self, Self::Routed { .. }) {
            prefix[start..].make_ascii_lowercase();
        }
        prefix
    }
}

pub(crate) fn selector_of(rule: &DestinationRule) -> String {
    rule.selector.as_ref().map(|labels| format!("{labels:?}")).unwrap_or_default()
}

fn each_entry(object: &Object, mut visit: impl FnMut(&str, String)) {
    let Key { namespace, kind, name } = &object.key;
    let mut shelve = |shelf: Shelf, host: &str| {
        let mut entry = shelf.prefix(host);
        entry.extend(["\0", namespace, "\0", name, "\0", kind.as_str()]);
        visit(host, entry);
    };
    match &object.body {
        Body::VirtualService(it) => {
            for gateway in it.gateway_names() {
                for audience in it.audience.shelves() {
                    it.hosts.iter().for_each(|host| shelve(Shelf::Routed { gateway, audience }, &host.full));
                }
            }
            it.destinations().filter(|to| to.subset.is_some()).for_each(|to| shelve(Shelf::SubsetUsers, &to.host.full));
        }
        Body::DestinationRule(it) => {
            let selector = &selector_of(it);
            it.audience
                .shelves()
                .into_iter()
                .for_each(|audience| shelve(Shelf::Ruled { selector, audience }, &it.host.full));
            shelve(Shelf::RuledIn { namespace }, &it.host.full);
        }
        Body::ServiceEntry { hosts, .. } => hosts.iter().for_each(|host| shelve(Shelf::Served, host)),
        Body::Service { host, .. } => shelve(Shelf::Served, host),
        Body::Gateway { .. } | Body::Pod { .. } => {}
    }
}

impl Inventory {
    /// Returns the earlier version.
    pub fn put(&mut self, object: Arc<Object>) -> Option<Arc<Object>> {
        let earlier = self.objects.insert(object.key.clone(), Some(object.clone())).flatten();
        self.unindex(earlier.as_deref());
        each_entry(&object, |host, entry| {
            self.wildcards.extend(host.strip_prefix('*').map(str::len));
            self.index.insert(entry, object.clone());
        });
        earlier
    }

    pub fn remove(&mut self, key: &Key) {
        let earlier = self.objects.remove(key).flatten();
        self.unindex(earlier.as_deref());
    }

    /// Says what a view has under this key, whatever lower layers hold.
    pub fn set(&mut self, key: &Key, object: Option<Arc<Object>>) {
        self.remove(key);
        match object {
            Some(object) => drop(self.put(object)),
            None => drop(self.objects.insert(key.clone(), None)),
        }
    }

    fn unindex(&mut self, object: Option<&Object>) {
        if let Some(object) = object {
            each_entry(object, |_, entry| drop(self.index.remove(&entry)));
        }
    }

    pub fn get(&self, key: &Key) -> Option<&Arc<Object>> {
        self.objects.get(key)?.as_ref()
    }

    /// By namespace, kind and name.
    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.values().flatten()
    }

    /// With `None` for what it hides.
    pub fn entries(&self) -> impl Iterator<Item = (&Key, Option<&Arc<Object>>)> {
        self.objects.iter().map(|(key, object)| (key, object.as_ref()))
    }

    pub fn in_namespace(&self, namespace: &str, kind: Kind) -> impl Iterator<Item = &Arc<Object>> {
        let from_there = self.objects.range(Key { namespace: namespace.to_owned(), kind, name: String::new() }..);
        from_there.take_while(move |(key, _)| key.kind == kind && key.namespace == namespace).flat_map(|(_, it)| it)
    }

    /// Hides each object of `base` that this one lacks.
    pub fn hide_deleted_since(&mut self, base: &Self) {
        for object in base.objects() {
            self.objects.entry(object.key.clone()).or_default();
        }
    }
}

/// Inventories laid over each other, the lowest first.
#[derive(Debug, Clone)]
pub struct View<'a>(pub Vec<&'a Inventory>);

impl<'a> View<'a> {
    pub(crate) fn get(&self, key: &Key) -> Option<&'a Object> {
        self.0.iter().rev().find_map(|layer| layer.objects.get(key))?.as_deref()
    }

    /// Whether an object of this kind that it lacks is really absent.
    pub(crate) fn knows(&self, kind: Kind) -> bool {
        self.0.iter().any(|layer| layer.complete.contains(&kind))
    }

    pub(crate) fn has_namespace(&self, namespace: &str) -> bool {
        self.0.iter().any(|layer| Kind::ALL.iter().any(|kind| layer.in_namespace(namespace, *kind).next().is_some()))
    }

    fn shows(&self, layer: usize, object: &Object) -> bool {
        self.0[layer + 1..].iter().all(|above| !above.objects.contains_key(&object.key))
    }

    pub(crate) fn in_namespace(&self, namespace: &str, kind: Kind) -> Vec<&'a Object> {
        let of_layer = |(at, layer): (usize, &&'a Inventory)| {
            layer.in_namespace(namespace, kind).map(|it| &**it).filter(move |it| self.shows(at, it))
        };
        self.0.iter().enumerate().flat_map(of_layer).collect()
    }

    fn starting_with(&self, prefix: &str, most: usize) -> Vec<&'a Object> {
        let mut found = Vec::new();
        for (at, layer) in self.0.iter().copied().enumerate() {
            let from_there = layer.index.range::<str, _>((Included(prefix), Unbounded));
            let objects = from_there.take_while(|(entry, _)| entry.starts_with(prefix)).map(|(_, it)| &**it);
            found.extend(objects.filter(|it| self.shows(at, it)).take(most));
        }
        found
    }

    /// Up to `most` from each layer, with exactly that host.
    pub(crate) fn on(&self, shelf: Shelf, host: &str, most: usize) -> Vec<&'a Object> {
        self.starting_with(&(shelf.prefix(host) + "\0"), most)
    }

    /// The same, with any host that a wildcard covers.
    pub(crate) fn under(&self, shelf: Shelf, pattern: &str, most: usize) -> Vec<&'a Object> {
        match pattern.strip_prefix('*') {
            Some(suffix) => self.starting_with(&shelf.prefix(suffix), most),
            None => self.on(shelf, pattern, most),
        }
    }

    /// The wildcards that could cover a host, the most specific first.
    pub(crate) fn wildcards_over(&self, host: &str) -> Vec<String> {
        let bare = host.trim_start_matches('*');
        let lengths: BTreeSet<_> = self.0.iter().flat_map(|layer| layer.wildcards.range(..=bare.len())).collect();
        let suffixes = lengths.into_iter().rev().filter_map(|length| bare.get(bare.len() - length..));
        suffixes.map(|suffix| format!("*{suffix}")).filter(|pattern| pattern != host).collect()
    }
}
