//! `/admin/switch-over`.
//!
//! - `POST /admin/switch-over/link {name, identity}`

use crate::ui::*;
use crate::{Form, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The plan to fill in. Absent in managed mode.
    pub draft: Option<String>,
    /// The local ones, which only managed mode shows.
    pub accounts: Vec<Account>,
    pub form: Form,
}

#[derive(Clone, Debug)]
pub struct Account {
    pub name: String,
    pub standing: Standing,
}

#[derive(Clone, Debug)]
pub enum Standing {
    Emergency,
    /// For the first sign-in of this identity.
    Waiting(String),
    Automation,
    Disabled,
}

const FLAGS: &str = "plan.toml --config managed.toml --data-dir DIR";

pub fn render(shell: &Shell, model: &Model) -> String {
    let page = super::admin::page(shell, "/admin/switch-over").errors(&model.form);
    let Some(draft) = &model.draft else {
        let waiting = model.accounts.iter().filter(|it| matches!(it.standing, Standing::Waiting(_))).count();
        let lead = match waiting {
            0 => "Lockhouse is in managed mode, and no account waits for its person.".to_owned(),
            some => format!("Lockhouse is in managed mode, with {} still waiting.", words::count(some, "account")),
        };
        return page.lead(lead).render(managed(shell, model));
    };
    let lead = "Lockhouse is in unmanaged mode: local accounts can sign in. \
                The switch-over moves it to an identity provider, a forge and PostgreSQL.";
    page.lead(lead).render(parts![
        step(
            "1. Write the new configuration",
            "Copy the server's file to `managed.toml`. Add `public_url`, `[oidc]` with `admin_groups`, `[[forges]]`, \
             and the `database_url` of an empty PostgreSQL.",
            nothing(),
        ),
        step(
            "2. Fill in the plan",
            "It lists today's accounts and repositories.",
            parts![command("lockhouse switch-over draft > plan.toml"), listing("The plan", draft)],
        ),
        step(
            "3. Check it",
            "Run this on the server's machine, as often as you like. It changes nothing.",
            command(&format!("lockhouse switch-over check {FLAGS}")),
        ),
        step(
            "4. Switch",
            "Stop the server, run this, and start the server with `managed.toml`. If a check fails, nothing changes.",
            command(&format!("lockhouse switch-over run {FLAGS}")),
        ),
    ])
}

fn step(title: &str, text: &str, body: impl Part) -> Html {
    section(title, div("stack", parts![paragraph(prose(text)), body]))
}

fn managed(shell: &Shell, model: &Model) -> Vec<Html> {
    let window = Listing::new(shell, &model.accounts, "Name")
        .filter("name", |it| [&it.name])
        .at(&paging::Place::at("/admin/switch-over", "local-accounts"));
    let accounts = window.table(&["Account", "Standing", "Meaning"], |account| {
        let (standing, about) = match &account.standing {
            Standing::Emergency => (
                status(Tone::Warning, "Emergency admin"),
                parts![
                    "Each sign-in is an alert in your channels. ",
                    link(&url::query("/audit", &[("actor", &account.name)]), "See what it did")
                ],
            ),
            Standing::Waiting(identity) => {
                (status(Tone::Gate, "Waiting"), parts!["Goes to ", code(identity), " at their first sign-in."])
            }
            Standing::Automation => (status(Tone::Ok, "Automation"), parts!["Has only its API tokens."]),
            Standing::Disabled => (status(Tone::Closed, "Disabled"), parts!["Cannot be used."]),
        };
        parts![strong(&account.name), standing, about]
    });
    let is_open = |it: &&Account| matches!(it.standing, Standing::Waiting(_) | Standing::Automation);
    let names: Vec<_> = model.accounts.iter().filter(is_open).map(|it| it.name.clone()).collect();
    let form = (!names.is_empty()).then(|| {
        let fields = Fields::new("link", &model.form);
        let controls = parts![
            fields.one_of("name", "Account", None, &names),
            fields.text("identity", "Identity").mono().required().example("name@example.com"),
            button("Link"),
        ];
        step(
            "Link an account to an identity",
            "Whoever signs in under that name gets the account, with its history and its tokens.",
            post(shell, "/admin/switch-over/link", div("filters", controls)),
        )
    });
    parts![section("Local accounts", accounts), form]
}
