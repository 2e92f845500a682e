//! Any refusal or failure that has no form to return to.

use crate::Shell;
use crate::ui::*;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub status: u16,
    pub message: String,
    /// The next step. `Backticks` mark a command.
    pub hint: Option<String>,
    pub request_id: String,
    /// The service on which access would help; adds a link to ask for it.
    pub service: Option<String>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let title = match model.status {
        401 => "Sign in to continue",
        403 => "You cannot do this",
        404 | 410 => "Not found",
        409 => "This cannot be done now",
        413 => "That is too large",
        429 => "Too many requests",
        400..500 => "That request was refused",
        _ => "Something went wrong",
    };
    let onward = match shell.user {
        Some(_) => button_link("/", "Go to your inbox"),
        None => primary_link("/sign-in", "Sign in"),
    };
    let ask = model.service.as_ref().map(|service| primary_link(&url::ask_for_access(service), "Request access"));
    let request = filled(&model.request_id).map(|id| parts![" · Request ", code(id)]);
    Page::new(shell, title).lead(prose(&words::sentence(&model.message))).render(parts![
        model.hint.as_ref().map(|hint| paragraph(prose(&words::sentence(hint)))),
        buttons(parts![ask, onward]),
        detail(parts![format!("Status {}", model.status), request]),
    ])
}
