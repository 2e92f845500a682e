//! What the pages of operations share.

use super::{Html, Tone, status, url};
use crate::{OperationPlace, OperationStatus};

pub fn look(state: OperationStatus) -> (Tone, &'static str) {
    match state {
        OperationStatus::Pending => (Tone::Gate, "Pending"),
        OperationStatus::Running => (Tone::Running, "Running"),
        OperationStatus::Done => (Tone::Ok, "Done"),
        OperationStatus::Failed => (Tone::Danger, "Failed"),
        OperationStatus::Denied => (Tone::Closed, "Denied"),
        OperationStatus::Canceled => (Tone::Closed, "Canceled"),
        OperationStatus::Expired => (Tone::Closed, "Expired"),
    }
}

pub fn badge(state: OperationStatus) -> Html {
    let (tone, word) = look(state);
    status(tone, word)
}

/// The list to choose from or, with a `name`, the review of that object.
pub fn start_url(place: &OperationPlace, workflow: &str, name: &str) -> String {
    let OperationPlace { service, target, namespace } = place;
    url::query(
        "/operations/new",
        &[("service", service), ("target", target), ("namespace", namespace), ("workflow", workflow), ("name", name)],
    )
}
