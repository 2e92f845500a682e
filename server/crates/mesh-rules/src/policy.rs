//! The policy file: the mesh's settings, the allowed fields, each rule's level, and exemptions.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use jiff::{Timestamp, civil::Date, tz::Offset};
use lockhouse_domain::{Error, Result, check_label, text::quoted, toml_file::TomlFile, word_enum};
use serde::Deserialize;

use crate::{Finding, Kind, Rule, Severity, fields::Fields, hosts};

word_enum! {
    enum Level {
        Off = "off",
        Warn = "warn",
        Deny = "deny",
    }
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    cluster_domain: String,
    root_namespace: String,
    default_export_to: ByKind,
    subset_label_writers: Vec<String>,
    rego: Vec<PathBuf>,
    exclude: Vec<String>,
    keep_default_fields: bool,
    fields: ByKind,
    rules: BTreeMap<String, Level>,
    namespaces: Vec<NamespacesTable>,
    exemptions: Vec<ExemptionTable>,
}

impl Default for File {
    fn default() -> Self {
        Self {
            cluster_domain: "cluster.local".to_owned(),
            root_namespace: "istio-system".to_owned(),
            default_export_to: ByKind::default(),
            subset_label_writers: Vec::new(),
            rego: Vec::new(),
            exclude: Vec::new(),
            keep_default_fields: true,
            fields: ByKind::default(),
            rules: BTreeMap::new(),
            namespaces: Vec::new(),
            exemptions: Vec::new(),
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "PascalCase")]
struct ByKind {
    virtual_service: Vec<String>,
    destination_rule: Vec<String>,
}

impl ByKind {
    fn of(&self, kind: Kind) -> &[String] {
        if kind == Kind::DestinationRule { &self.destination_rule } else { &self.virtual_service }
    }

