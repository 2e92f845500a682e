//! `/admin/users`. `groups` is one text, with names apart by commas or spaces.
//!
//! - `POST /admin/users {name, groups, admin}` and `POST /admin/users/NAME/link`; answer both with this page and
//!   [`Model::issued`].
//! - `POST /admin/users/NAME {groups, admin}`
//! - `POST /admin/users/NAME/disable` and `POST /admin/users/NAME/enable`

use crate::ui::*;
use crate::{Form, Permit, Shell};

#[derive(Clone, Default)]
pub struct Model {
    pub users: Vec<User>,
    /// Local accounts then get no sign-in links.
    pub is_managed: bool,
    pub add_form: Form,
    /// A refused edit: the user's name, and the form.
    pub edit_form: Option<(String, Form)>,
    pub issued: Option<Issued>,
}

#[derive(Clone, Debug, Default)]
pub struct User {
    pub name: String,
    pub groups: Vec<String>,
    pub is_admin: bool,
    /// Only a local account has its groups edited here and gets sign-in links.
    pub is_local: bool,
    pub disabled: bool,
    /// Disabling, or enabling again.
    pub disable: Permit,
}

/// Secrets that are shown once.
#[derive(Clone, Default)]
pub struct Issued {
    pub user: String,
    pub token: Option<String>,
    /// The whole one-time sign-in URL.
    pub link: Option<String>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let admins = model.users.iter().filter(|user| user.is_admin && !user.disabled).count();
    let lead = format!("{}, with {}.", words::count(model.users.len(), "account"), words::count(admins, "admin"));
    let mut page = super::admin::page(shell, "/admin/users").lead(lead).errors(&model.add_form);
    if let Some((_, form)) = &model.edit_form {
        page = page.errors(form);
    }
    let mut window = Listing::new(shell, &model.users, "Name")
        .filter("name or group", |it| [&it.name].into_iter().chain(&it.groups))
        .sort("Admins first", |it| !it.is_admin)
        .sort("Disabled first", |it| !it.disabled)
        .at(&paging::Place::at("/admin/users", "accounts"));
    // A refused form shows, whichever page its account is on.
    let is_refused = |user: &&User| model.edit_form.as_ref().is_some_and(|(name, _)| *name == user.name);
    if !window.items.iter().any(is_refused) {
        window.items.splice(..0, model.users.iter().find(is_refused));
    }
    let users = window
        .around(|users| div("folds", each(users.into_iter().enumerate(), |(at, one)| user(shell, model, at, one))));
    page.render(parts![
        model.issued.as_ref().map(issued),
        section("Accounts", users),
        section("Add a local account", add(shell, model)),
    ])
}

fn issued(issued: &Issued) -> Html {
    let secret =
        |label: &str, value: &Option<String>| value.as_ref().map(|value| parts![paragraph(label), copyable(value)]);
    let body = parts![secret("Sign-in link, which works once:", &issued.link), secret("API token:", &issued.token)];
    announce("status", notice(Tone::Ok, format!("Pass this to {} now. It is not shown again.", issued.user), body))
}

fn membership(fields: &Fields) -> Vec<Html> {
    parts![
        fields.text("groups", "Groups").mono().optional().hint("Separate names with commas."),
        fields.checkbox("admin", "Admin", "Manages accounts, services and environments."),
    ]
}

fn user(shell: &Shell, model: &Model, index: usize, user: &User) -> Html {
    let path = format!("/admin/users/{}", url::encode(&user.name));
    let refused = model.edit_form.as_ref().filter(|(name, _)| *name == user.name).map(|(_, form)| form);
    let stored = Form::default().with("groups", user.groups.join(", ")).with_checked("admin", user.is_admin);
    let edit = if user.is_local {
        let fields = Fields::new(&format!("user-{index}"), refused.unwrap_or(&stored));
        post(shell, &path, parts![membership(&fields), buttons(button("Save").about(&user.name))])
    } else {
        detail("Groups and admin rights come from the identity provider at each sign-in.")
    };
    let new_link = (user.is_local && !user.disabled && !model.is_managed).then(|| {
        post_button(shell, &format!("{path}/link"), button("New sign-in link").about(&format!("for {}", user.name)))
    });
    let (verb, label) = if user.disabled { ("enable", "Enable") } else { ("disable", "Disable") };
    let switch = post_button(shell, &format!("{path}/{verb}"), button(label).about(&user.name).permit(&user.disable));
    let kind = format!(
        " {}{}",
        if user.is_admin { "Admin · " } else { "" },
        if user.is_local { "Local" } else { "Single sign-on" }
    );
    let summary = parts![
        span("account-name", strong(&user.name)),
        " ",
        tags(&user.groups, "No groups"),
        user.disabled.then(|| status(Tone::Closed, "Disabled")),
        span("provider", kind),
    ];
    fold("change", refused.is_some(), summary, div("change-body", parts![edit, buttons(parts![new_link, switch])]))
}

fn add(shell: &Shell, model: &Model) -> Html {
    let fields = Fields::new("add", &model.add_form);
    let name = fields.text("name", "Name").mono().required().hint(match model.is_managed {
        true => "For a program: you get an API token. People sign in with the identity provider.",
        false => "You get a sign-in link and an API token to pass on.",
    });
    post(shell, "/admin/users", parts![name, membership(&fields), buttons(button("Add account").primary())])
}
