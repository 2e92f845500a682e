//! `login`, `logout` and `whoami`.

use std::{
    io::{self, IsTerminal},
    path::Path,
};

use clap::Args;
use lockhouse_api::{Client, SecretText};
use serde_json::json;

use super::{
    connection::{SavedLogin, TOKEN_VARIABLE, URL_VARIABLE, connect, variable},
    console::{Console, Outcome, wrong_usage},
    input,
    table::{cell, facts, yes_or_no},
};

#[derive(Args)]
#[command(after_help = "The token is read from stdin, or asked for without being shown.")]
pub struct Login {
    /// The server's address [default: LOCKHOUSE_URL]
    url: Option<String>,
}

pub async fn login(Login { url }: Login, console: Console) -> Outcome {
    let url = url.or_else(|| variable(URL_VARIABLE));
    let url = url.ok_or_else(|| wrong_usage("the server's address is missing").hint("lockhouse login URL"))?;
    let url = Client::server_url(&url)?;
    let typed = match io::stdin().is_terminal() {
        true => {
            console.note(&format!("Make a token on your account page at {url}"));
            input::ask_secret(console, "Token: ").await?
        }
        false => input::read_text(Path::new("-"))?,
    };
    let token = SecretText::new(typed.trim());
    if token.expose().is_empty() {
        return Err(wrong_usage("no token was given").hint(format!("pipe one in: lockhouse login {url} < FILE")));
    }

    let client = Client::new(url.as_str(), &token.0)?;
    if client.is_exposed() {
        console.alarm("This address is not https://, so the token crosses the network unencrypted.");
    }
    let me = client.me().await?;
    let file = SavedLogin { url: client.url().to_owned(), token }.save()?;
    if variable(TOKEN_VARIABLE).is_some() {
        console.note(&format!("{TOKEN_VARIABLE} is set, and is used instead of the saved token until you unset it."));
    }
    console.print(&json!({ "name": me.name, "url": client.url(), "file": file.to_string_lossy() }), || {
        format!("Signed in to {} as {}. The token is saved in {}.", client.url(), me.name, file.display())
    })
}

pub fn logout(console: Console) -> Outcome {
    let forgotten = SavedLogin::forget()?;
    console.print(&json!({ "forgotten": forgotten }), || match forgotten {
        true => "The saved token is forgotten. It stays valid until it expires or is revoked.",
        false => "No token was saved.",
    })
}

pub async fn whoami(console: Console) -> Outcome {
    let client = connect()?;
    let me = client.me().await?;
    console.print(&me, || {
        facts([
            ("Name", me.name.clone()),
            ("Email", cell(me.email.as_ref())),
            ("Groups", me.groups.join(", ")),
            ("Admin", yes_or_no(me.admin)),
            ("Server", client.url().to_owned()),
        ])
    })
}
