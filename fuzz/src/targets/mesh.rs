//! Manifests, and the files around a mesh.

use std::{path::Path, sync::LazyLock};

use lockhouse_domain::Time;
use lockhouse_mesh_rules::{
    Policy, Reading, Source, View, check,
    diff::{self, Rendering},
    fix, picture, report, values,
};

use super::code::module_files;
use crate::input::{assert_inside, json, text};

const ROUTES: &[u8] = include_bytes!("../../seeds/manifests/routes.yaml");
static POLICY: LazyLock<Policy> = LazyLock::new(Policy::default);

fn source(input: &[u8]) -> Option<Source> {
    Source::decode("mesh.yaml".to_owned(), input.to_vec()).ok()
}

/// `None` if the file cannot be read.
fn lint(input: &[u8], policy: &Policy) -> Option<Reading> {
    let mut reading = Reading::default();
    reading.add(source(input)?, policy, None);
    let found = check(policy, &reading.inventory, &View(vec![&reading.inventory]), None, false);
    let found = policy.settle(found, Time::from_millis(0).timestamp());
    assert!(!report::text(&found).contains(|c: char| c.is_control() && c != '\n'));
    let annotations = report::github(&found, &reading.unreadable);
    assert_eq!(annotations.lines().count(), found.len() + reading.unreadable.len(), "one line each");
    reading.unreadable.is_empty().then_some(reading)
}

fn rendering(input: &[u8]) -> Option<Rendering> {
    let mut rendering = Rendering::default();
    rendering.add(&source(input)?).ok().map(|()| rendering)
}

pub fn manifests(input: &[u8]) -> Option<()> {
    static EARLIER: LazyLock<Rendering> = LazyLock::new(|| rendering(ROUTES).unwrap());
    let reading = lint(input, &POLICY)?;
    picture::hosts(&POLICY, &reading.inventory);
    for fixed in fix::short_names(&reading.inventory) {
        let again = lint(fixed.text.as_bytes(), &POLICY).unwrap_or_else(|| panic!("it is now:\n{}", fixed.text));
        assert_eq!(again.checked(), reading.checked());
    }
    let rendering = rendering(input)?;
    assert!(diff::between(&rendering, &rendering).is_empty());
    diff::text(&diff::between(&EARLIER, &rendering));
    Some(())
}

pub fn policy(input: &[u8]) -> Option<()> {
    lint(ROUTES, &Policy::parse("policy.toml", text(input)?, Path::new(".")).ok()?).map(drop)
}

pub fn helm_values(input: &[u8]) -> Option<()> {
    let yaml = values::convert(&source(input)?).ok()?.yaml();
    assert!(rendering(yaml.as_bytes()).is_some(), "it wrote:\n{yaml}");
    Some(())
}

pub fn admission(input: &[u8]) -> Option<()> {
    let review = json(input)?;
    let answer = lockhouse_mesh::fuzzing::admit(review.clone(), &POLICY).ok()?;
    assert_eq!(answer["response"]["uid"], review["request"]["uid"]);
    Some(())
}

pub fn istio_toml(input: &[u8]) -> Option<()> {
    for path in lockhouse_infra::mesh::fuzzing::install_paths(&module_files(input)?).ok()? {
        assert_inside(path.strip_prefix("./").expect("no tool takes it for a flag"));
    }
    Some(())
}
