//! The versions in use, one workspace's upgrade, and campaigns.

pub mod campaign;
pub mod campaign_new;
pub mod fleet;
pub mod upgrade;

use crate::Engine;
use crate::ui::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CampaignStatus {
    #[default]
    Running,
    Waiting,
    Done,
    Canceled,
}

#[derive(Clone, Debug, Default)]
pub struct CampaignSummary {
    pub id: String,
    /// The engine and its version, in words.
    pub to: String,
    pub status: CampaignStatus,
    pub author: String,
    pub created_at: i64,
    /// Numbers of workspaces.
    pub total: usize,
    pub upgraded: usize,
    pub need_a_person: usize,
}

impl CampaignSummary {
    fn title(&self) -> String {
        format!("Campaign for {}", self.to)
    }

    fn look(&self) -> (Tone, &'static str) {
        match self.status {
            CampaignStatus::Running => (Tone::Running, "Running"),
            CampaignStatus::Waiting => (Tone::Gate, "Waiting"),
            CampaignStatus::Done => (Tone::Ok, "Done"),
            CampaignStatus::Canceled => (Tone::Closed, "Canceled"),
        }
    }

    fn progress(&self) -> String {
        let done = format!("{} of {} upgraded", words::number(self.upgraded), words::count(self.total, "workspace"));
        match self.need_a_person {
            0 => done,
            1 => format!("{done}, and 1 needs a person"),
            some => format!("{done}, and {} need a person", words::number(some)),
        }
    }
}

/// `to` and `engine`. `installed` are those that can run, the likeliest target first.
fn target_fields(fields: &Fields, installed: &[Engine]) -> Html {
    let names: Vec<_> = installed.iter().map(|engine| format!("`{} {}`", engine.name, engine.version)).collect();
    let hint = match names.as_slice() {
        [] => "It is downloaded.".to_owned(),
        _ => format!("Installed: {}. Any other is downloaded.", words::join(&names, "and")),
    };
    let engines = labelled(&[("", "The one with that version"), ("tofu", "OpenTofu"), ("terraform", "Terraform")]);
    side_by_side(parts![
        fields.text("to", "Version").mono().required().or(installed.first().map_or("", |it| &it.version)).hint(&hint),
        fields.select("engine", "Engine", engines),
    ])
}
