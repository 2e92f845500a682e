//! `/account`. The shortcuts switch lives in the browser and needs no handler.
//!
//! - `POST /account/tokens {name, expires_in}`, where `expires_in` is a duration such as `30d`; answer it with this
//!   page and [`Model::new_token`].
//! - `POST /account/tokens/ID/revoke`
//! - `POST /account/sign-out-everywhere`

use crate::ui::*;
use crate::{Form, Shell};

#[derive(Clone, Default)]
pub struct Model {
    pub groups: Vec<String>,
    /// A local account, not one from the OIDC provider.
    pub is_local: bool,
    pub tokens: Vec<Token>,
    /// The secret of the token just made.
    pub new_token: Option<String>,
    /// The server's public address, for `LOCKHOUSE_URL`.
    pub url: String,
    pub form: Form,
}

#[derive(Clone, Debug, Default)]
pub struct Token {
    pub id: String,
    pub name: String,
    pub created_at: i64,
    pub expires_at: i64,
    pub last_used_at: Option<i64>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let user = shell.user.as_deref().unwrap_or_default();
    let facts = Facts::default()
        .with("Groups", tags(&model.groups, "None"))
        .with("Role", if shell.is_admin { "Admin" } else { "Member" })
        .with("Signs in with", if model.is_local { "One-time links" } else { "Single sign-on" });
    let new_token = model.new_token.as_ref().map(|token| {
        let exports = format!(
            "export LOCKHOUSE_URL={} LOCKHOUSE_TOKEN={}",
            words::shell_word(&model.url),
            words::shell_word(token)
        );
        let body = parts![copyable(token), paragraph("To use it with the command line:"), command(&exports)];
        announce("status", notice(Tone::Ok, "Copy your token now. It is not shown again.", body))
    });
    let shortcuts = parts![
        paragraph(prose(
            "`/` searches, `j` and `k` move through rows, and `?` shows help. No key applies or approves."
        )),
        div("shortcuts-switch", detail("Shortcuts need JavaScript.")),
    ];
    let sessions = parts![
        paragraph(
            "End your session in every browser, this one included. API tokens keep working until you revoke them."
        ),
        post_button(shell, "/account/sign-out-everywhere", button("Sign out everywhere")),
    ];
    Page::new(shell, "Your account")
        .lead(format!("You are signed in as {user}."))
        .errors(&model.form)
        .facts(facts)
        .render(parts![
            new_token,
            section("API tokens", parts![tokens(shell, &model.tokens), create(shell, &model.form)]),
            section("Keyboard shortcuts", shortcuts),
            section("Sessions", sessions),
        ])
}

fn tokens(shell: &Shell, tokens: &[Token]) -> Html {
    if tokens.is_empty() {
        return none("You have no tokens. A token lets the command line and the API act as you.");
    }
    let now = shell.now;
    let row = |token: &Token| {
        let revoke = button("Revoke").class("button small").about(&token.name);
        parts![
            strong(&token.name),
            time::relative(now, token.created_at),
            token.last_used_at.map_or_else(|| muted("Never"), |at| time::relative(now, at)),
            if token.expires_at <= now {
                status(Tone::Closed, "Expired")
            } else {
                time::relative(now, token.expires_at)
            },
            post_button(shell, &format!("/account/tokens/{}/revoke", url::encode(&token.id)), revoke),
        ]
    };
    Listing::new(shell, tokens, "Newest first")
        .filter("name", |it| [&it.name])
        .sort("First to expire", |it| it.expires_at)
        .sort("Longest unused", |it| it.last_used_at)
        .at(&paging::Place::at("/account", "api-tokens"))
        .table(&["Name", "Created", "Last used", "Expires", ""], row)
}

fn create(shell: &Shell, form: &Form) -> Html {
    let fields = Fields::new("token", form);
    let lifetimes =
        labelled(&[("1d", "1 day"), ("7d", "7 days"), ("30d", "30 days"), ("90d", "90 days"), ("365d", "1 year")]);
    let controls = parts![
        fields.text("name", "Token name").required(),
        fields.select("expires_in", "Expires in", lifetimes).or("90d"),
        button("Create token").primary(),
    ];
    post(shell, "/account/tokens", div("filters", controls))
}
