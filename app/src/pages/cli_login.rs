//! `/oauth/authorize`, which `terraform login` opens.
//!
//! - `POST /oauth/authorize`, with the request's own parameters.

use crate::Shell;
use crate::ui::*;

#[derive(Clone, Default)]
pub struct Model {
    pub request: Vec<(&'static str, String)>,
    /// How long the token lasts, such as "90d".
    pub life: String,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let what = parts![
        "The command on this computer gets an API token. It can do all that you can, and lasts ",
        code(&model.life),
        ". You can revoke it on ",
        link("/account", "your account page"),
        "."
    ];
    let form = parts![
        each(&model.request, |(name, value)| hidden(name, value)),
        paragraph(what),
        buttons(parts![button("Give it a token").primary(), link("/", "Cancel")]),
    ];
    Page::new(shell, "Sign the CLI in")
        .lead(prose("Go on only if you have just run `terraform login` or `tofu login` yourself."))
        .render(post(shell, "/oauth/authorize", form))
}
