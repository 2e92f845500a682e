//! Reads an `atlantis.yaml`, and says what of it has no counterpart here.

use std::collections::BTreeMap;

use lockhouse_domain::{
    EngineKind, Error, Result,
    text::{quoted, shortened},
};
use lockhouse_execution::{check_version, clean_directory, joined};
use serde::Deserialize;
use serde_json::Value;

use super::onboarding::Candidate;

pub(super) const FILE: &str = "atlantis.yaml";
/// What every workspace does by itself.
const COVERED: &[&str] = &[
    "*.tf",
    "*.tf*",
    "**/*.tf",
    "**/*.tf*",
    "*.tfvars",
    "**/*.tfvars",
    ".terraform.lock.hcl",
    "**/.terraform.lock.hcl",
];

#[derive(Deserialize)]
struct File {
    projects: Option<Vec<Project>>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct Project {
    name: Option<String>,
    dir: String,
    workspace: Option<String>,
    terraform_version: Option<String>,
    terraform_distribution: Option<String>,
    autoplan: Option<Autoplan>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

#[derive(Deserialize, Default)]
struct Autoplan {
    enabled: Option<bool>,
    when_modified: Option<Vec<String>>,
}

pub(super) fn projects(text: &str) -> Result<Vec<Candidate>> {
    let refuse = |cause: String| {
        Error::invalid("repo", format!("{FILE}: {}", shortened(&cause, 600)))
            .hint("correct the file, or create the workspaces one by one")
    };
    let file: Option<File> = serde_saphyr::from_str(text).map_err(|cause| refuse(cause.to_string()))?;
    let (projects, others) = file.map(|file| (file.projects.unwrap_or_default(), file.others)).unwrap_or_default();
    let dropped = others.keys().filter(|key| !["version", "workflows"].contains(&key.as_str()));
    let dropped: Vec<_> = dropped.map(|key| format!("The file's {} is not carried over.", quoted(key))).collect();
    let projects = projects.into_iter().enumerate();
    projects
        .map(|(index, project)| {
            let mut found =
                candidate(project).map_err(|error| refuse(format!("projects[{index}]: {}", error.message)))?;
            found.notes.extend(dropped.iter().cloned());
            Ok(found)
        })
        .collect()
}

fn candidate(project: Project) -> Result<Candidate> {
    let Project { name, dir, workspace, terraform_version, terraform_distribution, autoplan, others } = project;
    let (dir, autoplan, workspace) =
        (clean_directory(&dir)?, autoplan.unwrap_or_default(), workspace.filter(|name| name != "default"));
    let mut notes = Vec::new();
    notes.extend(workspace.iter().map(|name| {
        format!("It uses the Terraform workspace {}. Here terraform.workspace is always \"default\": pass a variable instead, and bring its state with `lockhouse state push`.", quoted(name))
    }));
    notes.extend(others.keys().map(|key| match key.as_str() {
        "workflow" => "Its custom workflow is not carried over. Set what that passed as variables.".to_owned(),
        "apply_requirements" => "Its apply_requirements are not carried over. Apply before merge always needs an approved, mergeable pull request.".to_owned(),
        key => format!("Its {} is not carried over.", quoted(key)),
    }));
    if autoplan.enabled == Some(false) {
        notes.push("Its autoplan is off, so pull requests do not plan it, not even on request.".to_owned());
    }
    let (exclusions, patterns): (Vec<_>, Vec<_>) =
        autoplan.when_modified.unwrap_or_default().into_iter().partition(|pattern| pattern.starts_with('!'));
    notes.extend(
        (!exclusions.is_empty()).then(|| "The exclusions in its when_modified are not carried over.".to_owned()),
    );
    let engine_version = terraform_version.as_deref().map(check_version).transpose()?;
    Ok(Candidate {
        name: name
            .unwrap_or_else(|| [Some(dir.clone()), workspace].into_iter().flatten().collect::<Vec<_>>().join("-")),
        engine: Some(if terraform_distribution.as_deref() == Some("opentofu") {
            EngineKind::Tofu
        } else {
            EngineKind::Terraform
        })
        .filter(|_| terraform_distribution.is_some() || engine_version.is_some()),
        engine_version,
        plan_pull_requests: autoplan.enabled != Some(false),
        also_watch: patterns
            .iter()
            .filter(|pattern| !COVERED.contains(&pattern.as_str()))
            .filter_map(|pattern| joined(&dir, pattern))
            .collect(),
        notes,
        ..Candidate::at(dir)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anchors_comments_and_crlf_read_like_a_clean_file() {
        let text = "# ours\r\nversion: 3\r\nprojects:\r\n- &base\r\n  dir: ./envs/a/\r\n  terraform_version: v1.5.7\r\n  autoplan: {when_modified: ['*.tf', '../../shared/*.json']}\r\n\
                    - <<: *base\r\n  name: b\r\n  workspace: eu\r\n  workflow: custom\r\n";
        let [a, b] = &projects(text).unwrap()[..] else { panic!("two projects") };
        assert_eq!(
            (a.name.as_str(), a.dir.as_str(), a.engine, a.engine_version.as_deref()),
            ("envs/a", "envs/a", Some(EngineKind::Terraform), Some("1.5.7"))
        );
        assert_eq!((&b.also_watch, b.notes.len(), a.notes.len()), (&vec!["shared/*.json".to_owned()], 2, 0));
        let quiet = &projects("automerge: true\nprojects: [{dir: a, autoplan: {enabled: false}}]").unwrap()[0];
        assert!(quiet.notes[0].contains("autoplan is off") && quiet.notes[1].contains("automerge"));
        assert!(projects("").unwrap().is_empty() && projects("version: 3").unwrap().is_empty());
    }

    #[test]
    fn a_fault_names_its_place_and_damage_never_panics() {
        assert!(projects("projects:\n- dir: a\n- name: b\n").unwrap_err().message.contains("line 3"));
        assert!(projects("projects: [{dir: ../x}]").unwrap_err().message.contains("projects[0]"));
        let (whole, mut rng) =
            ("projects:\n- &a {dir: é, autoplan: {when_modified: ['../x']}}\n- *a\n", fastrand::Rng::with_seed(12));
        for _ in 0..500 {
            let damaged: String = whole.chars().filter(|_| rng.u8(..20) > 0).collect();
            assert!(projects(&damaged).into_iter().flatten().all(|it| !it.dir.split('/').any(|part| part == "..")));
        }
    }
}
