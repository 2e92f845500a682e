//! `/sign-in`.
//!
//! - `GET /auth/login?next=` starts OIDC.
//! - `POST /demo/switch {account, back}` signs in as one of `Shell::demo_accounts`; `back` is `next`.

use crate::ui::*;
use crate::{DemoAccount, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// What to call the OIDC provider, such as its host name. Absent when there is none.
    pub provider: Option<String>,
    /// Local sign-in is then off, but for the emergency admin.
    pub is_managed: bool,
    /// The path to return to. May be empty.
    pub next: String,
    /// Why the last attempt failed.
    pub error: Option<String>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let next = url::local(&model.next);
    let error = model.error.as_ref().map(|error| {
        announce("alert", notice(Tone::Danger, "You are not signed in", paragraph(prose(&words::sentence(error)))))
    });
    let provider = model.provider.as_ref().map(|provider| {
        classed_link(
            "button primary wide",
            &url::query("/auth/login", &[("next", &next)]),
            format!("Sign in with {provider}"),
        )
    });
    let demo = (!shell.demo_accounts.is_empty()).then(|| {
        let accounts = list("rows", shell.demo_accounts.iter().map(demo_account));
        section("Demo accounts", post(shell, "/demo/switch", parts![hidden("back", &next), accounts]))
    });
    let local = if model.is_managed {
        let how =
            "Local accounts cannot sign in. In an emergency, whoever runs the server can start it with `--admin-link`.";
        fold("fold", provider.is_none(), "Cannot sign in?", paragraph(prose(how)))
    } else if provider.is_some() || demo.is_some() {
        fold("fold", false, "Have a local account?", one_time_link())
    } else {
        section("Use a one-time link", one_time_link())
    };
    Page::new(shell, "Sign in")
        .lead("The one door to production: reviewed changes, and access that ends by itself.")
        .render(parts![error, provider, demo, local])
}

fn demo_account(account: &DemoAccount) -> Html {
    let enter = button("Sign in").about(&format!("as {}", account.name)).sends("account", &account.name);
    row(Tone::Gate, strong(&account.name), &account.description, enter)
}

fn one_time_link() -> Html {
    let lines = parts![
        paragraph("Local accounts have no password. An admin can make you a one-time sign-in link under Admin, Users."),
        paragraph(prose("On a new install, `lockhouse serve` prints the first admin's link as it starts.")),
    ];
    div("stack", lines)
}
