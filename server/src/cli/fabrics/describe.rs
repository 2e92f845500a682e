//! Fabrics in words.

use std::collections::BTreeSet;

use lockhouse_api::fabrics::{
    DestroyReview, Fabric, FabricDetail, FabricMember, FabricMemberDetail, FabricOutline, MemberDefinition,
};
use lockhouse_domain::text::{counted, shortened};

use crate::cli::table::{cell, facts, table};

const MOST_NAMES: usize = 8;
const MOST_STEPS: usize = 20;

fn some_of(names: &[String]) -> String {
    match names.split_at_checked(MOST_NAMES).filter(|(_, rest)| !rest.is_empty()) {
        Some((first, rest)) => format!("{} and {} more", first.join(", "), rest.len()),
        None => names.join(", "),
    }
}

pub(super) fn list(fabrics: &[Fabric]) -> String {
    let rows = fabrics.iter().cloned().map(|it| {
        let done = format!("{}/{}", it.counts.done, it.counts.total);
        [it.name, it.environment, it.status, done, it.owner, cell(it.expires_at)]
    });
    let empty = "There are no fabrics. Build one: lockhouse fabric build FILE --name NAME";
    table(["NAME", "ENVIRONMENT", "STATUS", "DONE", "OWNER", "EXPIRES"], rows, empty)
}

pub(super) fn changes(outline: &FabricOutline) -> String {
    let changes = facts([
        ("Added", some_of(&outline.added)),
        ("Changed", some_of(&outline.changed)),
        ("Removed", some_of(&outline.removed)),
        ("For their owners to approve", some_of(&outline.for_owners)),
    ]);
    if changes.is_empty() { "Neither the file nor the code has changed.".to_owned() } else { changes }
}

pub(super) fn outline(outline: &FabricOutline) -> String {
    let waves = (1..).zip(&outline.waves).map(|(wave, names): (usize, _)| [wave.to_string(), some_of(names)]);
    format!("{}\n{}", table(["WAVE", "MEMBERS"], waves, ""), changes(outline))
}

pub(super) fn state(member: &FabricMember) -> String {
    let word = match (member.status.as_str(), member.destroys) {
        ("done", false) => "built",
        ("done", true) => "destroyed",
        ("running", false) => "building",
        ("running", true) => "being destroyed",
        ("needs_owner", false) => "needs approval",
        ("needs_owner", true) => "needs a destroy code",
        (other, _) => other,
    };
    word.replace('_', " ")
}

fn note(it: &FabricMemberDetail) -> String {
    match (&it.member.problem, &it.failure) {
        (Some(problem), Some(failure)) => format!("{problem}: {}", shortened(failure, 200)),
        (Some(problem), None) => problem.clone(),
        _ if !it.blocked_by.is_empty() => format!("blocked by {}", some_of(&it.blocked_by)),
        _ if it.member.status == "waiting" && !it.waits_for.is_empty() => format!("after {}", some_of(&it.waits_for)),
        _ => String::new(),
    }
}

pub(super) fn whole(detail: &FabricDetail) -> String {
    let fabric = &detail.fabric;
    let head = facts([
        ("Environment", fabric.environment.clone()),
        ("Owner", fabric.owner.clone()),
        ("Revision", fabric.revision.to_string()),
        ("Expires", cell(fabric.expires_at)),
        ("Destroys itself", cell(fabric.destroy_at)),
        ("Critical path", some_of(&detail.critical_path)),
    ]);
    let rows = detail.members.iter().map(|it| {
        let FabricMember { name, service, run, .. } = it.member.clone();
        [it.wave.to_string(), name, service, state(&it.member), cell(run), note(it)]
    });
    format!("{head}\n{}\n{}", table(["WAVE", "MEMBER", "SERVICE", "STATUS", "RUN", "NOTE"], rows, ""), outcome(detail))
}

/// Where it stands, and what would move it on.
pub(super) fn outcome(detail: &FabricDetail) -> String {
    let Fabric { name, status, counts, aim, .. } = &detail.fabric;
    let standing =
        if status == "failed" { "has failed".to_owned() } else { format!("is {}", status.replace('_', " ")) };
    let mut lines = vec![format!("{name} {standing}: {} of {} done.", counts.done, counted(counts.total, "member"))];
    let (mut steps, mut last) = (Vec::new(), BTreeSet::new());
    for it in &detail.members {
        let FabricMember { name: member, service, run, .. } = &it.member;
        let see = |verb: &str| run.as_ref().map(|run| format!("\n    lockhouse run {verb} {run}")).unwrap_or_default();
        match (it.member.status.as_str(), it.member.destroys) {
            ("failed", _) => steps.push(format!("  {member}: {}{}", note(it), see("logs"))),
            ("needs_confirmation", _) => {
                steps.push(format!(
                    "  {member}: its plan waits for an owner of {service} to confirm it, with its code if it destroys{}{}",
                    see("show"),
                    see("confirm")
                ));
            }
            ("needs_owner", destroys) => {
                let (deed, command) = match (destroys, aim.as_str()) {
                    (false, _) => ("approve its members", "approve"),
                    (true, "build") => ("destroy its removed members", "prune"),
                    (true, _) => ("destroy its members", "teardown"),
                };
                last.insert(format!("An owner of {service} must {deed}: lockhouse fabric {command} {name}"));
            }
            _ => {}
        }
    }
    let left_out = steps.len().saturating_sub(MOST_STEPS);
    lines.extend(steps.into_iter().take(MOST_STEPS));
    lines.extend((left_out > 0).then(|| format!("  and {left_out} more: lockhouse fabric show {name}")));
    lines.extend(last);
    lines.extend(match status.as_str() {
        "failed" | "stopped" => Some(format!("To go on: lockhouse fabric resume {name}")),
        "waiting" => Some(format!("It then goes on by itself. To follow it: lockhouse fabric watch {name}")),
        _ => None,
    });
    lines.join("\n")
}

pub(super) fn definition(it: &MemberDefinition) -> String {
    let head = facts([
        ("Repository", it.repo.clone()),
        ("Branch", cell(it.branch.as_ref())),
        ("Folder", it.dir.clone()),
        ("Engine", format!("{} {}", cell(it.engine.as_ref()), cell(it.engine_version.as_ref())).trim().to_owned()),
        ("Revision", it.revision.to_string()),
    ]);
    let rows = it.variables.iter().cloned().map(|it| [it.key, it.kind, it.value.unwrap_or("(sensitive)".to_owned())]);
    format!("{head}\n{}", table(["VARIABLE", "KIND", "VALUE"], rows, ""))
}

pub(super) fn doomed(review: &DestroyReview) -> String {
    let rows = review.members.iter().cloned().map(|it| {
        [it.name, it.service, it.resources.map_or("waits for its owner's code".to_owned(), |count| count.to_string())]
    });
    table(["MEMBER", "SERVICE", "RESOURCES"], rows, "")
}

pub(super) fn loss(review: &DestroyReview) -> String {
    let counts: Vec<i64> = review.members.iter().filter_map(|member| member.resources).collect();
    let resources = counted(counts.iter().sum::<i64>() as usize, "resource");
    format!("This destroys {resources} in {}.", counted(counts.len(), "member")).to_uppercase()
}
