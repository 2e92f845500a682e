//! Signing in and out, and the theme switch.

use axum::{
    extract::Path,
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
};
use lockhouse_app::{
    Section, Theme,
    pages::{sign_in, sign_in_link},
};
use lockhouse_domain::{Error, Result, Secret, text::quoted};
use lockhouse_kernel::identity::{User, links, managed, oidc, sessions};
use url::Url;

use super::in_words;
use crate::{
    Asked, Door, Guest, PageResult, Posted, Routes, Visitor,
    auth::{cookies, origin::local_path},
    observe::request_id,
};

pub fn router() -> Routes {
    Routes::new()
        .page("/sign-in", page)
        .page("/auth/login", go_to_provider)
        .page("/auth/callback", return_from_provider)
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
    guest.show(Section::None, sign_in::render, &model(&guest, query.get("next")).await).await
}

async fn model(guest: &Guest, next: &str) -> sign_in::Model {
    let issuer = guest.app().kernel.config().oidc.as_ref().and_then(|oidc| Url::parse(&oidc.issuer).ok());
    let provider = issuer.and_then(|issuer| issuer.host_str().map(str::to_owned));
    let is_managed = managed::is_on(guest.app().kernel.db()).await.unwrap_or_default();
    sign_in::Model { provider, is_managed, next: local_path(next).to_owned(), error: None }
}

fn provider(guest: &Guest) -> Result<&oidc::Provider> {
    let hint = "use a one-time link, or ask an admin to add [oidc] to the configuration";
    guest.app().oidc().ok_or_else(|| Error::not_found("an identity provider").hint(hint))
}

async fn go_to_provider(guest: Guest, Asked(query): Asked) -> PageResult {
    let (app, next) = (guest.app(), local_path(query.get("next")));
    let (url, attempt) = match provider(&guest)?.begin(next).await {
        Ok(begun) => begun,
        Err(error) => return refuse(&guest, error, next).await,
    };
    let mut response = Redirect::to(&url).into_response();
    cookies::OIDC_ATTEMPT.set(app, &attempt.seal(&app.kernel)?, &mut response);
    Ok(response)
}

async fn return_from_provider(guest: Guest, Asked(query): Asked, headers: HeaderMap) -> PageResult {
    let (app, provider) = (guest.app(), provider(&guest)?);
    let cookie = cookies::OIDC_ATTEMPT.read(app, &headers).unwrap_or_default();
    let attempt = match oidc::Attempt::resume(&app.kernel, &cookie, query.get("state")) {
        Ok(attempt) => attempt,
        Err(error) => return refuse(&guest, error, "/").await,
    };
    let user = match query.filled("code") {
        Some(code) => provider.finish(&attempt, code, &request_id()).await,
        None => {
            let why = quoted(query.filled("error_description").unwrap_or(query.get("error")));
            Err(Error::unauthenticated(format!("the identity provider refused: {why}")).hint("sign in again"))
        }
    };
    let mut response = conclude(&guest, user, &attempt.next).await.into_response();
    cookies::OIDC_ATTEMPT.remove(app, &mut response);
    Ok(response)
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
    let model = sign_in::Model { error: Some(in_words(&error)), ..model(guest, next).await };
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

pub(super) fn onward(path: &str) -> Response {
    Redirect::to(local_path(path)).into_response()
}
