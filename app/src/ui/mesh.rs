//! A mesh's upgrade, wherever it is listed.

use super::*;
use crate::{MeshUpgrade, MeshUpgradeStatus as Status};

pub fn look(status: Status) -> (Tone, &'static str) {
    match status {
        Status::Planning => (Tone::Running, "Planning"),
        Status::NeedsConfirmation => (Tone::Gate, "Needs confirmation"),
        Status::Applying => (Tone::Running, "Applying"),
        Status::Checking => (Tone::Running, "Watching the probes"),
        Status::Applied => (Tone::Ok, "Applied and verified"),
        Status::Regressed => (Tone::Danger, "Regressed"),
        Status::Unverified => (Tone::Warning, "Applied, not verified"),
        Status::NoChanges => (Tone::Closed, "No changes"),
        Status::Failed => (Tone::Danger, "Failed"),
        Status::Discarded => (Tone::Closed, "Discarded"),
        Status::Interrupted => (Tone::Danger, "Interrupted"),
    }
}

pub fn badge(of: Status) -> Html {
    let (tone, word) = look(of);
    status(tone, word)
}

pub fn counts([removed, changed, added]: [usize; 3]) -> String {
    format!("{removed} to remove, {changed} to change, {added} to add")
}

pub fn upgrade_row(now: i64, it: &MeshUpgrade) -> Html {
    let (href, (tone, word)) = (url::mesh_upgrade(&it.id, ""), look(it.status));
    let title = row_link(&href, format!("{} on the mesh {}", it.title, it.mesh));
    let action = if it.status == Status::NeedsConfirmation { "Review upgrade" } else { "Look into it" };
    row(tone, title, parts![word, " · ", time::relative(now, it.created_at)], button_link(&href, action))
}
