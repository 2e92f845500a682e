//! Connects the workspace's repository. Nothing starts by itself until a person says so, as the source may still run.

use lockhouse_api::{
    Result,
    workspaces::{Workspace, WorkspaceSettings},
};
use lockhouse_domain::{
    Error, ErrorKind,
    text::{quoted, shell_word},
};
use lockhouse_execution::{check_branch, check_repository_url};
use url::Url;

use crate::{
    Migration, Omission, WorkspaceReport,
    source::documents::{Original, Repository, Settings},
};

/// Returns whether it connected one. A repository that the workspace has already is left as it is.
pub async fn connect(
    migration: &Migration<'_>,
    original: &Original,
    earlier: Option<&Workspace>,
    report: &mut WorkspaceReport,
) -> Result<bool> {
    let (name, omissions) = (&report.name, &mut report.not_copied);
    let Some(repository) = &original.attributes.vcs_repo else { return Ok(false) };
    let is_missing = earlier.is_none_or(|earlier| earlier.repo.is_empty());
    if is_missing {
        let attempt = async {
            let settings = settings_for(&original.attributes, repository)?;
            if !migration.request.dry_run {
                migration.client.update_workspace(name, &settings).await?;
            }
            Result::<()>::Ok(())
        };
        match attempt.await {
            Err(problem) if problem.is(ErrorKind::Invalid) => {
                let identifier = quoted(repository.identifier.as_deref().unwrap_or_default());
                let step = format!("lockhouse workspace update {name} --repo URL --branch BRANCH --token-file FILE");
                omissions.push(Omission::new("repository", format!("the repository {identifier}: {problem}"), step));
                return Ok(false);
            }
            outcome => outcome?,
        }
    }
    if earlier.is_none_or(|earlier| earlier.credential.is_none()) {
        let step = format!(
            "if it is private and no forge of Lockhouse reads it: lockhouse workspace update {name} --token-file FILE"
        );
        omissions.push(Omission::new("repository_credential", "the repository's credential", step));
    }
    if earlier.is_none_or(|earlier| earlier.on_push == "nothing") {
        omissions.push(automation(&original.attributes, repository, name));
    }
    Ok(is_missing)
}

/// Only a web address is taken: a path would be read from the disk of Lockhouse's server.
fn settings_for(settings: &Settings, repository: &Repository) -> Result<WorkspaceSettings> {
    let refuse = |why: &str| Err(Error::invalid("repo", why).into());
    let url = repository.repository_http_url.as_deref().and_then(|url| Url::parse(url).ok());
    let Some(url) = url.filter(|url| matches!(url.scheme(), "https" | "http") && url.password().is_none()) else {
        return refuse("the source gives no web address for it");
    };
    if settings.execution_mode.as_deref() == Some("local") {
        return refuse("a workspace that only keeps state runs no code");
    }
    let branch = repository.branch.clone().filter(|branch| !branch.is_empty());
    check_repository_url(url.as_str())?;
    branch.as_deref().map(check_branch).transpose()?;
    Ok(WorkspaceSettings { repo: Some(url.into()), branch, ..Default::default() })
}

fn automation(settings: &Settings, repository: &Repository, name: &str) -> Omission {
    let follows_tags = repository.tags_regex.as_ref().is_some_and(|pattern| !pattern.is_empty());
    // Where only tags started an apply, not every commit may.
    let (what, on_push) = match (follows_tags, settings.auto_apply == Some(true)) {
        (true, _) => ("runs on Git tags, which Lockhouse does not start; it follows the branch", "plan"),
        (false, true) => ("auto-apply and runs on new commits, which are off while the source may still run", "apply"),
        (false, false) => ("runs on new commits, which are off while the source may still run", "plan"),
    };
    let mut step = format!("after the switch: lockhouse workspace update {name} --on-push {on_push}");
    for (is_on, flag) in [
        (settings.speculative_enabled, " --plan-pull-requests on"),
        (settings.assessments_enabled, " --check-drift on"),
    ] {
        step.extend((is_on == Some(true)).then_some(flag));
    }
    let folders = settings.trigger_prefixes.iter().flatten().map(|folder| format!("{}/**", folder.trim_matches('/')));
    for pattern in settings.trigger_patterns.iter().flatten().cloned().chain(folders) {
        step.push_str(&format!(" --also-watch={}", shell_word(&pattern)));
    }
    Omission::new("automation", what, step)
}
