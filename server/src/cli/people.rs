//! `user` and `token`.

use clap::{ArgGroup, Subcommand};
use lockhouse_api::people::{NewToken, NewUser, TokenQuery, User, UserEdit};
use lockhouse_domain::Period;

use super::{
    connection::connect,
    console::{Console, Outcome},
    table::{cell, facts, table, yes_or_no},
};

#[derive(Subcommand)]
pub enum UserCommand {
    /// Add a local account, and print its first token and sign-in link (admins)
    Add {
        /// The account's name
        name: String,
        /// A group that the account is in; repeat for more
        #[arg(long = "group", value_name = "GROUP")]
        groups: Vec<String>,
        /// Make the account an admin
        #[arg(long)]
        admin: bool,
    },
    /// List every account (admins)
    List,
    /// Change an account (admins)
    #[command(group(ArgGroup::new("change").required(true).multiple(true)))]
    Edit {
        /// The account's name
        name: String,
        /// Replace the account's groups; repeat for more
        #[arg(long = "group", value_name = "GROUP", group = "change")]
        groups: Vec<String>,
        /// Take the account out of every group
        #[arg(long, group = "change", conflicts_with = "groups")]
        no_groups: bool,
        /// Make the account an admin
        #[arg(long, group = "change")]
        admin: bool,
        /// Take the admin flag away
        #[arg(long, group = "change", conflicts_with = "admin")]
        no_admin: bool,
        /// Lock the account out, and end its sessions and tokens
        #[arg(long, group = "change")]
        disable: bool,
        /// Let a disabled account in again
        #[arg(long, group = "change", conflicts_with = "disable")]
        enable: bool,
    },
    /// Make a one-time link that signs a local account in to the portal
    Link {
        /// Someone else's account (admins) [default: your own]
        name: Option<String>,
    },
    /// End all of your sessions in the portal
    SignOut,
}

/// A pair of flags that switch one setting on or off.
pub fn switched(on: bool, off: bool) -> Option<bool> {
    (on || off).then_some(on)
}

impl UserCommand {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Add { name, groups, admin } => {
                let added = client.add_user(&NewUser { name, groups, admin }).await?;
                console.print(&added, || {
                    let credentials = facts([
                        (
                            "Groups",
                            added.user.groups.iter().map(|group| format!("{group:?}")).collect::<Vec<_>>().join(", "),
                        ),
                        ("API token", added.token.expose().to_owned()),
                        ("Sign-in link", cell(added.sign_in_url.as_ref().map(|url| url.expose()))),
                    ]);
                    format!("Added {}. Pass these on now; they are not shown again.\n{credentials}", added.user.name)
                })
            }
            Self::List => {
                let users = client.users().await?;
                console.print(&users, || user_table(&users))
            }
            Self::Edit { name, groups, no_groups, admin, no_admin, disable, enable } => {
                let groups = (no_groups || !groups.is_empty()).then_some(groups);
                let edit = UserEdit { groups, admin: switched(admin, no_admin), disabled: switched(disable, enable) };
                let user = client.edit_user(&name, &edit).await?;
                console.print(&user, || user_table(std::slice::from_ref(&user)))
            }
            Self::Link { name } => {
                let name = match name {
                    Some(name) => name,
                    None => client.me().await?.name,
                };
                let link = client.create_link(&name).await?;
                console.print(&link, || {
                    format!("This link signs {} in once, until {}:\n{}", link.name, link.expires_at, link.url.expose())
                })
            }
            Self::SignOut => {
                client.end_sessions().await?;
                console.print(&serde_json::json!({ "signed_out": true }), || "Your portal sessions have ended.")
            }
        }
    }
}

fn user_table(users: &[User]) -> String {
    let rows = users.iter().map(|user| {
        [
            user.name.clone(),
            if user.local { "local" } else { "provider" }.to_owned(),
            yes_or_no(user.admin),
            yes_or_no(user.disabled),
            cell(user.signed_in_at),
            user.groups.join(", "),
        ]
    });
    table(["NAME", "ACCOUNT", "ADMIN", "DISABLED", "LAST SIGN-IN", "GROUPS"], rows, "There are no accounts.")
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Make an API token for yourself
    Create {
        /// What the token is for
        name: String,
        /// How long it lasts, 365d at most [default: 90d]
        #[arg(long, value_name = "DURATION")]
        expires_in: Option<Period>,
    },
    /// List your tokens
    List {
        /// Someone else's (admins)
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
    },
    /// End a token now
    Revoke {
        /// The token's id
        id: String,
    },
}

impl TokenCommand {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Create { name, expires_in } => {
                let new = NewToken { name, expires_in: expires_in.map(|period| period.to_string()) };
                let issued = client.create_token(&new).await?;
                let (id, until) = (&issued.details.id, issued.details.expires_at);
                console.note(&format!("Token {id} works until {until}. Copy it now; it is not shown again."));
                console.print(&issued, || issued.token.expose())
            }
            Self::List { user } => {
                let tokens = client.tokens(&TokenQuery { user }).await?;
                let rows = tokens.iter().map(|token| {
                    let (expires, used) = (token.expires_at.to_string(), cell(token.used_at));
                    [token.id.clone(), token.status.clone(), expires, used, token.name.clone()]
                });
                let empty = "There are no tokens. Make one: lockhouse token create NAME";
                console.print(&tokens, || table(["ID", "STATUS", "EXPIRES", "LAST USED", "NAME"], rows, empty))
            }
            Self::Revoke { id } => {
                let token = client.revoke_token(&id).await?;
                console.print(&token, || format!("Revoked {} ({}).", token.id, token.name))
            }
        }
    }
}
