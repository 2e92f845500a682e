//! The copy of one workspace. All is read before anything is written, and each write can be repeated.

use lockhouse_api::{
    Result,
    workspaces::{NewWorkspace, Workspace, WorkspaceSettings},
};
use lockhouse_domain::{Error, ErrorKind, check_label, text::shell_word};

use crate::{
    Migration, Omission, Outcome, WorkspaceReport, leftovers, repository, settings,
    source::{documents::Original, unless_absent},
    state::{self, Standing, State},
    tags::marker,
    variables,
};

pub async fn copy(migration: &Migration<'_>, listed: &Original) -> WorkspaceReport {
    let source = listed.attributes.name.clone();
    let mut report = WorkspaceReport { name: migration.request.name_for(&source), source, ..Default::default() };
    if let Err(problem) = try_copy(migration, &listed.id, &mut report).await {
        report.outcome = if problem.is(ErrorKind::Locked) { Outcome::Skipped } else { Outcome::Failed };
        report.reason = Some(problem);
    }
    report
}

async fn try_copy(migration: &Migration<'_>, id: &str, report: &mut WorkspaceReport) -> Result<()> {
    let Migration { source, client, request, .. } = migration;
    let name = report.name.clone();
    let earlier = earlier_copy(migration, id, &name).await?;
    let original = source.workspace(id).await?;
    check_readable(&original, request.lock)?;
    let mut omissions = Vec::new();
    let offers = variables::in_force(source, &original, &mut omissions).await?;
    let mut wanted = settings::translate(migration, &original, &name, &mut omissions).await?;

    report.source_locked = original.attributes.locked == Some(true);
    if request.lock && !report.source_locked {
        lock(migration, id, &name).await?;
        report.source_locked = true;
    }
    let theirs = State::current(source, &original).await?;
    let standing = match earlier {
        Some(_) => state::standing(migration, &original, &name, theirs.as_ref()).await?,
        None => Standing::Behind(None),
    };
    if standing == Standing::Ahead {
        report.outcome = Outcome::MovedOn;
        return Ok(());
    }
    wanted.engine_version = settings::engine_version(&original, theirs.as_ref(), &name, &mut omissions);

    let present = match earlier {
        Some(earlier) => {
            omissions.extend(settings::differences(earlier, &wanted));
            client.variables(&name).await?
        }
        None if request.dry_run => Vec::new(),
        None => create(migration, &name, wanted, &mut omissions).await.map(|()| Vec::new())?,
    };
    if let (Some(theirs), Standing::Behind(replaces)) = (theirs, standing) {
        let summary = theirs.summary();
        if !request.dry_run {
            theirs.push(client, &name, replaces).await?;
        }
        report.state = Some(summary);
    }
    variables::copy(migration, &offers, &present, report).await?;
    // Last, so that there is no code to run until the state and the variables are there.
    let has_connected = repository::connect(migration, &original, earlier, report).await?;

    report.not_copied.extend(omissions);
    report.not_copied.extend(leftovers::of_workspace(migration, &original).await);
    report.outcome = match earlier {
        None => Outcome::Created,
        Some(_) if has_connected || report.state.is_some() || !report.variables.is_empty() => Outcome::Updated,
        Some(_) => Outcome::Unchanged,
    };
    Ok(())
}

/// Sharing a state takes a right of its own, which someone who may migrate can lack.
async fn create(
    migration: &Migration<'_>,
    name: &str,
    settings: WorkspaceSettings,
    omissions: &mut Vec<Omission>,
) -> Result<()> {
    let mut new = NewWorkspace { name: name.to_owned(), service: migration.request.service.clone(), settings };
    match migration.client.create_workspace(&new).await {
        Err(problem) if problem.field.as_deref() == Some("state_readers") => {
            let readers = new.settings.state_readers.take().into_iter().flatten();
            let flags: String = readers.map(|reader| format!(" --state-reader {}", shell_word(&reader))).collect();
            let step = format!("ask an admin for: lockhouse workspace update {name}{flags}");
            omissions.push(Omission::new("state_readers", format!("the readers of its state: {problem}"), step));
            migration.client.create_workspace(&new).await.map(drop)
        }
        outcome => outcome.map(drop),
    }
}

