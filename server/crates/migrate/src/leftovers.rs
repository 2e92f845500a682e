//! What has no copy in Lockhouse, and what takes its place.

use lockhouse_api::Result;
use lockhouse_domain::text::{counted, quoted};

use crate::{Migration, Omission, source::documents::Original};

/// A list that cannot be read is named as such, and fails nothing.
#[derive(Default)]
struct Survey {
    found: Vec<Omission>,
    unread: Vec<&'static str>,
}

impl Survey {
    fn count(&mut self, kind: &'static str, noun: &str, count: Result<usize>, next_step: &str) {
        match count {
            Ok(0) => {}
            Ok(count) => self.found.push(Omission::new(kind, counted(count, noun), next_step)),
            Err(_) => self.unread.push(kind),
        }
    }

    fn name(&mut self, kind: &'static str, heading: &str, names: Result<Vec<String>>, next_step: &str) {
        match names {
            Ok(names) if names.is_empty() => {}
            Ok(names) => {
                let names: Vec<_> = names.iter().map(|name| quoted(name)).collect();
                self.found.push(Omission::new(kind, format!("{heading} {}", names.join(", ")), next_step));
            }
            Err(_) => self.unread.push(kind),
        }
    }

    fn note(&mut self, is_there: bool, kind: &'static str, what: &str, next_step: &str) {
        self.found.extend(is_there.then(|| Omission::new(kind, what, next_step)));
    }

    fn end(mut self) -> Vec<Omission> {
        self.found.extend((!self.unread.is_empty()).then(|| unchecked(&self.unread)));
        self.found
    }
}

pub fn unchecked(lists: &[&str]) -> Omission {
    let what = format!("what the source would not list: {}", lists.join(", ").replace('_', " "));
    Omission::new("unchecked", what, "look there yourself; its price tier may lack them, or the token the right")
}

pub async fn of_workspace(migration: &Migration<'_>, original: &Original) -> Vec<Omission> {
    let Migration { source, organization, .. } = migration;
    let (id, settings, mut survey) = (&original.id, &original.attributes, Survey::default());

    let older = source.state_count(&organization.name, &settings.name).await.map(|count| count.saturating_sub(1));
    survey.count("state_history", "older state version", older, "download those that you must keep");
    survey.count("run_history", "past run", source.run_count(id).await, "export the logs that you must keep");

    let triggers = source.run_triggers(id).await;
    let triggers = triggers.map(|all| all.iter().map(|it| text(&it.attributes["sourceable-name"])).collect());
    let step = "publish and consume a contract, which starts the reader's run (docs/contracts.md)";
    survey.name("run_triggers", "run triggers from", triggers, step);

    let notices = source.notifications(id).await.map(|all| all.into_iter().map(|it| it.attributes.name).collect());
    survey.name("notifications", "the notifications", notices, "have an admin add a channel (docs/notifications.md)");

    let step = "write the rules in Rego, then: lockhouse policy set NAME --repo URL";
    survey.name("policy_sets", "the policy sets", policy_sets(migration, original), step);
    let step = "check plans with a policy instead (docs/policies.md)";
    survey.count("run_tasks", "run task", source.run_task_count(id).await, step);
    let step = "name the groups as owners or readers in the service file, then: lockhouse service apply FILE";
    survey.count("team_access", "team permission", source.team_count(id).await, step);

    let step = "publish those modules in Lockhouse's registry, or fetch them over HTTPS";
    survey.note(original.related("ssh-key").is_some(), "ssh_key", "the SSH key that fetches modules", step);
    let step = "check that Lockhouse's runs reach the network and the credentials that the agents have";
    survey.note(settings.execution_mode.as_deref() == Some("agent"), "agent_pool", "the agent pool", step);
    // With a repository, it is named beside the runs on new commits.
    let runs_uploads = settings.vcs_repo.is_none() && settings.execution_mode.as_deref() != Some("local");
    let step = "confirm each run, or give -auto-approve to terraform apply";
    survey.note(runs_uploads && settings.auto_apply == Some(true), "automation", "auto-apply", step);
    let expires = settings.auto_destroy_at.is_some() || settings.auto_destroy_activity_duration.is_some();
    let step = "turn it off at the source, or it may destroy what Lockhouse now manages";
    survey.note(expires, "auto_destroy", "the scheduled destroy", step);
    survey.end()
}

pub async fn of_organization(migration: &Migration<'_>) -> Vec<Omission> {
    let modules = migration.source.modules(&migration.organization.name).await.map(|all| {
        let private = all.iter().map(|module| &module.attributes).filter(|module| module["registry-name"] != "public");
        private.map(|module| format!("{}/{}", text(&module["name"]), text(&module["provider"]))).collect()
    });
    let mut survey = Survey::default();
    let step = "publish each in Lockhouse's registry from its Git tags, and change `source` where it is called";
    survey.name("registry_modules", "the registry modules", modules, step);
    survey.end()
}

fn policy_sets(migration: &Migration<'_>, original: &Original) -> Result<Vec<String>> {
    let (id, project) = (Some(original.id.as_str()), original.related("project"));
    let reaching = migration.organization.policy_sets.as_ref().map_err(Clone::clone)?.iter().filter(|set| {
        (set.attributes.global == Some(true) || set.lists("workspaces", id) || set.lists("projects", project))
            && !set.lists("workspace-exclusions", id)
            && !set.lists("project-exclusions", project)
    });
    Ok(reaching.map(|set| set.attributes.name.clone()).collect())
}

fn text(value: &serde_json::Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
