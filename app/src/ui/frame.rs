//! The document around a page: head, top bar and the demo's account switch.

use leptos::prelude::*;

use super::{
    Html, Part, button, classed_link, detail, div, each, fold, hidden, icon, link, nav, nav_link, post_button,
};
use super::{raw, span, strong, url, words};
use crate::{Section, Shell, Theme, assets};

pub fn document(shell: &Shell, title: String, content: Html) -> String {
    let is_signed_in = shell.user.is_some();
    let body = parts![
        classed_link("skip", "#content", "Skip to content"),
        top_bar(shell),
        view! { <main id="content" class=if is_signed_in { "column" } else { "column doorway" } tabindex="-1">{content}</main> }
            .into_any(),
    ]
    .html();
    let (head, theme, now) = (head(shell, title), shell.theme.as_str(), shell.now.to_string());
    let html = view! { <html lang="en" data-theme=theme data-now=now>{head}<body>{body}</body></html> }.to_html();
    // `<!>` marks places for hydration, which is not used. In data, `<` is always escaped.
    format!("<!DOCTYPE html>{}", html.replace("<!>", ""))
}

fn head(shell: &Shell, title: String) -> Html {
    let asset = |path: &str| url::query(&format!("/assets/{path}"), &[("v", &shell.asset_version)]);
    let modules =
        each(assets::ALL.iter().filter(|file| file.path.ends_with(".js")), |file| raw::module(asset(file.path)));
    let (stylesheet, favicon) = (asset("style.css"), asset("favicon.svg"));
    view! {
        <head>
            <meta charset="utf-8"/>
            <meta name="viewport" content="width=device-width, initial-scale=1"/>
            <title>{title}</title>
            <link rel="stylesheet" href=stylesheet/>
            <link rel="icon" href=favicon/>
            {modules}
        </head>
    }
    .into_any()
}

fn top_bar(shell: &Shell) -> Html {
    let mark = icon("mark", "M2 1.5v13M14 1.5v13M2 8.5l5-4.5M14 8.5l-5-4.5M5 12.5h6");
    let brand = classed_link("brand", "/", parts![mark, "Lockhouse"]);
    let tools = shell.user.as_ref().map(|user| parts![sections(shell), search(), account_menu(shell, user)]);
    let demo = (shell.user.is_some() && !shell.demo_accounts.is_empty()).then(|| demo_switch(shell));
    let bars =
        parts![div("top-bar", div("column", parts![brand, tools])), super::access::glass_banner(shell), demo].html();
    view! { <header>{bars}</header> }.into_any()
}

fn sections(shell: &Shell) -> Html {
    let entry = |section, href, label: &str| nav_link(href, shell.section == section, label);
    let waiting = (shell.inbox_count > 0)
        .then(|| parts![" ", span("pill", parts![words::number(shell.inbox_count), span("unseen", " waiting")])]);
    let links = parts![
        nav_link("/", shell.section == Section::Inbox, parts!["Inbox", waiting]),
        entry(Section::Infrastructure, "/workspaces", "Infrastructure"),
        entry(Section::Access, "/access", "Access"),
        entry(Section::Mesh, "/mesh", "Mesh"),
        entry(Section::Services, "/services", "Services"),
        entry(Section::Audit, "/audit", "Audit"),
        shell.is_admin.then(|| entry(Section::Admin, "/admin", "Admin")),
    ];
    nav("sections", "Main", links)
}

fn search() -> Html {
    let lens = icon("icon", "M7 2.25a4.75 4.75 0 1 0 0 9.5a4.75 4.75 0 1 0 0-9.5zM10.5 10.5l3.5 3.5");
    view! {
        <form class="search" role="search" method="get" action="/search">
            {lens}
            <input type="search" name="q" placeholder="Search" aria-label="Search Lockhouse"/>
        </form>
    }
    .into_any()
}

fn account_menu(shell: &Shell, user: &str) -> Html {
    let initial: String = user.chars().take(1).flat_map(char::to_uppercase).collect();
    let avatar = view! { <span class="avatar" aria-hidden="true">{initial}</span> }.into_any();
    let themes = [(Theme::System, "System"), (Theme::Light, "Light"), (Theme::Dark, "Dark")];
    let themes = each(themes, |(theme, label)| segment("theme", theme.as_str(), label, theme == shell.theme));
    let items = parts![
        div("menu-group", parts![detail("Signed in as"), strong(user)]),
        div("menu-group", parts![detail("Theme"), switch(shell, "/theme", themes)]),
        link("/account", "Account and API tokens"),
        shell.is_admin.then(|| link("/admin/users", "Manage users")),
        post_button(shell, "/sign-out", button("Sign out").class("menu-item")),
    ];
    fold("menu", false, parts![avatar, span("unseen", "Account: "), span("menu-name", user)], div("menu-items", items))
}

fn demo_switch(shell: &Shell) -> Html {
    let accounts = each(&shell.demo_accounts, |account| {
        segment("account", &account.name, &account.name, shell.user.as_ref() == Some(&account.name))
    });
    let text = span("demo-text", parts![strong("Demo"), span("demo-more", " · Runs and grants here are real. Act as")]);
    div("demo-bar", div("column", parts![text, switch(shell, "/demo/switch", accounts)]))
}

fn switch(shell: &Shell, action: &str, segments: Html) -> Html {
    post_button(shell, action, parts![hidden("back", &url::local(&shell.path)), div("segments", segments)])
}

fn segment(name: &'static str, value: &str, label: &str, is_chosen: bool) -> Html {
    let (value, label) = (value.to_owned(), label.to_owned());
    view! { <button type="submit" name=name value=value aria-pressed=is_chosen.to_string()>{label}</button> }.into_any()
}
