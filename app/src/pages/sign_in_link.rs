//! `/auth/link/TOKEN`. Only `POST /auth/link/TOKEN` uses the link up, so a chat preview cannot.

use crate::Shell;
use crate::ui::*;

#[derive(Clone, Default)]
pub struct Model {
    pub token: String,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let action = format!("/auth/link/{}", url::encode(&model.token));
    Page::new(shell, "Sign in with your link")
        .lead("This link works once. Continue on the device where you want to be signed in.")
        .render(parts![
            shell.user.as_ref().map(|user| notice(Tone::Warning, format!("This ends your session as {user}"), "")),
            post_button(shell, &action, button("Sign in").class("button primary wide")),
        ])
}
