//! How a fabric and its members are shown, on any page.

use leptos::prelude::*;

use super::{Member, MemberStatus, Status, Summary};
use crate::ui::*;

const MOST_NAMES: usize = 5;

pub fn badge(state: Status) -> Html {
    let (tone, word) = match state {
        Status::Building => (Tone::Running, "Building"),
        Status::TearingDown => (Tone::Running, "Tearing down"),
        Status::Waiting => (Tone::Gate, "Waiting for a person"),
        Status::Failed => (Tone::Danger, "Failed"),
        Status::Stopped => (Tone::Warning, "Stopped"),
        Status::Built => (Tone::Ok, "Built"),
        Status::Destroyed => (Tone::Closed, "Destroyed"),
    };
    status(tone, word)
}

pub fn look(member: &Member) -> (Tone, &'static str) {
    match (member.status, member.destroys) {
        (MemberStatus::Waiting, _) if !member.blocked_by.is_empty() => (Tone::Idle, "Blocked"),
        (MemberStatus::Waiting, _) => (Tone::Idle, "Waiting"),
        (MemberStatus::NeedsOwner, false) => (Tone::Gate, "Needs approval"),
        (MemberStatus::NeedsOwner, true) => (Tone::Gate, "Needs a code"),
        (MemberStatus::NeedsConfirmation, _) => (Tone::Gate, "Needs confirmation"),
        (MemberStatus::Running, false) => (Tone::Running, "Building"),
        (MemberStatus::Running, true) => (Tone::Running, "Destroying"),
        (MemberStatus::Failed, _) => (Tone::Danger, "Failed"),
        (MemberStatus::Done, false) => (Tone::Ok, "Built"),
        (MemberStatus::Done, true) => (Tone::Ok, "Destroyed"),
    }
}

pub fn progress(fabric: &Summary) -> Html {
    let text = format!("{} of {} done", words::number(fabric.done), words::count(fabric.total, "member"));
    let (value, most) = (fabric.done.to_string(), fabric.total.max(1).to_string());
    let bar = view! { <progress value=value max=most aria-hidden="true"></progress> }.into_any();
    div("fabric-progress", parts![text, bar])
}

pub fn member_url(fabric: &str, member: &str) -> String {
    url::fabric(fabric, &format!("/members/{}", url::encode(member)))
}

/// Links to up to `most` members.
pub fn links(fabric: &str, names: &[String], most: usize) -> Html {
    let shown = each(names.iter().take(most).enumerate(), |(nth, name)| {
        parts![(nth > 0).then_some(", "), link(&member_url(fabric, name), name)].html()
    });
    parts![shown, (names.len() > most).then(|| format!(" and {} more", words::number(names.len() - most)))].html()
}

/// Who or what the member waits for, or why it failed.
pub fn hindrance(fabric: &Summary, member: &Member) -> Html {
    let (owner, named) = (format!("An owner of {}", member.service), |names| links(&fabric.name, names, MOST_NAMES));
    let main = match member.status {
        MemberStatus::NeedsOwner if member.destroys => format!("{owner} must type a destroy code.").html(),
        MemberStatus::NeedsOwner => format!("{owner} must approve it.").html(),
        MemberStatus::NeedsConfirmation => format!("{owner} must confirm its plan.").html(),
        MemberStatus::Waiting if !member.blocked_by.is_empty() => {
            parts!["Blocked by ", named(&member.blocked_by)].html()
        }
        MemberStatus::Waiting if !member.waits_for.is_empty() => parts!["After ", named(&member.waits_for)].html(),
        MemberStatus::Waiting => "The fabric is stopped.".html(),
        _ => member.problem.as_deref().map(words::sentence).html(),
    };
    let will_pause = member.awaits_approval && member.status == MemberStatus::Waiting;
    let more = member.failure.as_ref().map(|failure| words::clip(failure, 300));
    parts![main, more.or(will_pause.then(|| format!("{owner} has yet to approve it."))).map(detail)].html()
}

/// Its status, which leads to its run.
pub fn member_status(member: &Member) -> Html {
    let (tone, word) = look(member);
    match member.run.as_ref().filter(|_| !matches!(member.status, MemberStatus::Waiting | MemberStatus::NeedsOwner)) {
        Some(run) => classed_link("quiet-link", &url::run(run, ""), status(tone, word)),
        None => status(tone, word),
    }
}
