//! Runs in words.

use lockhouse_api::runs::{Changes, Decision, Interruption, Run, RunDetail};
use lockhouse_domain::text::{shell_word, shortened};

use crate::cli::table::{self, cell, yes_or_no};

pub fn changes(run: &Run) -> String {
    let Changes { add, change, destroy } = run.changes;
    format!("{add} to add, {change} to change, {destroy} to destroy")
}

/// Where the run stands, and the next step.
pub fn outcome(detail: &RunDetail) -> String {
    let run @ Run { id, workspace, status, .. } = &detail.run;
    let Changes { add, change, destroy } = run.changes;
    let mut lines = vec![match status.as_str() {
        "planned" => format!("{id} is planned: {}.", changes(run)),
        "needs_confirmation" => format!("{id} waits for confirmation: {}.", changes(run)),
        "applied" => format!("{id} is applied: {add} added, {change} changed, {destroy} destroyed."),
        "no_changes" => format!("{id} found nothing to change in {workspace}."),
        "failed" => format!("{id} failed."),
        _ if run.is_moving() => {
            let why = cell(detail.waiting.as_ref().map(|it| format!(" {}", it.message)));
            format!("{id} is {status}.{why} Follow it: lockhouse run logs {id}")
        }
        _ => format!("{id} was {status}{}.", cell(run.stop.as_ref().map(|stop| format!(" {}", decision(stop))))),
    }];
    match (&run.resolution, &run.failure) {
        (Some(resolution), _) => {
            lines.push(format!("It was resolved {}, so {workspace} is free.", decision(resolution)))
        }
        (None, Some(failure)) => {
            let place = failure.file.as_ref().zip(failure.line).map(|(file, line)| format!(", at {file}:{line}"));
            lines.extend([
                failure.message.clone(),
                format!("Class: {}{}", failure.class, cell(place)),
                format!("Next step: {}", failure.next_step),
            ]);
            lines.extend(failure.link.as_ref().map(|link| format!("More: {link}")));
        }
        (None, None) => {}
    }
    if matches!(status.as_str(), "canceled" | "failed") && run.apply_started_at.is_some() {
        lines.push(format!("Whatever it had done is in the state: lockhouse state list {workspace}"));
    }
    lines.extend(
        detail
            .interruption
            .as_ref()
            .filter(|found| run.holds_workspace || !found.to_import.is_empty())
            .map(|found| interruption(run, found)),
    );
    if status == "needs_confirmation" {
        let code = cell(run.destroy_code.as_ref().map(|code| format!(" --code {code}")));
        lines.push(
            detail.confirm_blocked.clone().unwrap_or_else(|| format!("To apply:   lockhouse run confirm {id}{code}")),
        );
        lines.push(format!("To discard: lockhouse run discard {id}"));
    }
    lines.join("\n")
}

pub fn contracts(detail: &RunDetail) -> String {
    let lines = detail.contracts.iter();
    lines.map(|it| format!("{}: {}\n", if it.warning { "Warning" } else { "Contracts" }, it.text)).collect()
}

/// What each policy set said, in lines that each end.
pub fn verdicts(detail: &RunDetail) -> String {
    let mut text = String::new();
    for verdict in &detail.verdicts {
        text += &format!("Policy set {} ({}): {}\n", verdict.set, verdict.level, verdict.effect);
        for (label, lines) in
            [("deny", verdict.denials.as_slice()), ("warn", &verdict.warnings), ("error", verdict.error.as_slice())]
        {
            text.extend(lines.iter().map(|line| format!("  {label}: {line}\n")));
        }
    }
    text
}

/// Empty until the plan has finished.
pub fn counts(run: &Run) -> String {
    let Changes { add, change, destroy } = run.changes;
    cell(run.plan_ended_at.map(|_| format!("+{add} ~{change} -{destroy}")))
}

fn interruption(Run { id, workspace, holds_workspace, .. }: &Run, found: &Interruption) -> String {
    let rows = found
        .resources
        .iter()
        .map(|it| [it.address.clone(), it.action.clone(), it.progress.clone(), yes_or_no(it.recorded)]);
    let seen = table::table(
        ["RESOURCE", "ACTION", "LAST SEEN", "IN THE STATE"],
        rows,
        "It had reported no work on any resource.\n",
    );
    let recovery = found.recovery_version.filter(|_| *holds_workspace).map(|version| {
        format!("It left a recovery copy of the state, version {version}. To use it: lockhouse run resolve {id} --use-recovery")
    });
    let stopping =
        found.stopping.then_some("The engine is still stopping, and may yet leave a recovery copy of the state.");
    let import = found.to_import.iter().filter(|_| recovery.is_none()).map(|it| {
        format!("To import it: lockhouse import {workspace} {} {}\n", shell_word(&it.address), shell_word(&it.id))
    });
    let mut import: String = import.collect();
    if !import.is_empty() {
        import += "The proposal is not called verified while the rest of this apply is undone. Merge it all the same, once this run is resolved.\n";
    }
    format!("\n{seen}{import}{}{}", cell(recovery), cell(stopping))
}

fn decision(Decision { by, at, comment }: &Decision) -> String {
    format!("by {by} at {at}{}", if comment.is_empty() { String::new() } else { format!(" ({comment})") })
}

pub fn facts(run: &Run, server: &str) -> String {
    table::facts([
        ("Workspace", run.workspace.clone()),
        ("Kind", kind(run)),
        ("Started", format!("by {} at {}", run.author, run.created_at)),
        ("Message", run.message.clone()),
        ("Commit", cell(run.commit.as_ref().map(|commit| format!("{:.10} {}", commit.sha, commit.subject)))),
        ("Engine", cell(run.engine.as_ref().map(|engine| format!("{engine} {}", cell(run.engine_version.as_ref()))))),
        ("Targets", run.targets.join(", ")),
        ("Replaces", run.replace.join(", ")),
        ("Policy overridden", cell(run.policy.as_ref().and_then(|it| it.overridden.as_ref()).map(decision))),
        ("Confirmed", cell(run.confirmation.as_ref().map(decision))),
        ("Page", format!("{server}/runs/{}", run.id)),
    ])
}

fn kind(run: &Run) -> String {
    match (run.mode.as_str(), run.plan_only) {
        ("normal", true) => "plan".to_owned(),
        ("normal", false) => "apply".to_owned(),
        (mode, plan_only) => format!("{}{}", mode.replace('_', "-"), if plan_only { " plan" } else { "" }),
    }
}

pub fn table(runs: &[Run], workspace: &str) -> String {
    let rows = runs.iter().map(|run| {
        let subject = run.commit.as_ref().map(|commit| &commit.subject);
        let about = cell(Some(&run.message).filter(|message| !message.is_empty()).or(subject));
        [
            run.id.clone(),
            run.status.clone(),
            kind(run),
            counts(run),
            run.author.clone(),
            run.created_at.to_string(),
            shortened(&about, 50),
        ]
    });
    let empty = format!("There are no runs. Start one: lockhouse plan {workspace}");
    table::table(["ID", "STATUS", "KIND", "CHANGES", "AUTHOR", "STARTED", "ABOUT"], rows, &empty)
}
