//! Which mode Lockhouse is in, and a plan to fill in.

use lockhouse_domain::Result;
use lockhouse_execution::is_local_repository;
use lockhouse_kernel::{
    Ctx,
    identity::{User, managed, users},
};

use super::{accounts, repositories};
use crate::Infra;

const NAMED_USES: usize = 3;
const ABOUT_ACCOUNTS: &str = "\
# Give each account the name that the identity provider will send: by default, the person's e-mail address.
# For a program's account write `automation = true` instead, and for someone who has left, `disable = true`.
# With a forge_login, that person's comments on pull requests are commands.
";
const ABOUT_REPOSITORIES: &str = "
# Push each repository to the forge and give its address there, or write `keep = true` instead.
";

pub struct Standing {
    pub is_managed: bool,
    pub local_accounts: Vec<User>,
    /// `None` in managed mode.
    pub draft: Option<String>,
}

pub async fn standing(ctx: &Ctx, infra: &Infra) -> Result<Standing> {
    ctx.authorize_admin("see the switch-over")?;
    let (is_managed, mut local_accounts) = (managed::is_on(ctx.db()).await?, users::list(ctx).await?);
    local_accounts.retain(User::is_local);
    Ok(Standing { is_managed, local_accounts, draft: if is_managed { None } else { Some(draft(ctx, infra).await?) } })
}

/// JSON's strings are TOML's too, for text with no control characters.
fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

async fn draft(ctx: &Ctx, infra: &Infra) -> Result<String> {
    let mut text = ABOUT_ACCOUNTS.to_owned();
    for user in accounts::undecided(ctx).await? {
        let (name, identity) = (string(user.name.as_str()), string(user.address().unwrap_or_default()));
        text += &format!("\n[[accounts]]\nname = {name}\nidentity = {identity}\nforge_login = \"\"\n");
    }
    text += ABOUT_REPOSITORIES;
    for (address, uses) in repositories::in_use(ctx).await? {
        if infra.forges.is_on_one(&address) {
            continue;
        }
        let mut by: Vec<_> = uses.by.iter().take(NAMED_USES).cloned().collect();
        by.extend((uses.by.len() > NAMED_USES).then(|| format!("{} more", uses.by.len() - NAMED_USES)));
        let fate = if is_local_repository(&address) { "to = \"\"" } else { "keep = true" };
        text += &format!("\n[[repositories]]  # {}\nfrom = {}\n{fate}\n", by.join(", "), string(&address));
    }
    Ok(text)
}
