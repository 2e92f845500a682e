//! Accounts, for admins.

use lockhouse_app::{Permit, Section, pages::users as view};
use lockhouse_domain::{ErrorKind, Result, Secret, UserName};
use lockhouse_kernel::identity::{
    User, links, managed,
    users::{self, NewUser, UserEdit},
};

use crate::{Fields, PageResult, Param, Posted, Routes, Visitor};

const PATH: &str = "/admin/users";

pub fn router() -> Routes {
    Routes::new()
        .page(PATH, page)
        .form(PATH, add)
        .form("/admin/users/{name}", edit)
        .form("/admin/users/{name}/link", make_link)
        .form("/admin/users/{name}/disable", disable)
        .form("/admin/users/{name}/enable", enable)
}

async fn page(visitor: Visitor) -> PageResult {
    visitor.show(Section::Admin, view::render, &model(&visitor).await?).await
}

async fn model(visitor: &Visitor) -> Result<view::Model> {
    let users = users::list(&visitor.ctx).await?;
    let is_working_admin = |user: &User| user.admin && !user.disabled;
    let working_admins = users.iter().filter(|user| is_working_admin(user)).count();
    let rows = users.into_iter().map(|user| view::User {
        disable: if is_working_admin(&user) && working_admins == 1 {
            Permit::Blocked("This is the last admin.".to_owned())
        } else {
            Permit::Allowed
        },
        name: user.name.to_string(),
        is_local: user.is_local(),
        is_admin: user.admin,
        disabled: user.disabled,
        groups: user.groups.0,
    });
    let is_managed = managed::is_on(visitor.ctx.db()).await?;
    Ok(view::Model { users: rows.collect(), is_managed, ..Default::default() })
}

/// Only commas part them: a group's name may hold spaces.
fn groups(form: &Fields) -> Vec<String> {
    form.get("groups").split(',').map(str::trim).filter(|group| !group.is_empty()).map(str::to_owned).collect()
}

async fn add(visitor: Visitor, Posted(form): Posted) -> PageResult {
    visitor.ctx.authorize_admin("add users")?;
    let new = form.parse("name").map(|name| NewUser { name, groups: groups(&form), admin: form.is_checked("admin") });
    match async { users::add(&visitor.ctx, new?).await }.await {
        Ok(added) => show_secrets(&visitor, &added.user.name, Some(&added.token), added.link_token.as_ref()).await,
        Err(error) => {
            let model = view::Model { add_form: form.refused(&error), ..model(&visitor).await? };
            visitor.show_refused(&error, Section::Admin, view::render, &model).await
        }
    }
}

async fn make_link(visitor: Visitor, Param(name): Param<UserName>) -> PageResult {
    visitor.ctx.authorize_admin("make sign-in links here")?;
    show_secrets(&visitor, &name, None, Some(&links::create(&visitor.ctx, &name).await?)).await
}

async fn show_secrets(visitor: &Visitor, name: &UserName, token: Option<&Secret>, link: Option<&Secret>) -> PageResult {
    let issued = view::Issued {
        user: name.to_string(),
        token: token.map(|token| token.expose().to_owned()),
        link: link.map(|link| visitor.app().link_url(link)),
    };
    visitor.show(Section::Admin, view::render, &view::Model { issued: Some(issued), ..model(visitor).await? }).await
}

async fn edit(visitor: Visitor, Param(name): Param<UserName>, Posted(form): Posted) -> PageResult {
    let mut model = model(&visitor).await?;
    // Left as it was shown, the field must not split a group whose name holds a comma.
    let is_as_shown = |user: &view::User| user.name == name.as_str() && user.groups.join(", ") == form.get("groups");
    let groups = (!model.users.iter().any(is_as_shown)).then(|| groups(&form));
    let edit = UserEdit { groups, admin: Some(form.is_checked("admin")), disabled: None };
    match users::edit(&visitor.ctx, &name, edit).await {
        Ok(user) => {
            let has_stepped_down = !user.admin && user.id == visitor.ctx.user()?.id;
            visitor.done(if has_stepped_down { "/" } else { PATH }, format!("Saved {name}.")).await
        }
        Err(error) if error.kind == ErrorKind::NotFound => Err(error.into()),
        Err(error) => {
            model.edit_form = Some((name.to_string(), form.refused(&error)));
            visitor.show_refused(&error, Section::Admin, view::render, &model).await
        }
    }
}

async fn disable(visitor: Visitor, Param(name): Param<UserName>) -> PageResult {
    users::edit(&visitor.ctx, &name, UserEdit { disabled: Some(true), ..Default::default() }).await?;
    visitor.done(PATH, format!("Disabled {name}. Their sessions and tokens no longer work.")).await
}

async fn enable(visitor: Visitor, Param(name): Param<UserName>) -> PageResult {
    users::edit(&visitor.ctx, &name, UserEdit { disabled: Some(false), ..Default::default() }).await?;
    visitor.done(PATH, format!("Enabled {name}. They must sign in again.")).await
}
