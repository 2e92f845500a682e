//! How far each role of a request has come, and how to use it.

use crate::ui::*;
use crate::{RequestSummary, Role, Shell};

#[derive(Clone, Debug, Default)]
pub struct Grant {
    pub role: Role,
    pub state: GrantState,
    /// While it waits for more than one approval: how many it has, and how many it needs.
    pub approvals: Option<(usize, usize)>,
    pub last_error: Option<String>,
    pub next_retry: Option<i64>,
    /// The end that the target last confirmed.
    pub confirmed_until: Option<i64>,
    /// What the end of this access does not stop. Reviewers need it as much as the holder.
    pub caveat: Option<String>,
    /// For its holder, while it is in force.
    pub usage: Option<Usage>,
    /// Once its holder has asked to see it.
    pub password: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub command: String,
    pub has_password: bool,
    /// Whether it is used in this portal.
    pub is_built_in: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GrantState {
    #[default]
    NotGranted,
    Granting,
    InForce,
    /// In force, while the target is told of an extension or given back what it lost.
    Updating,
    Removing,
    Removed,
    Failed,
}

pub(super) fn grant(shell: &Shell, request: &RequestSummary, grant: &Grant) -> Html {
    let (tone, word) = match (grant.state, grant.last_error.is_some()) {
        (GrantState::NotGranted, _) => (Tone::Idle, "Not granted"),
        (GrantState::Granting, false) => (Tone::Running, "Being granted"),
        (GrantState::Granting, true) => (Tone::Danger, "Not yet granted"),
        (GrantState::InForce, _) => (Tone::Ok, "In force"),
        (GrantState::Updating, false) => (Tone::Running, "Being updated"),
        (GrantState::Updating, true) => (Tone::Danger, "Not yet updated"),
        (GrantState::Removing, false) => (Tone::Running, "Being removed"),
        (GrantState::Removing, true) => (Tone::Danger, "Not yet removed"),
        (GrantState::Removed, _) => (Tone::Closed, "Removed"),
        (GrantState::Failed, _) => (Tone::Danger, "Failed"),
    };
    let word = grant.approvals.map_or(word.to_owned(), |(has, needs)| format!("{has} of {needs} approvals"));
    let error = grant.last_error.as_ref().map(|error| {
        let retry = grant.next_retry.map(|at| {
            if at > shell.now {
                parts!["Next try ", time::relative(shell.now, at), "."]
            } else {
                parts!["Trying again now."]
            }
        });
        let held = grant
            .confirmed_until
            .filter(|_| grant.state == GrantState::Updating)
            .map(|end| parts![" The target has it only until ", time::dated(end), "."]);
        parts![div("danger", prose(&words::sentence(error))), retry, held]
    });
    let usage = grant.usage.as_ref().map(|it| usage(shell, request, grant, it));
    row(
        tone,
        strong(&grant.role.name),
        parts![
            div("reach", access::about(&grant.role)),
            error,
            usage,
            grant.caveat.as_ref().map(|it| div("reach", it))
        ],
        span(tone.class(), word),
    )
}

fn usage(shell: &Shell, request: &RequestSummary, grant: &Grant, usage: &Usage) -> Html {
    let password = match &grant.password {
        Some(password) => parts!["Password, which ends with this access:", copyable(password)].html(),
        None => post_button(
            shell,
            &url::request(&request.id, "/password"),
            button("Show the password").class("button small").about(&grant.role.name).sends("role", &grant.role.name),
        ),
    };
    let portal = usage.is_built_in.then(|| {
        link(
            &url::query("/workspaces", &[("service", &request.service)]),
            format!("Open the workspaces of {}", request.service),
        )
    });
    div("stack", parts![command(&usage.command), usage.has_password.then_some(password), portal])
}
