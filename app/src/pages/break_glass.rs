//! `/audit/break-glass?view=signed&before=`.

use crate::ui::*;
use crate::{Paging, RequestSummary, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Whether the list is of those that are signed off.
    pub is_history: bool,
    /// Newest first.
    pub requests: Vec<RequestSummary>,
    pub paging: Paging,
}

const PATH: &str = "/audit/break-glass";

pub fn render(shell: &Shell, model: &Model) -> String {
    let (title, other, view) = match model.is_history {
        true => ("Signed off", link(PATH, "Not yet signed off"), "signed"),
        false => ("Not yet signed off", link(&url::query(PATH, &[("view", "signed")]), "Signed off"), ""),
    };
    let listed = match (model.requests.is_empty(), model.is_history) {
        (false, _) => super::requests::rows(shell, &model.requests),
        (true, true) => none("No use of break-glass has been signed off."),
        (true, false) => empty(
            "Nothing to look into",
            "Uses of break-glass in the services that you can see appear here.",
            nothing(),
            Some("lockhouse access list --unsigned"),
        ),
    };
    super::audit::page(shell, "Break-glass", PATH)
        .lead("Each use stays here until it has ended and a reviewer has signed it off.")
        .actions(button_link("/audit/reports?report=break-glass", "Use over time"))
        .render(parts![section_with(title, other, listed), paging::by_cursor(PATH, &[("view", view)], &model.paging)])
}
