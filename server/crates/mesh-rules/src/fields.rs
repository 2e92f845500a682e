//! The lists of fields that objects may set, and the walk that finds the others.

use std::{
    collections::{BTreeSet, HashMap},
    fmt::Write,
};

use crate::{
    Kind, Rule,
    object::{Flaw, Place},
    yaml::Node,
};

const DESTINATION_RULE: &str = "host subsets.name subsets.labels.version";

/// Ordinary routing. Each line is a path, and what may stand below it.
const VIRTUAL_SERVICE: &[(&str, &str)] = &[
    ("", "hosts gateways"),
    ("http.", "name timeout delegate.name delegate.namespace mirrorPercentage.value mirrors.percentage.value"),
    ("http.match.", "name port gateways ignoreUriCase sourceNamespace statPrefix"),
    ("http.match.", "headers.* withoutHeaders.* queryParams.* sourceLabels.*"),
    ("http.match.uri. http.match.scheme. http.match.method. http.match.authority.", "exact prefix regex"),
    ("http.route. tcp.route. tls.route.", "weight"),
    ("http.route.destination. tcp.route.destination. tls.route.destination.", "host subset port.number"),
    ("http.mirror. http.mirrors.destination.", "host subset port.number"),
    ("http.headers.request. http.headers.response.", "set.* add.* remove"),
    ("http.route.headers.request. http.route.headers.response.", "set.* add.* remove"),
    ("http.retries.", "attempts perTryTimeout retryOn retryRemoteLocalities retryIgnorePreviousHosts backoff"),
    ("http.redirect.", "uri authority port derivePort scheme redirectCode"),
    ("http.rewrite.", "uri authority uriRegexRewrite.match uriRegexRewrite.rewrite"),
    ("http.directResponse.", "status body.string body.bytes"),
    ("http.corsPolicy.", "allowMethods allowHeaders exposeHeaders maxAge allowCredentials unmatchedPreflights"),
    ("http.corsPolicy.allowOrigins.", "exact prefix regex"),
    ("tcp.match. tls.match.", "destinationSubnets port gateways sourceNamespace sourceLabels.*"),
    ("tls.match.", "sniHosts"),
];

/// What a path may hold. The larger of two wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Allows {
    ListedFields,
    Value,
    Anything,
}

#[derive(Debug, Default)]
pub(crate) struct Fields(HashMap<String, Allows>);

impl Fields {
    pub fn defaults(kind: Kind) -> Self {
        let mut fields = Self::default();
        if kind == Kind::DestinationRule {
            DESTINATION_RULE.split(' ').for_each(|path| fields.add(path));
            return fields;
        }
        for (parents, names) in VIRTUAL_SERVICE {
            for parent in parents.split(' ') {
                names.split(' ').for_each(|name| fields.add(&format!("{parent}{name}")));
            }
        }
        fields
    }

    /// `spec.` and `[]` may be written or left out.
    pub fn add(&mut self, entry: &str) {
        let entry = format!(".{}", entry.trim().trim_start_matches("spec.").replace("[]", "").replace("[*]", ""));
        let (path, allows) = entry.strip_suffix(".*").map_or((&*entry, Allows::Value), |path| (path, Allows::Anything));
        let above = path.match_indices('.').map(|(end, _)| (&path[..end], Allows::ListedFields));
        for (path, allows) in above.chain([(path, allows)]) {
            let known = self.0.entry(path.to_owned()).or_insert(allows);
            *known = allows.max(*known);
        }
    }
}

struct Walk<'a> {
    lists: &'a [&'a Fields],
    kind: Kind,
    /// Without indexes, and with them.
    path: String,
    field: String,
    flaws: &'a mut Vec<Flaw>,
}

/// Notes each outermost field under `spec` that none of the lists has.
pub(crate) fn check(spec: Node, kind: Kind, lists: &[&Fields], flaws: &mut Vec<Flaw>) {
    let mut walk = Walk { lists, kind, path: String::new(), field: "spec".to_owned(), flaws };
    if walk.allows() != Some(Allows::Anything) {
        walk.fields_of(spec);
    }
}

fn collect_leaves(value: Node, path: &str, leaves: &mut BTreeSet<String>) {
    if value.text().is_some() {
        leaves.insert(path.to_owned());
    }
    value.items().for_each(|item| collect_leaves(item, path, leaves));
    for (key, inner) in value.pairs() {
        collect_leaves(inner, &format!("{path}.{:.100}", key.text().unwrap_or("null")), leaves);
    }
}

impl Walk<'_> {
    fn allows(&self) -> Option<Allows> {
        self.lists.iter().filter_map(|list| list.0.get(&self.path).copied()).max()
    }

    fn fields_of(&mut self, map: Node) {
        let (path, field) = (self.path.len(), self.field.len());
        let takes_any_name = self.path.ends_with("abels");
        for (key, value) in map.pairs().into_iter().filter(|(_, value)| !value.is_null()) {
            let name = key.text().unwrap_or("null");
            for text in [&mut self.path, &mut self.field] {
                text.extend([".", name]);
            }
            // A key with a dot in it must not pass for a path.
            match self.allows().filter(|_| takes_any_name || !name.contains('.')) {
                Some(Allows::Anything) => {}
                Some(allows) => self.value(key, value, allows),
                None => self.refuse(key, value),
            }
            self.path.truncate(path);
            self.field.truncate(field);
        }
    }

    fn value(&mut self, key: Node, value: Node, allows: Allows) {
        if value.text().is_some() && allows == Allows::ListedFields {
            return self.refuse(key, value);
        }
        if value.is_map() {
            return self.fields_of(value);
        }
        let field = self.field.len();
        for (index, item) in value.items().enumerate() {
            let _ = write!(self.field, "[{index}]");
            self.value(item, item, allows);
            self.field.truncate(field);
        }
    }

    fn refuse(&mut self, key: Node, value: Node) {
        let mut leaves = BTreeSet::new();
        collect_leaves(value, "", &mut leaves);
        let below = if leaves.iter().any(|it| !it.is_empty()) { ".*" } else { "" };
        self.flaws.push(Flaw {
            rule: Rule::FieldNotAllowed,
            place: Place { field: self.field.clone(), spot: key.spot() },
            subject: self.path.clone(),
            message: format!("{} is not among the fields that a {} may set", self.field, self.kind),
            fix: format!(
                "Remove it, or ask the mesh's owners to list {} in the policy.",
                self.path[1..].to_owned() + below
            ),
            leaves,
        });
    }
}
