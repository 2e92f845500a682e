//! Gives a module one `required_providers` block, with each provider's source and versions.

use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::{
    expr::{Expression, ObjectKey},
    structure::{Attribute, Block},
};

use super::{
    constraints,
    file::{File, address, label, range},
    modules::Module,
    origins::Origins,
};

/// It is part of the engine.
const BUILT_IN: &str = "terraform";

pub(super) fn requirements(module: &Module) -> impl Iterator<Item = (&File, &Block)> {
    let settings = module.blocks("terraform");
    settings.flat_map(|(file, block)| block.body.get_blocks("required_providers").map(move |inner| (file, inner)))
}

pub(super) fn field<'a>(object: &'a Expression, name: &str) -> Option<&'a Expression> {
    let is_named = |key: &ObjectKey| match key {
        ObjectKey::Ident(key) => key.as_str() == name,
        ObjectKey::Expression(key) => key.as_str() == Some(name),
    };
    object.as_object()?.iter().find(|(key, _)| is_named(key)).map(|(_, value)| value.expr())
}

/// Only such text can be written between quotes as it is.
fn constraint_in(value: &Expression) -> Option<&str> {
    value.as_str().filter(|text| text.chars().all(|c| c.is_ascii_alphanumeric() || " .,=!<>~-+".contains(c)))
}

pub(super) fn rewrite(module: &Module, origins: &Origins, loosened: &BTreeSet<String>) {
    let (block, settings) =
        (requirements(module).next(), module.blocks("terraform").find(|(file, _)| file.is_editable));
    let home = block.or(settings).map(|(file, _)| file).or(module.versions_file());
    let Some(home) = home.filter(|file| file.is_editable && !module.has_providers_in_json) else { return };
    let mut wanted = take_stray_constraints(module);
    for name in used(module).filter(|_| origins.are_missing) {
        wanted.entry(name).or_default();
    }
    let writer = Writer { file: home, origins, loosened };
    for entry in block.iter().flat_map(|(_, block)| block.body.attributes()) {
        writer.complete(entry, wanted.remove(entry.key.as_str()).unwrap_or_default());
    }
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    wanted.retain(|name, _| name != BUILT_IN && is_name(name));
    if wanted.is_empty() {
        return;
    }
    let at = block.or(settings).map_or(home.text.len(), |(_, block)| range(block).start);
    let entry = |(name, constraints): (&String, &Vec<String>)| {
        let source = origins.source_of(name);
        writer.say(name, at, format!("comes from {source}"));
        format!("{name} = {}\n", object(&source, writer.version(name, &source, constraints, at), ""))
    };
    let entries: String = wanted.iter().map(entry).collect();
    let whole = nested("required_providers", &entries);
    match (block, settings) {
        (Some((_, block)), _) => home.append(block, &entries),
        (_, Some((_, settings))) if settings.body.is_empty() => home.append(settings, &whole),
        (_, Some((_, settings))) => home.append(settings, &format!("\n{whole}")),
        _ => {
            let gap = if home.text.is_empty() { 0 } else { 2 - usize::from(home.text.ends_with('\n')) };
            home.replace(at..at, "\n".repeat(gap) + &nested("terraform", &whole));
        }
    }
}

fn nested(kind: &str, lines: &str) -> String {
    format!("{kind} {{\n{}}}\n", lines.lines().map(|line| format!("  {line}\n")).collect::<String>())
}

fn object(source: &str, version: Option<String>, indent: &str) -> String {
    let lines = match version {
        Some(version) => format!("source  = \"{source}\"\n{indent}  version = \"{version}\""),
        None => format!("source = \"{source}\""),
    };
    format!("{{\n{indent}  {lines}\n{indent}}}")
}

/// The local name of each provider that the module configures or has a resource of.
fn used(module: &Module) -> impl Iterator<Item = String> {
    let of_resource = |(file, block): (&File, &Block)| {
        let chosen = block.body.get_attribute("provider").map(|it| file.text[range(&it.value)].trim_matches('"'));
        let name = chosen.map_or_else(|| label(block, 0).split('_').next(), |chosen| chosen.split('.').next());
        name.unwrap_or_default().to_owned()
    };
    let configured = module.blocks("provider").map(|(_, block)| label(block, 0).to_owned());
    module.blocks("resource").chain(module.blocks("data")).map(of_resource).chain(configured)
}

