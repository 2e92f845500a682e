//! JSON documents whose meaning Lockhouse works out itself.

use lockhouse_domain::{Error, Secret};
use lockhouse_execution::{
    Migration, Shown, StateDocument, fuzzing as execution, managed_objects, overwritten_values,
    rewrite::{Sources, findings},
    sensitive_in_plan, state_header, state_header_from, state_with,
};
use lockhouse_infra::contracts::fuzzing as contracts;

use crate::input::{assert_inside, json};

/// The seeds hold it in many places.
const SECRET: &str = "hunter2-hunter2";
const EARLIER_STATE: &[u8] = include_bytes!("../../seeds/state/resources.json");

fn assert_hidden(shown: &Shown) {
    assert!(!matches!(shown, Shown::Value(text) if text.contains(SECRET)), "the secret shows in {shown:?}");
}

pub fn state(input: &[u8]) -> Option<()> {
    let header = state_header(input).ok();
    let streamed = state_header_from(input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input)).ok();
    assert_eq!(header, streamed, "it reads the same whole and in pieces");
    let header = header?;
    let moved = state_header(&state_with(input, "other", 9).unwrap()).unwrap();
    assert_eq!((&*moved.lineage, moved.serial, moved.resource_count), ("other", 9, header.resource_count));

    let migration = Migration {
        engine_version: "1.11.5".to_owned(),
        providers: vec!["example.com/team/random".to_owned()],
        sensitive_outputs: vec!["address".to_owned(), "key".to_owned()],
    };
    if let Ok(migrated) = migration.apply(input) {
        assert_eq!(state_header(&migrated).unwrap().serial, header.serial);
    }
    managed_objects(input);
    overwritten_values(EARLIER_STATE, input);

    let [earlier, state] = [EARLIER_STATE, input].map(|it| StateDocument::parse(it, &[Secret::new(SECRET)]).ok());
    let (earlier, state) = (earlier?, state?);
    state.resources().iter().flat_map(|it| &it.attributes).for_each(|(_, shown)| assert_hidden(shown));
    assert!(state.outputs().iter().all(|it| it.sensitive || !it.value.to_string().contains(SECRET)));
    let diff = StateDocument::diff(&earlier, &state);
    diff.resources.iter().flat_map(|it| &it.attributes).for_each(|row| assert_hidden(&row.after));
    diff.outputs.iter().for_each(|output| assert_hidden(&output.after));
    Some(())
}

pub fn plan(input: &[u8]) -> Option<()> {
    sensitive_in_plan(input);
    execution::drift_plan(input).map(|plan| findings(&plan, &Sources::default()));
    let summary = execution::plan_summary(input, &[Secret::new(SECRET)])?;
    let rows = summary.resources.iter().chain(&summary.drift).flat_map(|it| &it.attributes);
    rows.flat_map(|it| [&it.before, &it.after]).for_each(assert_hidden);
    summary.outputs.iter().flat_map(|it| [&it.before, &it.after]).for_each(assert_hidden);
    Some(())
}

/// An object with `data`, and with schemas by the names of their files.
pub fn schema(input: &[u8]) -> Option<()> {
    let files = json(input)?;
    let read = |path: &str| {
        assert_inside(path);
        Ok::<_, Error>(files.get(path).map(ToString::to_string))
    };
    let old = contracts::load_schema("old", &read).ok()?;
    contracts::schema_faults(&old, &files["data"]);
    let new = contracts::load_schema("new", &read).ok()?;
    contracts::lost_promise(&old, &new);
    contracts::lost_promise(&new, &old);
    Some(())
}
