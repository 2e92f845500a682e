//! Ids for what this API names and Lockhouse does not. Each is made from the names that Lockhouse has.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use lockhouse_domain::{Error, Result, RunId, WorkspaceId, text::quoted};
use lockhouse_infra::variables::VariableKind;

/// The number of a state version that stands for whichever is current.
pub const CURRENT: i64 = 0;

fn encode(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(text)
}

fn decode(text: &str) -> Option<String> {
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok().filter(|text| !text.contains('\0'))
}

fn random_part(id: &str) -> &str {
    id.split_once('-').map_or(id, |(_, rest)| rest)
}

fn parse<T>(id: &str, prefix: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<T> {
    id.strip_prefix(prefix).and_then(read).ok_or_else(|| Error::not_found(quoted(id)))
}

/// `phase` is `plan` or `apply`.
pub fn phase(phase: &str, run: &RunId) -> String {
    format!("{phase}-{}", random_part(run.as_str()))
}

pub fn run_of(phase: &str, id: &str) -> Result<RunId> {
    parse(id, phase, |rest| format!("run{rest}").parse().ok())
}

pub fn state_version(workspace: &WorkspaceId, number: i64) -> String {
    format!("sv-{}-{number}", random_part(workspace.as_str()))
}

fn version_in(text: &str) -> Option<(WorkspaceId, i64)> {
    let (workspace, number) = text.split_once('-')?;
    Some((format!("ws-{workspace}").parse().ok()?, number.parse().ok()?))
}

pub fn state_version_of(id: &str) -> Result<(WorkspaceId, i64)> {
    parse(id, "sv-", version_in)
}

pub fn output(workspace: &WorkspaceId, number: i64, name: &str) -> String {
    format!("wsout-{}-{number}.{}", random_part(workspace.as_str()), encode(name))
}

pub fn output_of(id: &str) -> Result<((WorkspaceId, i64), String)> {
    parse(id, "wsout-", |rest| rest.split_once('.').and_then(|(version, name)| version_in(version).zip(decode(name))))
}

pub fn variable(kind: VariableKind, key: &str) -> String {
    format!("var-{}", encode(&format!("{kind} {key}")))
}

pub fn variable_of(id: &str) -> Result<(VariableKind, String)> {
    parse(id, "var-", |rest| {
        decode(rest)?.split_once(' ').and_then(|(kind, key)| Some((kind.parse().ok()?, key.to_owned())))
    })
}

pub fn project(name: &str) -> String {
    format!("prj-{}", encode(name))
}

pub fn project_of(id: &str) -> Result<String> {
    parse(id, "prj-", decode)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_id_reads_back_and_is_one_word_of_a_path() {
        let (mut rng, workspace, run) = (fastrand::Rng::with_seed(7), WorkspaceId::random(), RunId::random());
        assert_eq!(run_of("plan", &phase("plan", &run)).unwrap(), run);
        assert!(run_of("apply", &phase("plan", &run)).is_err());
        for _ in 0..500 {
            let pieces = ["a", "-", ".", " ", "/", "é", "?", "~", "0"];
            let name: String = (0..rng.usize(..12)).map(|_| rng.choice(pieces).unwrap()).collect();
            let (number, kind) = (rng.i64(0..), *rng.choice(VariableKind::ALL).unwrap());
            let ids = [output(&workspace, number, &name), variable(kind, &name), project(&name)];
            assert!(ids.concat().chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)), "{ids:?}");
            assert_eq!(output_of(&ids[0]).unwrap(), ((workspace.clone(), number), name.clone()));
            assert_eq!(variable_of(&ids[1]).unwrap(), (kind, name.clone()));
            assert_eq!(project_of(&ids[2]).unwrap(), name);
            assert_eq!(state_version_of(&state_version(&workspace, number)).unwrap(), (workspace.clone(), number));
        }
    }
}
