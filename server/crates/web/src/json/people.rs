//! Accounts, sign-in links and API tokens.

use axum::{Json, extract::State, http::StatusCode};
use lockhouse_api::{SecretText, people as wire};
use lockhouse_domain::{Time, TokenId, UserName};
use lockhouse_kernel::identity::{User, links, tokens, users};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Reply, created,
    extract::{Input, Query, optional},
};
use crate::{ApiError, App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_me))
        .routes(routes!(end_sessions))
        .routes(routes!(list_users, add_user))
        .routes(routes!(edit_user))
        .routes(routes!(create_link))
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
}

/// The caller's account
#[utoipa::path(get, path = "/api/v1/me", tag = "people", responses((status = OK, body = wire::User)))]
async fn get_me(Caller(ctx): Caller) -> Reply<wire::User> {
    Ok(Json(user(ctx.user()?.clone())))
}

/// End all of the caller's sessions in the portal
#[utoipa::path(delete, path = "/api/v1/me/sessions", tag = "people", responses((status = NO_CONTENT)))]
async fn end_sessions(Caller(ctx): Caller) -> Result<StatusCode, ApiError> {
    users::sign_out_everywhere(&ctx).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List every account (admins)
#[utoipa::path(get, path = "/api/v1/users", tag = "people", responses((status = OK, body = Vec<wire::User>)))]
async fn list_users(Caller(ctx): Caller) -> Reply<Vec<wire::User>> {
    Ok(Json(users::list(&ctx).await?.into_iter().map(user).collect()))
}

/// Add a local account (admins)
#[utoipa::path(post, path = "/api/v1/users", tag = "people", request_body = wire::NewUser,
    responses((status = CREATED, body = wire::AddedUser)))]
async fn add_user(
    Caller(ctx): Caller,
    State(app): State<App>,
    Input(new): Input<wire::NewUser>,
) -> Created<wire::AddedUser> {
    let new = users::NewUser { name: new.name.parse()?, groups: new.groups, admin: new.admin };
    let added = users::add(&ctx, new).await?;
    let sign_in_url = added.link_token.map(|token| SecretText::new(app.link_url(&token)));
    created(wire::AddedUser { user: user(added.user), token: SecretText(added.token), sign_in_url })
}

/// Change an account's groups or admin flag, or disable it (admins)
#[utoipa::path(patch, path = "/api/v1/users/{name}", tag = "people", params(("name" = String, Path)),
    request_body = wire::UserEdit, responses((status = OK, body = wire::User)))]
async fn edit_user(
    Caller(ctx): Caller,
    Param(name): Param<UserName>,
    Input(wire::UserEdit { groups, admin, disabled }): Input<wire::UserEdit>,
) -> Reply<wire::User> {
    Ok(Json(user(users::edit(&ctx, &name, users::UserEdit { groups, admin, disabled }).await?)))
}

/// Make a one-time sign-in link for a local account: your own, or anyone's for an admin
#[utoipa::path(post, path = "/api/v1/users/{name}/link", tag = "people", params(("name" = String, Path)),
    responses((status = CREATED, body = wire::SignInLink)))]
async fn create_link(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(name): Param<UserName>,
) -> Created<wire::SignInLink> {
    let expires_at = (ctx.now() + links::LIFE).into();
    let url = SecretText::new(app.link_url(&links::create(&ctx, &name).await?));
    created(wire::SignInLink { name: name.to_string(), url, expires_at })
}

/// List API tokens, newest first
#[utoipa::path(get, path = "/api/v1/tokens", tag = "people", params(wire::TokenQuery),
    responses((status = OK, body = Vec<wire::Token>)))]
async fn list_tokens(Caller(ctx): Caller, Query(query): Query<wire::TokenQuery>) -> Reply<Vec<wire::Token>> {
    let found = tokens::list(&ctx, optional("user", query.user)?.as_ref()).await?;
    Ok(Json(found.into_iter().map(|found| token(found, ctx.now())).collect()))
}

/// Make an API token for the caller
#[utoipa::path(post, path = "/api/v1/tokens", tag = "people", request_body = wire::NewToken,
    responses((status = CREATED, body = wire::IssuedToken)))]
async fn create_token(Caller(ctx): Caller, Input(new): Input<wire::NewToken>) -> Created<wire::IssuedToken> {
    let issued = tokens::create(&ctx, &new.name, optional("expires_in", new.expires_in)?).await?;
    created(wire::IssuedToken { details: token(issued.token, ctx.now()), token: SecretText(issued.secret) })
}

/// Revoke an API token
#[utoipa::path(delete, path = "/api/v1/tokens/{id}", tag = "people", params(("id" = String, Path)),
    responses((status = OK, body = wire::Token)))]
async fn revoke_token(Caller(ctx): Caller, Param(id): Param<TokenId>) -> Reply<wire::Token> {
    Ok(Json(token(tokens::revoke(&ctx, &id).await?, ctx.now())))
}

fn user(user: User) -> wire::User {
    wire::User {
        id: user.id.to_string(),
        name: user.name.to_string(),
        local: user.is_local(),
        email: user.email,
        groups: user.groups.0,
        admin: user.admin,
        disabled: user.disabled,
        created_at: user.created_at.into(),
        signed_in_at: user.signed_in_at.map(Into::into),
    }
}

fn token(token: tokens::Token, now: Time) -> wire::Token {
    let status = match token.revoked_at {
        Some(_) => "revoked",
        None if token.expires_at <= now => "expired",
        None => "active",
    };
    wire::Token {
        id: token.id.to_string(),
        name: token.name,
        status: status.to_owned(),
        created_at: token.created_at.into(),
        expires_at: token.expires_at.into(),
        used_at: token.used_at.map(Into::into),
        revoked_at: token.revoked_at.map(Into::into),
    }
}
