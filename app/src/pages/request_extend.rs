//! `/access/ID/extend`.
//!
//! - `POST /access/ID/extend {by, comment}`

use crate::ui::*;
use crate::{Form, Permit, RequestSummary, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub request: RequestSummary,
    /// The limit on its whole life, and what is left of that.
    pub max_period: i64,
    pub room: i64,
    pub extend: Permit,
    pub form: Form,
}

const USUAL: i64 = 60 * 60_000;

pub fn render(shell: &Shell, model: &Model) -> String {
    let (request, fields) = (&model.request, Fields::new("extend", &model.form));
    let back = url::request(&request.id, "");
    let hint = format!(
        "At most {} more, since its whole life is limited to {}.",
        time::duration(model.room),
        time::duration(model.max_period)
    );
    let by = fields.text("by", "Extend by").or(&time::typed(model.room.min(USUAL))).hint(&hint);
    let body = match model.extend.reason() {
        Some(why) if !model.form.is_refused() => empty(
            "This access cannot be extended",
            why,
            button_link(&url::request(&request.id, "/again"), "Ask again"),
            None,
        ),
        _ => {
            let send = buttons(parts![button("Extend access").primary().permit(&model.extend), link(&back, "Cancel")]);
            post(
                shell,
                &url::request(&request.id, "/extend"),
                parts![by.with_periods(model.room), fields.area("comment", "Comment", 2).optional(), send],
            )
        }
    };
    Page::new(shell, "Extend access")
        .under("Access", "/access")
        .under(&access::title(request), &back)
        .lead("No review is needed, and your access has no gap.")
        .errors(&model.form)
        .render(parts![
            access::countdown(shell.now, &RequestSummary { held_until: None, ..request.clone() })
                .map(|countdown| div("large", countdown)),
            body
        ])
}
