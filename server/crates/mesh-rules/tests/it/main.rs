//! The rules, through the crate's public face.

mod cases;
mod diff;
mod input;
mod policy;
mod property;
mod rules;
mod talk;
mod values;

use std::path::Path;

use lockhouse_mesh_rules::{Finding, Policy, Reading, Source, View, check};

/// `@` stands for `.svc.cluster.local`.
fn object(kind: &str, name: &str, spec: &str) -> String {
    let (namespace, name) = name.split_once('/').unwrap();
    let version = if matches!(kind, "Service" | "Pod") { "v1" } else { "networking.istio.io/v1" };
    let spec = spec.replace('@', ".svc.cluster.local");
    format!(
        "---\napiVersion: {version}\nkind: {kind}\nmetadata: {{name: {name}, namespace: {namespace}}}\nspec: {{{spec}}}\n"
    )
}

/// Routes `host` to one of its subsets.
fn route(name: &str, host: &str, subset: &str) -> String {
    object(
        "VirtualService",
        name,
        &format!("http: [{{route: [{{destination: {{host: '{host}', subset: {subset}}}}}]}}]"),
    )
}

fn rule(name: &str, host: &str, subsets: &str, more: &str) -> String {
    let subsets: Vec<_> =
        subsets.split_whitespace().map(|it| format!("{{name: {it}, labels: {{version: {it}}}}}")).collect();
    object("DestinationRule", name, &format!("host: '{host}', subsets: [{}], {more}", subsets.join(", ")))
}

fn policy(text: &str) -> Policy {
    Policy::parse("policy.toml", text, Path::new("")).unwrap()
}

fn read(text: &str, policy: &Policy) -> Reading {
    let mut reading = Reading::default();
    reading.add(Source::new("a.yaml", text.to_owned()), policy, None);
    reading
}

#[track_caller]
fn lint_with(policy: &Policy, before: Option<&str>, text: &str) -> Vec<Finding> {
    let (mut after, base) = (read(text, policy), read(before.unwrap_or_default(), policy));
    assert_eq!([&after.unreadable, &base.unreadable], [&[], &[]], "{text}");
    after.inventory.hide_deleted_since(&base.inventory);
    let (after, earlier) = (&after.inventory, View(vec![&base.inventory]));
    let found = check(policy, after, &View(vec![after]), before.map(|_| &earlier), false);
    policy.settle(found, "2030-06-15T12:00:00Z".parse().unwrap())
}

#[track_caller]
fn lint(text: &str) -> Vec<Finding> {
    lint_with(&Policy::default(), None, text)
}

/// The objects that one rule objects to, with `?` after a warning.
fn named(findings: &[Finding], rule: &str) -> String {
    let of_rule = findings.iter().filter(|it| it.rule == rule);
    of_rule
        .map(|it| format!("{}/{}{}", it.namespace, it.name, if it.is_error() { "" } else { "?" }))
        .collect::<Vec<_>>()
        .join(" ")
}