/// Removes the versions in `provider` blocks and in a second `required_providers`, and returns them by provider.
fn take_stray_constraints(module: &Module) -> BTreeMap<String, Vec<String>> {
    let mut taken: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (file, block) in module.blocks("provider").filter(|(file, _)| file.is_editable) {
        let Some(version) = block.body.get_attribute("version") else { continue };
        let Some(constraint) = constraint_in(&version.value) else { continue };
        taken.entry(label(block, 0).to_owned()).or_default().push(constraint.to_owned());
        file.remove_attribute(version);
        file.say(&address(block), "version", range(&version.key).start, "moves to required_providers");
    }
    for (file, block) in requirements(module).skip(1).filter(|(file, _)| file.is_editable) {
        let entry = |it: &Attribute| Some((it.key.as_str().to_owned(), constraint_in(&it.value)?.to_owned()));
        let entries: Option<Vec<_>> = block.body.attributes().map(entry).collect();
        let Some(entries) = entries.filter(|_| !file.text[range(block)].contains(['#', '/'])) else { continue };
        entries.into_iter().for_each(|(name, constraint)| taken.entry(name).or_default().push(constraint));
        file.remove(range(block));
        file.say("terraform", "required_providers", range(block).start, "joins the module's first such block");
    }
    taken
}

struct Writer<'a> {
    file: &'a File,
    origins: &'a Origins,
    loosened: &'a BTreeSet<String>,
}

impl Writer<'_> {
    fn say(&self, name: &str, at: usize, what: String) {
        self.file.say(&format!("provider.{name}"), "", at, what);
    }

    fn version(&self, name: &str, source: &str, constraints: &[String], at: usize) -> Option<String> {
        let mut seen = BTreeSet::new();
        let all: Vec<&str> = constraints.iter().map(|it| it.trim()).filter(|it| seen.insert(*it)).collect();
        let (all, kind) = (Some(all.join(", ")).filter(|all| !all.is_empty())?, source.rsplit('/').next()?);
        let loose = constraints::loosened(&all);
        if !self.loosened.contains(&kind.to_lowercase()) || loose == all {
            return Some(all);
        }
        self.say(name, at, format!("allows {loose}, because the new engine finds no release within {all}"));
        Some(loose)
    }

    /// Brings an entry that is there already up to date. `moved` are the constraints that come from elsewhere.
    fn complete(&self, entry: &Attribute, moved: Vec<String>) {
        let (file, name, at) = (self.file, entry.key.as_str(), range(&entry.key).start);
        let written = if entry.value.as_str().is_some() { Some(&entry.value) } else { field(&entry.value, "version") };
        let own = written.and_then(constraint_in);
        if name == BUILT_IN || written.is_some() && own.is_none() {
            return;
        }
        let declared = field(&entry.value, "source").and_then(Expression::as_str);
        let source = declared.map_or_else(|| self.origins.source_of(name), str::to_owned);
        let constraints: Vec<_> = own.map(str::to_owned).into_iter().chain(moved).collect();
        let version = self.version(name, &source, &constraints, at);
        let lacks_source = declared.is_none() && self.origins.are_missing;
        if lacks_source {
            self.say(name, at, format!("comes from {source}"));
            if entry.value.as_str().is_some() {
                return file.replace(range(&entry.value), object(&source, version, file.indent(at)));
            }
            self.prepend(entry, "source", &source);
        }
        match (written, version) {
            (Some(written), Some(new)) if own.map(str::trim) != Some(new.as_str()) => {
                file.replace(range(written), format!("\"{new}\""));
            }
            (None, Some(new)) => self.prepend(entry, "version", &new),
            _ => {}
        }
    }

    /// A new field goes first, where it needs no look at the signs of the others.
    fn prepend(&self, entry: &Attribute, key: &str, value: &str) {
        let Some(fields) = entry.value.as_object() else { return };
        let first = fields.iter().next().map_or(range(&entry.value).start + 1, |(key, _)| range(key).start);
        let is_on_its_own_line = self.file.text[range(&entry.value).start..first].contains('\n');
        let gap = if is_on_its_own_line { format!("\n{}", self.file.indent(first)) } else { ", ".to_owned() };
        self.file.replace(first..first, format!("{key} = \"{value}\"{gap}"));
    }
}
