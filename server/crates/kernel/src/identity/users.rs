//! What admins do with accounts.

use lockhouse_domain::{Error, Principal, Result, Secret, UserName};

use super::{User, UserChanged, links, managed, store, tokens};
use crate::{Audit, Ctx, Json, Permission, Tx, authz, catalogue::ServiceSpec, db::Conn, sql};

const MOST_GROUPS: usize = 200;

pub struct NewUser {
    pub name: UserName,
    pub groups: Vec<String>,
    pub admin: bool,
}

/// A new local account with its first credentials, which are never shown again.
pub struct AddedUser {
    pub user: User,
    pub token: Secret,
    /// `None` in managed mode, where local accounts are for programs.
    pub link_token: Option<Secret>,
}

#[derive(Default)]
pub struct UserEdit {
    pub groups: Option<Vec<String>>,
    pub admin: Option<bool>,
    pub disabled: Option<bool>,
}

pub async fn add(ctx: &Ctx, new: NewUser) -> Result<AddedUser> {
    ctx.authorize_admin("add users")?;
    let user = User::local(new.name, clean_groups(new.groups)?, new.admin, ctx.now());
    let mut tx = ctx.begin().await?;
    if let Some(taken) = store::find_by_name(&mut tx, &user.name).await? {
        let hint = match taken.is_local() && !managed::is_on(&mut tx).await? {
            true => format!("choose another name, or make a sign-in link: lockhouse user link {}", taken.name),
            false => "choose another name".to_owned(),
        };
        return Err(Error::conflict(format!("there is already a user named {}", taken.name)).field("name").hint(hint));
    }
    if let Some(holder) = store::find_awaiting(&mut tx, &user.name).await? {
        return Err(Error::conflict(format!("{} will have that name once they sign in", holder.name)).field("name"));
    }
    store::save(&mut tx, &user).await?;
    let token = tokens::issue(&mut tx, &user, "first token", tokens::DEFAULT_LIFE, None).await?.secret;
    let link_token = match managed::is_on(&mut tx).await? {
        true => None,
        false => Some(links::issue(&mut tx, &user).await?),
    };
    tx.commit(Audit::new("user.added", &user.name).with("groups", &*user.groups).with("admin", user.admin)).await?;
    Ok(AddedUser { user, token, link_token })
}

pub async fn list(ctx: &Ctx) -> Result<Vec<User>> {
    ctx.authorize_admin("list users")?;
    store::all(ctx.db()).await
}

pub async fn edit(ctx: &Ctx, name: &UserName, edit: UserEdit) -> Result<User> {
    ctx.authorize_admin("change users")?;
    let mut tx = ctx.begin().await?;
    let user = change(&mut tx, name, edit).await?;
    tx.commit_bookkeeping().await.map(|()| user)
}

pub(super) async fn change(tx: &mut Tx, name: &UserName, edit: UserEdit) -> Result<User> {
    let mut user = store::user_by_name(&mut *tx, name).await?;
    if !user.is_local() && (edit.groups.is_some() || edit.admin.is_some()) {
        return Err(Error::conflict(format!("the groups and admin flag of {name} come from the identity provider"))
            .hint("change them there; they are read at each sign-in"));
    }
    let was_working_admin = user.admin && !user.disabled;
    user.groups = Json(edit.groups.map_or(Ok(user.groups.0), clean_groups)?);
    user.admin = edit.admin.unwrap_or(user.admin);
    user.disabled = edit.disabled.unwrap_or(user.disabled);
    if user.disabled {
        // Enabling the account again must not revive a stolen credential.
        user.session_epoch += 1;
        tokens::revoke_all(tx, &user).await?;
        links::withdraw(tx, &user).await?;
    }
    store::save(tx, &user).await?;
    if was_working_admin && !sql("SELECT id FROM users WHERE admin AND NOT disabled").exists(&mut *tx).await? {
        return Err(Error::conflict(format!("{name} is the last admin")).hint("make someone else an admin first"));
    }
    tx.publish(&UserChanged { user: user.id.clone() }).await?;
    let entry = Audit::new("user.changed", &user.name).with("groups", &*user.groups);
    tx.audit(entry.with("admin", user.admin).with("disabled", user.disabled));
    Ok(user)
}

/// Ends every browser session of the caller.
pub async fn sign_out_everywhere(ctx: &Ctx) -> Result<()> {
    let user = ctx.user()?;
    let mut tx = ctx.begin().await?;
    sql("UPDATE users SET session_epoch = session_epoch + 1 WHERE id = $1").bind(&user.id).execute(&mut tx).await?;
    tx.commit(Audit::new("user.signed_out", &user.name).with("everywhere", true)).await
}

/// The working accounts that the service's file gives `permission`. Admins count only if it names them.
pub async fn holding<'a>(conn: impl Into<Conn<'a>>, permission: Permission, spec: &ServiceSpec) -> Result<Vec<User>> {
    let mut users = store::all(conn).await?;
    users.retain(|user| !user.disabled && authz::is_standing(user, permission, spec));
    Ok(users)
}

fn clean_groups(mut groups: Vec<String>) -> Result<Vec<String>> {
    groups.sort();
    groups.dedup();
    if groups.len() > MOST_GROUPS {
        return Err(Error::invalid("groups", format!("an account can be in at most {MOST_GROUPS} groups")));
    }
    if let Some(group) = groups.iter().find_map(|group| group.strip_prefix("group:")) {
        return Err(Error::invalid(
            "groups",
            format!("write the group as {group:?}: only a service file puts \"group:\" before it"),
        ));
    }
    groups.iter().try_for_each(|group| Principal::check_group("groups", group))?;
    Ok(groups)
}