    fn lists(&self, keep_defaults: bool) -> [Fields; 2] {
        [Kind::VirtualService, Kind::DestinationRule].map(|kind| {
            let mut fields = if keep_defaults { Fields::defaults(kind) } else { Fields::default() };
            self.of(kind).iter().for_each(|entry| fields.add(entry));
            fields
        })
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct NamespacesTable {
    names: Vec<String>,
    #[serde(default)]
    hosts: Vec<String>,
    #[serde(default)]
    fields: ByKind,
    #[serde(default)]
    rules: BTreeMap<String, Level>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ExemptionTable {
    rule: String,
    namespace: String,
    kind: Option<Kind>,
    name: Option<String>,
    owner: String,
    /// A date, with or without quotes.
    until: toml::Value,
    #[serde(default, rename = "reason")]
    _reason: String,
}

#[derive(Debug)]
struct Namespaces {
    names: GlobSet,
    hosts: Vec<String>,
    fields: [Fields; 2],
    rules: BTreeMap<String, Level>,
}

#[derive(Debug)]
pub struct Policy {
    pub(crate) cluster_domain: String,
    pub(crate) root_namespace: String,
    /// Files and folders of teams' own rules.
    pub rego: Vec<PathBuf>,
    default_export_to: ByKind,
    subset_label_writers: Vec<String>,
    exclude: GlobSet,
    fields: [Fields; 2],
    rules: BTreeMap<String, Level>,
    namespaces: Vec<Namespaces>,
    exemptions: Vec<(ExemptionTable, Date)>,
}

impl Default for Policy {
    fn default() -> Self {
        Self::settled(File::default(), Path::new("")).expect("the defaults are valid")
    }
}

fn patterns(key: &str, texts: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for text in texts {
        let glob = GlobBuilder::new(text).literal_separator(true).build();
        set.add(glob.map_err(|cause| Error::invalid(key, cause.to_string()))?);
    }
    set.build().map_err(|cause| Error::invalid(key, cause.to_string()))
}

fn check_rule(key: &str, name: &str) -> Result<()> {
    match name.parse::<Rule>() {
        Err(error) if !name.starts_with(Rule::REGO) => Err(Error::invalid(key, format!("{error}, or rego/PACKAGE"))),
        _ => Ok(()),
    }
}

fn check_rules(table: &str, rules: &BTreeMap<String, Level>) -> Result<()> {
    rules.keys().try_for_each(|name| check_rule(&format!("{table}.{name}"), name))
}

impl ExemptionTable {
    fn last_day(&self, table: &str) -> Result<Date> {
        check_rule(&format!("{table}.rule"), &self.rule)?;
        if self.owner.trim().is_empty() {
            return Err(Error::invalid(format!("{table}.owner"), "is empty; name who answers for this exemption"));
        }
        let text = match &self.until {
            toml::Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let refusal = || format!("{} is not a date such as 2030-01-31", quoted(&text));
        text.parse().map_err(|_| Error::invalid(format!("{table}.until"), refusal()))
    }

    fn is_for(&self, finding: &Finding) -> bool {
        (&self.rule, &self.namespace) == (&finding.rule, &finding.namespace)
            && self.kind.is_none_or(|kind| kind == finding.kind)
            && self.name.as_ref().is_none_or(|name| *name == finding.name)
    }
}

impl Policy {
    /// `name` is for messages; relative paths start at `folder`.
    pub fn parse(name: &str, text: &str, folder: &Path) -> Result<Self> {
        let file = TomlFile::new(name, text);
        Self::settled(file.parse()?, folder).map_err(|error| file.locate(error))
    }

    fn settled(file: File, folder: &Path) -> Result<Self> {
        check_label("cluster_domain", &file.cluster_domain)?;
        check_label("root_namespace", &file.root_namespace)?;
        check_rules("rules", &file.rules)?;
        let namespaces = file.namespaces.into_iter().enumerate().map(|(index, table)| {
            check_rules(&format!("namespaces[{index}].rules"), &table.rules)?;
            let names = patterns(&format!("namespaces[{index}].names"), &table.names)?;
            Ok(Namespaces { names, hosts: table.hosts, fields: table.fields.lists(false), rules: table.rules })
        });
        let exemptions = (file.exemptions.into_iter().enumerate())
            .map(|(index, table)| table.last_day(&format!("exemptions[{index}]")).map(|last| (table, last)));
        Ok(Self {
            cluster_domain: file.cluster_domain,
            root_namespace: file.root_namespace,
            rego: file.rego.iter().map(|path| folder.join(path)).collect(),
            default_export_to: file.default_export_to,
            subset_label_writers: file.subset_label_writers,
            exclude: patterns("exclude", &file.exclude)?,
            fields: file.fields.lists(file.keep_default_fields),
            rules: file.rules,
            namespaces: namespaces.collect::<Result<_>>()?,
            exemptions: exemptions.collect::<Result<_>>()?,
        })
    }

    /// `path` starts at the folder that is linted.
    pub fn excludes(&self, path: &Path) -> bool {
        self.exclude.is_match(path)
    }

    pub fn may_change_labels(&self, user: &str) -> bool {
        self.subset_label_writers.iter().any(|it| it == user)
    }

    fn tables_for(&self, namespace: &str) -> impl Iterator<Item = &Namespaces> {
        self.namespaces.iter().filter(move |table| table.names.is_match(namespace))
    }

    pub(crate) fn fields_for(&self, kind: Kind, namespace: &str) -> Vec<&Fields> {
        let lists = self.tables_for(namespace).map(|table| &table.fields).chain([&self.fields]);
        lists.map(|lists| &lists[usize::from(kind == Kind::DestinationRule)]).collect()
    }

    pub(crate) fn lends_host(&self, namespace: &str, host: &str) -> bool {
        self.tables_for(namespace).flat_map(|table| &table.hosts).any(|pattern| hosts::covers(pattern, host))
    }

    pub(crate) fn default_audience(&self, kind: Kind, namespace: &str) -> hosts::Audience {
        match self.default_export_to.of(kind) {
            named if named.is_empty() || !kind.is_judged() => hosts::Audience::Everyone,
            named => hosts::Audience::new(named.iter().map(String::as_str), namespace),
        }
    }

    fn level(&self, Finding { rule, namespace, .. }: &Finding) -> Level {
        let set = self.tables_for(namespace).filter_map(|table| table.rules.get(rule)).last().or(self.rules.get(rule));
        let warns = || rule.parse().is_ok_and(Rule::only_warns_by_default);
        set.copied().unwrap_or_else(|| if warns() { Level::Warn } else { Level::Deny })
    }

    /// Drops what is off or exempt, gives the rest their severity, and puts them in the order of the files.
    pub fn settle(&self, mut findings: Vec<Finding>, now: Timestamp) -> Vec<Finding> {
        let today = Offset::UTC.to_datetime(now).date();
        findings.retain_mut(|finding| {
            let exemption = self.exemptions.iter().filter(|(it, _)| it.is_for(finding)).max_by_key(|(_, last)| *last);
            match exemption {
                Some((_, last)) if today <= *last => return false,
                Some((it, last)) => {
                    finding.message += &format!("; the exemption that {} owns ended on {last}", it.owner)
                }
                None => {}
            }
            let level = self.level(finding);
            if level == Level::Warn {
                finding.severity = Severity::Warning;
            }
            level != Level::Off
        });
        findings.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
        findings
    }
}
