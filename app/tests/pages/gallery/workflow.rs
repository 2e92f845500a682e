//! The pages of variable sets, policies, failures, sandboxes and pull requests.

use lockhouse_app::{Permit::Allowed, pages::*, *};

use super::Gallery;
use crate::samples::{MINUTE, NOW, Samples};

pub fn settings(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Infrastructure));
    let reaches = Reaches { services: s.texts(&["payments"]), environments: s.texts(&["test"]), all_services: true };
    let set =
        variable_sets::Set { name: s.text("aws"), description: s.text("Roles"), reach: s.text("all of payments") };
    let variable = Variable { key: s.text("region"), value: Some(s.text("north")), ..Default::default() };
    let offer = variables::Offer {
        variable: variable.clone(),
        set: Some((s.text("aws"), s.text("all"))),
        loses_because: Some(s.text("why")),
    };
    gallery.push((
        "variables-shared".into(),
        variables::render(&shell, &variables::Model { offers: vec![offer], ..Default::default() }),
    ));
    show!(gallery, &shell, variable_sets { sets: vec![set.clone()], reaches: reaches.clone(), create: Allowed });
    show!(gallery, &shell, variable_set { set: set, variables: vec![variable], edit: Allowed });
    let set = policies::Set {
        name: s.text("baseline"),
        level: s.text("warn"),
        reach: s.text("all"),
        repo: s.text("url"),
        dir: s.text("."),
        can_change: true,
    };
    show!(gallery, &shell, policies { sets: vec![set], reaches: reaches, create: Allowed });
    let failed = s.run(RunStatus::Failed);
    show!(
        gallery,
        &shell,
        policy_trial { form: s.form(&[("policy", "package main")]), tried: Some(vec![(failed.clone(), s.findings())]) }
    );
    let group = failures::Group {
        shape: s.text("no"),
        pattern: s.text("no"),
        provider: s.text("aws"),
        count: 2,
        workspaces: 1,
        latest: failed.clone(),
    };
    let rule = failures::Rule {
        name: s.text("names"),
        pattern: s.text("upper"),
        provider: s.text("acme"),
        message: s.text("Use lower case."),
    };
    let trial = failures::Trial { looked_at: 9, count: 1, newest: vec![(failed, s.text("upper"))] };
    show!(
        gallery,
        &shell,
        failures { unclassified: vec![group], rules: vec![rule], trial: Some(trial), edit: Allowed }
    );
    let link = forges::Link { forge: s.text("url"), login: s.text("dev"), user: s.text("developer") };
    show!(gallery, &shell, forges { forges: vec![(s.text("gitea"), s.text("url"))], links: vec![link] });
    show!(
        gallery,
        &shell,
        issuer { issuer: s.text("url"), keys: vec![(s.text("a"), NOW, None), (s.text("b"), NOW, Some(NOW))] }
    );
    gallery
}

pub fn changes(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Infrastructure));
    let sandbox = Sandbox {
        name: s.text("app-sb"),
        source: s.text("app"),
        owner: s.text("developer"),
        expires_at: NOW + MINUTE,
        destroy_at: NOW + 9 * MINUTE,
        ..Default::default()
    };
    let stuck = Sandbox { phase: SandboxPhase::Stuck, problem: Some((s.text("it failed"), NOW)), ..sandbox.clone() };
    let overview = workspace::Model {
        sandbox: Some(sandbox.clone()),
        locked_by: Some((s.text("pull-1"), s.text("infra#12"))),
        ..Default::default()
    };
    gallery.push(("workspace-sandbox".into(), workspace::render(&shell, &overview)));
    show!(gallery, &shell, sandboxes { sandboxes: vec![sandbox, stuck] });
    show!(gallery, &shell, sandbox_new { head: s.head(), environments: s.texts(&["test"]), create: Allowed });
    let touched = |run| TouchedWorkspace { name: s.text("app"), run, is_locked: true };
    let pull = PullRequest {
        id: s.text("pull-1"),
        label: s.text("infra#12"),
        title: s.text("Grow"),
        author: s.text("dev"),
        state: "open".into(),
        is_fork: true,
        updated_at: NOW,
        workspaces: vec![touched(None), touched(Some(s.run(RunStatus::Planned)))],
    };
    let repository = pull_requests::Repository {
        id: s.text("repo-1"),
        address: s.text("url"),
        forge: Some(s.text("gitea")),
        error: Some(s.text("down")),
        hook_error: Some(s.text("403")),
        can_manage: true,
        ..Default::default()
    };
    show!(gallery, &shell, pull_requests { pulls: vec![pull.clone()], repositories: vec![repository] });
    show!(
        gallery,
        &shell,
        pull_request {
            pull: pull,
            commit: s.text("9f2c"),
            branch: s.text("grow"),
            report_error: Some(s.text("down")),
            can_apply_early: true,
            plan: Allowed
        }
    );
    let offer = onboarding::Offer {
        dir: s.text("envs/a"),
        notes: s.texts(&["note"]),
        existing: Some(s.text("app")),
        key: s.text("0"),
        form: s.form(&[("name", "a")]),
    };
    let asking = onboarding::Model { services: s.texts(&["payments"]), ..Default::default() };
    gallery.push(("onboarding-asking".into(), onboarding::render(&shell, &asking)));
    show!(
        gallery,
        &shell,
        onboarding {
            found: Some(onboarding::Found { ticket: s.text("t"), from_atlantis: true, offers: vec![offer; 2] })
        }
    );
    gallery
}
