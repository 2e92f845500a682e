//! Signing in and out, and the theme switch.

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect, Response},
};
use lockhouse_app::{
    Section, Theme,
    pages::{sign_in, sign_in_link},
};
use lockhouse_domain::{Error, Result, Secret};
use lockhouse_kernel::identity::{User, links, sessions};
use url::Url;

use super::in_words;
use crate::{
    Asked, Door, Guest, PageResult, Posted, Routes, Visitor,
    auth::{cookies, origin::local_path},
};

pub fn router() -> Routes {
    Routes::new()
        .page("/sign-in", page)
        .page("/auth/link/{token}", link_page)
        .form("/auth/link/{token}", use_link)
        .form("/demo/switch", switch_demo_account)
        .behind(Door::PublicPage)
        .form("/theme", set_theme)
        .form("/sign-out", sign_out)
}

async fn page(guest: Guest, Asked(query): Asked) -> PageResult {
    if guest.signed_in().is_some() {
        return Ok(onward(query.get("next")));
    }
    guest.show(Section::None, sign_in::render, &model(&guest, query.get("next"))).await
}

fn model(guest: &Guest, next: &str) -> sign_in::Model {
    let issuer = guest.app().kernel.config().oidc.as_ref().and_then(|oidc| Url::parse(&oidc.issuer).ok());
    let provider = issuer.and_then(|issuer| issuer.host_str().map(str::to_owned));
    sign_in::Model { provider, next: local_path(next).to_owned(), error: None }
}

async fn link_page(guest: Guest, Path(token): Path<String>) -> PageResult {
    match links::peek(&guest.app().kernel, &Secret::new(&token)).await {
        Ok(_) => guest.show(Section::None, sign_in_link::render, &sign_in_link::Model { token }).await,
        Err(error) => refuse(&guest, error, "/").await,
    }
}

async fn use_link(guest: Guest, Path(token): Path<String>) -> PageResult {
    conclude(&guest, links::redeem(&guest.app().kernel, &Secret::new(token)).await, "/").await
}

async fn switch_demo_account(guest: Guest, Posted(form): Posted) -> PageResult {
    if !guest.demo_accounts().iter().any(|account| account.name == form.get("account")) {
        let hint = "sample accounts exist only in `lockhouse demo`, for a browser on the same machine";
        return Err(Error::not_found("that demo account").hint(hint).into());
    }
    let user = sessions::admit_demo_account(&guest.app().kernel, &form.parse("account")?).await;
    conclude(&guest, user, form.get("back")).await
}

async fn conclude(guest: &Guest, proven: Result<User>, next: &str) -> PageResult {
    match proven {
        Ok(user) => Ok(guest.sign_in(&user).await.map(|()| onward(next))?),
        Err(error) => refuse(guest, error, next).await,
    }
}

async fn refuse(guest: &Guest, error: Error, next: &str) -> PageResult {
    let error = guest.app().throttle().failed(guest.app().kernel.now(), error);
    if guest.signed_in().is_some() {
        return Err(error.into());
    }
    let model = sign_in::Model { error: Some(in_words(&error)), ..model(guest, next) };
    guest.show_refused(&error, Section::None, sign_in::render, &model).await
}

async fn sign_out(visitor: Visitor) -> PageResult {
    visitor.sign_out().await?;
    sessions::record_sign_out(&visitor.ctx).await?;
    Ok(onward("/sign-in"))
}

async fn set_theme(visitor: Visitor, Posted(form): Posted) -> Response {
    let mut response = onward(form.get("back"));
    cookies::THEME.set(visitor.app(), Theme::parse(form.get("theme")).as_str(), &mut response);
    response
}

fn onward(path: &str) -> Response {
    Redirect::to(local_path(path)).into_response()
}
