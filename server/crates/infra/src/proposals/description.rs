//! What a proposal says in its commit and its pull request.

use lockhouse_domain::{WorkspaceName, text::counted};
use lockhouse_execution::{Counts, rewrite::Place};
use lockhouse_kernel::interventions::Kind as LeadKind;

use super::{Content, Proposal};
use crate::{markdown::Code, upgrades::Step, workspaces::Workspace};

/// Keeps the longest description under every forge's limit.
const MOST_LINES: usize = 30;

pub(super) fn commit_message(proposal: &Proposal, content: &Content) -> String {
    let leads: String =
        content.leads.iter().take(MOST_LINES).map(|it| format!("\nLockhouse-Lead: {}", it.id)).collect();
    format!("{}\n\nLockhouse-Proposal: {}{leads}", proposal.title(), proposal.id)
}

fn subject(address: &str, attribute: &str) -> String {
    if attribute.is_empty() {
        Code::of(address).to_string()
    } else {
        format!("{} of {}", Code::of(attribute), Code::of(address))
    }
}

fn at(place: &Place) -> String {
    match place {
        Place::Line { file, line } => Code::of(&format!("{file}:{line}")).to_string(),
        Place::Variable { name } => format!("the Lockhouse variable {}", Code::of(name)),
    }
}

fn section(title: &str, intro: &str, lines: Vec<String>) -> String {
    let more = lines.len().checked_sub(MOST_LINES).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    let list: String = lines.iter().take(MOST_LINES).chain(&more).map(|line| format!("- {line}\n")).collect();
    if list.is_empty() { list } else { format!("\n## {title}\n{intro}{list}") }
}

pub(super) fn markdown(
    public_url: &str,
    workspace: &Workspace,
    proposal: &Proposal,
    content: &Content,
    also_changes: &[WorkspaceName],
) -> String {
    let (revision, Counts { add, change, destroy, import }) = (&content.revision, content.counts);
    let mut text = format!(
        "[Lockhouse]({public_url}/proposals/{}) wrote this for {}.\n",
        proposal.id,
        Code::of(workspace.name.as_str())
    );
    if !workspace.automation.counts_only {
        let edits = revision
            .edits
            .iter()
            .map(|it| format!("{} {}, in {}", subject(&it.address, &it.attribute), it.what, at(&it.place)));
        let unresolved = revision.unresolved.iter().map(|it| {
            let place = it.place.as_ref().map_or(String::new(), |place| format!(", in {}", at(place)));
            format!("{}{place}: {}", subject(&it.address, &it.attribute), Code::of(&it.reason))
        });
        let leads = content.leads.iter().map(|it| {
            let how = match it.kind {
                LeadKind::Grant => "held",
                LeadKind::BreakGlass => "broke glass for",
                LeadKind::Operation => "ran",
            };
            format!(
                "[{}]({public_url}{}): {} {how} {}, saying {}",
                it.id,
                it.path(),
                Code::of(&it.person),
                Code::of(&it.what),
                Code::of(&it.reason)
            )
        });
        text += &section("What changes", "", edits.collect());
        text += &section("Not resolved", "", unresolved.collect());
        text +=
            &section("Who had access", "Since the last clean check. These are leads, not proof.\n", leads.collect());
    }
    let verdict = if revision.is_verified { "**Verified.**" } else { "**Not verified.**" };
    let imports = if import > 0 { format!("{import} to import, ") } else { String::new() };
    let plan = format!("[The plan of this code]({public_url}/runs/{})", content.proved_by);
    let counts = format!("has {imports}{add} to add, {change} to change and {destroy} to destroy");
    text += &match (&proposal.request.upgrade, &content.migration) {
        (None, _) => format!("\n## Proof\n{verdict} {plan} {counts}.\n"),
        (Some(Step { from, to }), Some(_)) => format!(
            "\n## Proof\n{verdict} {plan}, with {to} on a copy of the state, {counts}.\n\n\
             The merge switches the engine and the state from {from}. The old state is kept.\n"
        ),
        (Some(Step { to, .. }), None) => format!(
            "\n## Proof\n{verdict} {plan} fails with {to}, so a merge changes neither the engine nor the state.\n"
        ),
    };
    if proposal.kind == super::Kind::Drift && !revision.draft.variables.is_empty() {
        let variables = counted(revision.draft.variables.len(), "variable");
        text += &format!("\nThe merge also changes {variables} in Lockhouse. Only the plan above includes that.\n");
    }
    let others = also_changes.iter().map(|name| Code::of(name.as_str()).to_string()).collect();
    text + &section("Other workspaces", "These run the same code, and the plan above says nothing of them.\n", others)
}