/// Refuses a name that is not free, and a second copy, which would manage the same resources.
async fn earlier_copy<'a>(migration: &'a Migration<'_>, id: &str, name: &str) -> Result<Option<&'a Workspace>> {
    if let Some(copy) = migration.present.iter().find(|it| it.sandbox.is_none() && it.tags.contains(&marker(id))) {
        if copy.name == name && copy.service == migration.request.service {
            return Ok(Some(copy));
        }
        let error = Error::conflict(format!("it was copied before, as {} of {}", copy.name, copy.service));
        return Err(error.hint("give the same --service and --prefix as then, or delete that copy").into());
    }
    check_label("name", name).map_err(|error| error.hint("rename it at the source, or give another --prefix"))?;
    let holder = match migration.present.iter().find(|it| it.name.eq_ignore_ascii_case(name)) {
        Some(namesake) => format!("a workspace of {} that is no copy of this one", namesake.service),
        None if name == "new" => "Lockhouse itself".to_owned(),
        None => match unless_absent(migration.client.workspace(name).await) {
            Ok(None) => return Ok(None),
            Err(problem) if !problem.is(ErrorKind::Forbidden) => return Err(problem),
            _ => "another service".to_owned(),
        },
    };
    let error = Error::conflict(format!("the name {name} is taken by {holder}"));
    Err(error.hint("names are shared by all services: migrate this one with --prefix").into())
}

fn check_readable(original: &Original, is_to_lock: bool) -> Result<()> {
    check_idle(original)?;
    let must_lock = is_to_lock && original.attributes.locked != Some(true);
    let needs = [
        (true, "can-read-variable", "read its variables"),
        (true, "can-read-state-versions", "read its state"),
        (must_lock, "can-lock", "lock it"),
    ];
    match needs.iter().find(|(is_needed, right, _)| *is_needed && original.attributes.permissions[right] == false) {
        Some((.., deed)) => Err(Error::forbidden(format!("the source's token may not {deed}"))
            .hint("use the token of an owner, or of an admin of the workspace")
            .into()),
        None => Ok(()),
    }
}

/// A lock that was set by hand keeps the state still, which is what a copy wants. An engine takes one to write.
fn check_idle(original: &Original) -> Result<()> {
    let reason = original.attributes.locked_reason.as_deref().filter(|_| original.attributes.locked == Some(true));
    if matches!(reason, Some("Locked by Terraform" | "Locked by OpenTofu")) {
        let error = Error::new(ErrorKind::Locked, "a command on somebody's machine holds its lock at the source");
        return Err(error.hint("let it end, or unlock the workspace if it has died, then migrate again").into());
    }
    match original.related("locked-by").filter(|_| original.related_type("locked-by") == Some("runs")) {
        Some(run) => Err(Error::new(ErrorKind::Locked, format!("the run {run} is in progress at the source"))
            .hint("let it end or discard it, then migrate again")
            .into()),
        None => Ok(()),
    }
}

async fn lock(migration: &Migration<'_>, id: &str, name: &str) -> Result<()> {
    if migration.request.dry_run {
        return Ok(());
    }
    match migration.source.lock(id, &format!("Moved to Lockhouse: {name} at {}", migration.client.url())).await {
        Err(problem) if problem.is(ErrorKind::Conflict) => {
            let error = Error::new(ErrorKind::Locked, "a run or a person has just locked it at the source");
            Err(error.hint("migrate again").into())
        }
        outcome => outcome,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_engines_lock_is_work_in_progress_though_it_is_in_a_persons_name() {
        let is_idle = |locked: bool, reason: &str| {
            let original = json!({
                "id": "ws-1",
                "attributes": { "locked": locked, "locked-reason": reason },
                "relationships": { "locked-by": { "data": { "id": "user-1", "type": "users" } } },
            });
            check_idle(&serde_json::from_value::<Original>(original).unwrap()).is_ok()
        };
        assert!(!is_idle(true, "Locked by Terraform") && !is_idle(true, "Locked by OpenTofu"));
        assert!(is_idle(true, "Moved to Lockhouse") && is_idle(false, "Locked by Terraform"));
    }
}
