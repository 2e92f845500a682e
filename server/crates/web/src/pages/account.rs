//! A person's own account and API tokens.

use lockhouse_app::{Section, pages::account as view};
use lockhouse_domain::{Result, TokenId};
use lockhouse_kernel::identity::{tokens, users};

use crate::{PageResult, Param, Posted, Routes, Visitor};

pub fn router() -> Routes {
    Routes::new()
        .page("/account", page)
        .form("/account/tokens", create_token)
        .form("/account/tokens/{id}/revoke", revoke_token)
        .form("/account/sign-out-everywhere", sign_out_everywhere)
}

async fn page(visitor: Visitor) -> PageResult {
    visitor.show(Section::None, view::render, &model(&visitor).await?).await
}

async fn model(visitor: &Visitor) -> Result<view::Model> {
    let user = visitor.ctx.user()?;
    let tokens = tokens::list(&visitor.ctx, None).await?.into_iter().filter(|token| token.revoked_at.is_none());
    let tokens = tokens.map(|token| view::Token {
        id: token.id.to_string(),
        name: token.name,
        created_at: token.created_at.as_millis(),
        expires_at: token.expires_at.as_millis(),
        last_used_at: token.used_at.map(|at| at.as_millis()),
    });
    Ok(view::Model {
        groups: user.groups.0.clone(),
        is_local: user.is_local(),
        tokens: tokens.collect(),
        url: visitor.app().public_url.clone(),
        ..Default::default()
    })
}

/// Answers with the page itself: a redirect would have to store the secret somewhere.
async fn create_token(visitor: Visitor, Posted(form): Posted) -> PageResult {
    let issued = async { tokens::create(&visitor.ctx, form.get("name"), form.optional("expires_in")?).await }.await;
    let model = model(&visitor).await?;
    match issued {
        Ok(issued) => {
            let model = view::Model { new_token: Some(issued.secret.expose().to_owned()), ..model };
            visitor.show(Section::None, view::render, &model).await
        }
        Err(error) => {
            let model = view::Model { form: form.refused(&error), ..model };
            visitor.show_refused(&error, Section::None, view::render, &model).await
        }
    }
}

async fn revoke_token(visitor: Visitor, Param(id): Param<TokenId>) -> PageResult {
    let token = tokens::revoke(&visitor.ctx, &id).await?;
    visitor.done("/account", format!("The token {} no longer works.", token.name)).await
}

async fn sign_out_everywhere(visitor: Visitor) -> PageResult {
    users::sign_out_everywhere(&visitor.ctx).await?;
    visitor.sign_out().await?;
    Ok(super::sign_in::onward("/sign-in"))
}
