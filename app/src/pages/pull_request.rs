//! `/pull-requests/ID`.
//!
//! - `POST /pull-requests/ID/plan`, `/apply` and `/unlock`, each `{commit}`.
//! - `GET /pull-requests/ID/open` leads to it on its forge.
//! - `GET /pull-requests/ID/events` streams `status` events whose data is [`Model::live_status`], on connecting too.

use std::cmp::Reverse;

use super::pull_requests::{badge, run_badge};
use crate::ui::*;
use crate::{Form, Permit, PullRequest, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub pull: PullRequest,
    pub repository: String,
    pub commit: String,
    pub branch: String,
    pub base_branch: String,
    pub report_error: Option<String>,
    /// Whether any of its workspaces allows apply before merge.
    pub can_apply_early: bool,
    pub form: Form,
    pub plan: Permit,
    pub apply: Permit,
}

impl Model {
    pub fn live_status(&self) -> String {
        let runs =
            self.pull.workspaces.iter().filter_map(|it| it.run.as_ref()).map(|run| format!(" {}", run.status as u8));
        format!("{} {:.10}{}", self.pull.state, self.commit, runs.collect::<String>())
    }
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let pull = &model.pull;
    let (is_open, is_unplanned) = (pull.state == "open", pull.workspaces.iter().any(|it| it.run.is_none()));
    let lead = match pull.workspaces.len() {
        0 => "It touches no workspace that you may read.".to_owned(),
        _ if is_open && pull.is_fork && is_unplanned => {
            "It comes from a fork. A plan runs its code with the workspace's credentials, so read this commit first."
                .to_owned()
        }
        some => format!("It touches {}.", words::count(some, "workspace")),
    };
    let window = Listing::new(shell, &pull.workspaces, "Workspace")
        .filter("workspace", |it| [&it.name])
        .sort("Most changes", |it| {
            Reverse(it.run.as_ref().and_then(|run| run.counts).map(|all| (all.destroy, all.add + all.change)))
        })
        .at(&paging::Place::at(&url::pull(&pull.id, ""), "content"));
    let touched = window.table(&["Workspace", "Run", "Changes"], |it| {
        let lock = it.is_locked.then(|| detail("Locked to this pull request"));
        parts![
            parts![row_link(&url::workspace(&it.name, ""), &it.name), lock],
            run_badge(it),
            run::counts(it.run.as_ref().and_then(|run| run.counts))
        ]
    });
    let plan = if pull.is_fork && is_unplanned {
        button("Approve this commit and plan").primary()
    } else {
        button("Plan again")
    };
    let controls = parts![
        hidden("commit", &model.commit),
        plan.permit(&model.plan),
        model
            .can_apply_early
            .then(|| button("Apply before merge").posts_to(url::pull(&pull.id, "/apply")).permit(&model.apply)),
        pull.workspaces
            .iter()
            .any(|it| it.is_locked)
            .then(|| button("Unlock").posts_to(url::pull(&pull.id, "/unlock")).disabled_unless(&model.apply)),
    ];
    let facts = Facts::default()
        .with("Pull request", link(&url::pull(&pull.id, "/open"), &pull.label))
        .with("Repository", code(&model.repository))
        .with("Author", &pull.author)
        .with("Branch", parts![code(&model.branch), " into ", code(&model.base_branch)])
        .with("Commit", code(&model.commit));
    let undelivered = model
        .report_error
        .as_ref()
        .map(|error| notice(Tone::Warning, "The report has not reached the forge", paragraph(words::sentence(error))));
    Page::new(shell, &words::clip(&pull.title, 150))
        .under("Pull requests", "/pull-requests")
        .badge(badge(pull))
        .lead(lead)
        // The run of a merge comes a moment after the merge.
        .live((pull.state != "closed").then(|| url::pull(&pull.id, "/events")), &model.live_status())
        .errors(&model.form)
        .facts(facts)
        .render(parts![
            undelivered,
            (!pull.workspaces.is_empty()).then_some(touched),
            (is_open && !pull.workspaces.is_empty()).then(|| post_button(
                shell,
                &url::pull(&pull.id, "/plan"),
                controls
            )),
        ])
}
