//! `/campaigns/ID`.
//!
//! - `POST /campaigns/ID/retry` and `/skip` with `workspace`, and `/cancel`.
//! - `GET /campaigns/ID/events` streams `status` events whose data is [`Model::live_status`].

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{CampaignStatus, CampaignSummary};
use crate::ui::*;
use crate::{Form, Permit, Shell};

const MOST_IN_NEED: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub campaign: CampaignSummary,
    pub merges: bool,
    /// By batch.
    pub members: Vec<Member>,
    pub form: Form,
    pub cancel: Permit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Progress {
    #[default]
    Queued,
    Held,
    Proving,
    Proposed,
    Checking,
    Upgraded,
    NeedsPerson,
    Skipped,
}

#[derive(Clone, Debug, Default)]
pub struct Member {
    pub workspace: String,
    pub service: String,
    pub environment: String,
    pub batch: i64,
    pub progress: Progress,
    pub note: String,
    pub proposal: Option<String>,
    pub may_steer: bool,
}

impl Model {
    pub fn live_status(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.members.iter().for_each(|it| it.progress.hash(&mut hasher));
        format!("{} {}", self.campaign.status as u8, hasher.finish())
    }

    fn is_live(&self) -> bool {
        matches!(self.campaign.status, CampaignStatus::Running | CampaignStatus::Waiting)
    }

    fn waits_for_a_person(&self, member: &Member) -> bool {
        member.progress == Progress::NeedsPerson || member.progress == Progress::Proposed && !self.merges
    }
}

fn look(progress: Progress) -> (Tone, &'static str) {
    match progress {
        Progress::Queued => (Tone::Idle, "Not started"),
        Progress::Held => (Tone::Idle, "Held"),
        Progress::Proving => (Tone::Running, "Being proved"),
        Progress::Proposed => (Tone::Gate, "Ready to merge"),
        Progress::Checking => (Tone::Running, "Being checked"),
        Progress::Upgraded => (Tone::Ok, "Upgraded"),
        Progress::NeedsPerson => (Tone::Warning, "Needs a person"),
        Progress::Skipped => (Tone::Closed, "Skipped"),
    }
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (it, (tone, word)) = (&model.campaign, model.campaign.look());
    let facts = Facts::default()
        .with("Started by", &it.author)
        .with("Started", time::dated(it.created_at))
        .with("Merged by", if model.merges { "Lockhouse, once verified" } else { "Each workspace's owners" })
        .with(
            "Campaign",
            parts![code(&it.id), detail(link(&url::query("/audit", &[("subject", &it.id)]), "Audit trail"))],
        );
    let cancel = button("Cancel the campaign").disabled_unless(&model.cancel);
    let waiting: Vec<_> = model.members.iter().filter(|it| model.waits_for_a_person(it)).take(MOST_IN_NEED).collect();
    Page::new(shell, &it.title())
        .under("Upgrades", "/upgrades")
        .badge(status(tone, word))
        .lead(format!("{}.", it.progress()))
        .actions(model.is_live().then(|| post_button(shell, &url::campaign(&it.id, "/cancel"), cancel)))
        .live(model.is_live().then(|| url::campaign(&it.id, "/events")), &model.live_status())
        .errors(&model.form)
        .facts(facts)
        .render(parts![
            (!waiting.is_empty()).then(|| section(
                "Needs a person",
                list("rows", waiting.into_iter().map(|it| in_need(shell, model, it)))
            )),
            batches(shell, model),
        ])
}

fn href(member: &Member) -> String {
    member.proposal.as_ref().map_or_else(|| url::workspace(&member.workspace, "/upgrade"), |id| url::proposal(id, ""))
}

fn in_need(shell: &Shell, model: &Model, it: &Member) -> Html {
    let controls = (it.may_steer && model.is_live()).then(|| {
        let skip = button("Skip").about(&it.workspace).posts_to(url::campaign(&model.campaign.id, "/skip"));
        let again = (it.progress == Progress::NeedsPerson).then(|| button("Try again").about(&it.workspace));
        post_button(
            shell,
            &url::campaign(&model.campaign.id, "/retry"),
            parts![hidden("workspace", &it.workspace), again, skip],
        )
    });
    let about = filled(&it.note).unwrap_or("Its proposal is verified, and waits for the merge.");
    row(look(it.progress).0, row_link(&href(it), &it.workspace), about, controls)
}

fn batches(shell: &Shell, model: &Model) -> Html {
    let place = paging::Place::at(&url::campaign(&model.campaign.id, ""), "workspaces");
    let window = Listing::new(shell, &model.members, "Batch")
        .filter("workspace or service", |it| [&it.workspace, &it.service])
        .sort("Workspace", |it| &it.workspace)
        .sort("Status", |it| look(it.progress).1)
        .at(&place);
    let row = |it: &Member| {
        let (tone, word) = look(it.progress);
        parts![
            parts![row_link(&href(it), &it.workspace), detail(format!("{} · {}", it.service, it.environment))],
            it.batch.to_string(),
            parts![status(tone, word), (it.progress == Progress::Held).then(|| detail(&it.note))],
        ]
    };
    section("Workspaces", window.table(&["Workspace", "Batch", "Status"], row))
}
