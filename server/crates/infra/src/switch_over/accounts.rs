//! What becomes of the local accounts.

use std::collections::BTreeSet;

use lockhouse_domain::{
    Error, Principal, Result, UserName,
    text::{counted, quoted},
};
use lockhouse_kernel::{
    Ctx, Tx, catalogue,
    checkup::Check,
    identity::{self, FIRST_ADMIN, User, managed, tokens, users},
};

use super::{Findings, plan::Account};
use crate::{Infra, vcs::accounts as forge_accounts};

const AREA: &str = "accounts";

pub(super) struct Change {
    user: User,
    fate: Fate,
    on_forge: Option<forge_accounts::Found>,
}

enum Fate {
    Identity(UserName),
    Automation,
    Disabled,
}

/// The accounts that a plan must speak of.
pub(super) async fn undecided(ctx: &Ctx) -> Result<Vec<User>> {
    let mut all = users::list(ctx).await?;
    all.retain(|user| user.is_local() && !user.disabled && user.name.folded() != FIRST_ADMIN);
    Ok(all)
}

pub(super) async fn examine(
    ctx: &Ctx,
    infra: &Infra,
    planned: &[Account],
    findings: &mut Findings<'_>,
) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for (index, account) in planned.iter().enumerate() {
        match decide(ctx, infra, account, &changes).await {
            Ok(change) => changes.push(change),
            Err(error) => findings.refuse(AREA, index, error),
        }
    }
    for user in undecided(ctx).await? {
        if !planned.iter().any(|account| account.name.folded() == user.name.folded()) {
            let message = format!("the plan does not say what becomes of {}; add it to [[accounts]]", user.name);
            findings.checks.push(Check::failed(AREA, message));
        }
    }
    let people: Vec<_> = changes.iter().filter(|it| matches!(it.fate, Fate::Identity(_))).map(|it| &it.user).collect();
    findings.pass(AREA, format!("{} will sign in with the identity provider", counted(people.len(), "account")));
    findings.checks.extend(warnings(ctx, &people).await?);
    Ok(changes)
}

async fn decide(ctx: &Ctx, infra: &Infra, account: &Account, earlier: &[Change]) -> Result<Change> {
    let name = &account.name;
    let user = identity::user_by_name(ctx.db(), name).await.map_err(|error| error.field("name"))?;
    managed::check_is_ordinary(&user)?;
    if earlier.iter().any(|it| it.user.id == user.id) {
        return Err(Error::invalid("name", format!("{name} is in the plan twice")));
    }
    let fate = match (account.identity.trim(), account.automation, account.disable) {
        ("", true, false) => Fate::Automation,
        ("", false, true) => Fate::Disabled,
        (identity, false, false) if !identity.is_empty() => {
            Fate::Identity(check_identity(ctx, name, identity, earlier).await?)
        }
        _ => {
            let message = format!("give {name} exactly one of: an identity, automation = true, disable = true");
            return Err(Error::invalid("identity", message));
        }
    };
    let on_forge = match account.forge_login.trim() {
        "" => None,
        login => {
            let found = forge_accounts::look_up(infra, account.forge.as_deref(), login).await;
            Some(found.map_err(|error| error.field("forge_login"))?)
        }
    };
    if let Some(other) = earlier.iter().find(|it| on_forge.is_some() && it.on_forge == on_forge) {
        return Err(Error::invalid("forge_login", format!("the plan gives that login to {} too", other.user.name)));
    }
    Ok(Change { user, fate, on_forge })
}

async fn check_identity(ctx: &Ctx, name: &UserName, text: &str, earlier: &[Change]) -> Result<UserName> {
    let identity: UserName = text.parse().map_err(|error: Error| error.field("identity"))?;
    managed::check_promise(ctx.db().into(), ctx.kernel().config(), name, &identity).await?;
    let has_it = |it: &&Change| matches!(&it.fate, Fate::Identity(other) if other.folded() == identity.folded());
    match earlier.iter().find(has_it) {
        Some(other) => Err(Error::invalid("identity", format!("the plan gives {identity} to {} too", other.user.name))),
        None => Ok(identity),
    }
}

/// What no check can settle, since a provider tells a person's groups only when they sign in.
async fn warnings(ctx: &Ctx, people: &[&User]) -> Result<Vec<Check>> {
    let (services, mut all) = (catalogue::list(ctx).await?, Vec::new());
    let named = services.iter().flat_map(|service| service.spec.principals());
    let relied_on: BTreeSet<_> = named
        .filter_map(|principal| match principal {
            Principal::Group(group) if people.iter().any(|user| user.groups.contains(group)) => Some(quoted(group)),
            _ => None,
        })
        .collect();
    if !relied_on.is_empty() {
        let groups = Vec::from_iter(relied_on).join(", ");
        all.push(format!("groups will come from the provider; see that it has these, with the same members: {groups}"));
    }
    let admins: Vec<_> = people.iter().filter(|user| user.admin).map(|user| user.name.to_string()).collect();
    if !admins.is_empty() {
        all.push(format!("these stay admins only if they are in one of oidc.admin_groups: {}", admins.join(", ")));
    }
    let first = identity::user_by_name(ctx.db(), &FIRST_ADMIN.parse()?).await?;
    let live = tokens::count_live(ctx.db(), &first, ctx.now()).await?;
    if live > 0 && first.admin {
        let tokens = counted(live as usize, "API token");
        all.push(format!("{FIRST_ADMIN} becomes the emergency admin, and keeps {tokens} to revoke or lock away"));
    }
    Ok(all.into_iter().map(|message| Check::warning(AREA, message)).collect())
}

pub(super) async fn change(tx: &mut Tx, changes: &[Change]) -> Result<()> {
    for Change { user, fate, on_forge } in changes {
        match fate {
            Fate::Identity(identity) => drop(managed::promise(tx, &user.name, identity).await?),
            Fate::Automation => {}
            Fate::Disabled => managed::disable(tx, &user.name).await?,
        }
        if let Some(found) = on_forge {
            forge_accounts::save(tx, found, user).await?;
        }
    }
    Ok(())
}
