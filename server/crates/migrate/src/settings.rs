//! The source's settings in Lockhouse's terms.

use lockhouse_api::{
    Result,
    workspaces::{Workspace, WorkspaceSettings},
};
use lockhouse_domain::{
    check_label,
    text::{self, quoted, shell_word, shortened},
};
use lockhouse_execution::{check_version, clean_directory};

use crate::{
    Migration, Omission,
    leftovers::unchecked,
    source::{documents::Original, unless_absent},
    state::State,
    tags,
};

const LONGEST_DESCRIPTION: usize = 500;
const MOST_READERS: usize = 200;
const OLDEST_THAT_RUNS: semver::Version = semver::Version::new(0, 15, 3);

/// All but the engine's version, which may depend on the state, and the repository, which comes last.
pub async fn translate(
    migration: &Migration<'_>,
    original: &Original,
    name: &str,
    omissions: &mut Vec<Omission>,
) -> Result<WorkspaceSettings> {
    let settings = &original.attributes;
    let project = migration.organization.project_of(original);
    let given = settings.description.as_deref().unwrap_or_default();
    let description = text::prose("description", given, LONGEST_DESCRIPTION).unwrap_or_else(|error| {
        let step = format!("lockhouse workspace update {name} --description TEXT");
        omissions.push(Omission::new("description", format!("a part of the description: {error}"), step));
        shortened(&given.replace(char::is_control, " "), LONGEST_DESCRIPTION - 1)
    });
    Ok(WorkspaceSettings {
        description: Some(description),
        dir: Some(clean_directory(settings.working_directory.as_deref().unwrap_or_default())?),
        environment: migration.request.environment.clone(),
        engine: Some("terraform".to_owned()),
        tags: Some(tags::fitted(&original.id, project, migration.source.tags(original).await?, omissions)),
        state_only: Some(settings.execution_mode.as_deref() == Some("local")),
        state_readers: Some(readers(migration, original, omissions).await?),
        on_push: Some("nothing".to_owned()),
        plan_pull_requests: Some(false),
        check_drift: Some(false),
        ..Default::default()
    })
}

/// Lockhouse keeps an exact version. Where the source has "latest" or a constraint, the state says which one ran.
pub fn engine_version(
    original: &Original,
    state: Option<&State>,
    name: &str,
    omissions: &mut Vec<Omission>,
) -> Option<String> {
    let asked = original.attributes.terraform_version.as_deref().unwrap_or("latest");
    let version = check_version(asked.trim_start_matches(['=', ' '])).ok().or_else(|| {
        let ran = state.and_then(|state| check_version(&state.header.engine_version).ok());
        let taken =
            ran.as_ref().map_or("the server's newest".to_owned(), |ran| format!("{ran}, which wrote the state"));
        let what = format!("the Terraform version {}: the workspace stays on {taken}", quoted(asked));
        omissions.push(Omission::new("version_constraint", what, format!("to move on: {}", upgrade(name))));
        ran
    })?;
    if semver::Version::parse(&version).is_ok_and(|version| version < OLDEST_THAT_RUNS) {
        let what = format!("the ability to run: Terraform {version} is older than {OLDEST_THAT_RUNS}");
        omissions.push(Omission::new("old_version", what, upgrade(name)));
    }
    Some(version)
}

fn upgrade(name: &str) -> String {
    format!("lockhouse upgrade {name} --to VERSION")
}

/// Settings are copied once, since a person may have changed them on either side. Later differences are listed.
pub fn differences(copy: &Workspace, wanted: &WorkspaceSettings) -> Option<Omission> {
    let mut flags = Vec::new();
    for (flag, wanted, has) in [
        ("--dir", &wanted.dir, Some(&copy.dir)),
        ("--engine-version", &wanted.engine_version, copy.engine_version.as_ref()),
    ] {
        flags
            .extend(wanted.iter().filter(|wanted| Some(*wanted) != has).map(|it| format!("{flag}={}", shell_word(it))));
    }
    for (flag, wanted, has) in
        [("--tag", &wanted.tags, &copy.tags), ("--state-reader", &wanted.state_readers, &copy.state_readers)]
    {
        if let Some(wanted) = wanted.as_ref().filter(|wanted| wanted.iter().any(|one| !has.contains(one))) {
            flags.extend(wanted.iter().map(|one| format!("{flag}={}", shell_word(one))));
        }
    }
    let step = format!("to take the source's: lockhouse workspace update {} {}", copy.name, flags.join(" "));
    (!flags.is_empty()).then(|| Omission::new("changed_settings", "settings that differ from Lockhouse's", step))
}

/// A reader is taken to move to the same service, with the same prefix, now or later.
async fn readers(migration: &Migration<'_>, original: &Original, omissions: &mut Vec<Omission>) -> Result<Vec<String>> {
    let Migration { source, request, organization, .. } = migration;
    let step =
        "for other services or environments, give the whole list anew: lockhouse workspace update --state-reader";
    if original.attributes.global_remote_state == Some(true) {
        let what = format!("reading of its state by the whole organization: only {} may", request.service);
        omissions.push(Omission::new("state_readers", what, step));
        return Ok(vec![format!("{}/*", request.service)]);
    }
    let names: Vec<_> = if original.attributes.project_remote_state == Some(true) {
        let others = organization.workspaces.iter().filter(|other| other.id != original.id);
        let neighbours = others.filter(|other| other.related("project") == original.related("project"));
        neighbours.map(|neighbour| neighbour.attributes.name.clone()).collect()
    } else {
        let consumers = unless_absent(source.state_consumers(&original.id).await)?;
        omissions.extend(consumers.is_none().then(|| unchecked(&["state readers"])));
        consumers.into_iter().flatten().map(|consumer| consumer.attributes.name).collect()
    };
    let (mut readers, mut left_out) = (Vec::new(), Vec::new());
    for name in names.iter().map(|name| request.name_for(name)) {
        match check_label("name", &name) {
            Ok(()) if readers.len() < MOST_READERS => readers.push(format!("{}/{name}", request.service)),
            _ => left_out.push(quoted(&name)),
        }
    }
    if !left_out.is_empty() {
        let step = "once they are in Lockhouse, give the whole list anew: lockhouse workspace update --state-reader";
        omissions.push(Omission::new(
            "state_readers",
            format!("reading of its state by {}", left_out.join(", ")),
            step,
        ));
    }
    Ok(readers)
}
