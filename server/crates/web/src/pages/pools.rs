//! Pools, their tokens, and the limits of services.

use axum::extract::Path;
use lockhouse_app::{Flash, Form, Section, pages::pools as page};
use lockhouse_domain::{Error, Result};
use lockhouse_infra::{
    pools::{self, Edit},
    runs::line,
};
use lockhouse_kernel::Permission;

use super::in_words;
use crate::{Asked, Fields, PageResult, Posted, Routes, Visitor};

const PATH: &str = "/admin/pools";

pub fn router() -> Routes {
    Routes::new()
        .page(PATH, show)
        .form(PATH, add)
        .form("/admin/pools/{pool}", update)
        .form("/admin/pools/{pool}/delete", delete)
        .form("/admin/pools/{pool}/tokens", create_token)
        .form("/admin/pools/{pool}/tokens/{id}/revoke", revoke_token)
        .form("/admin/run-limits", set_limit)
}

async fn model(visitor: &Visitor) -> Result<page::Model> {
    let ctx = &visitor.ctx;
    ctx.authorize_admin("manage pools")?;
    let mut model = page::Model {
        url: visitor.app().public_url.clone(),
        services: super::services_with(ctx, Permission::Manage).await?,
        limits: line::limits(ctx).await?.into_iter().map(|(service, most)| (service.to_string(), most)).collect(),
        usual_limit: ctx.kernel().config().execution.runs_per_service.map(Into::into),
        ..Default::default()
    };
    model.tokens.extend(pools::tokens_of_all(ctx).await?.into_iter().map(|token| page::Token {
        id: token.id.to_string(),
        pool: token.pool,
        created_by: token.created_by,
        created_at: token.created_at.as_millis(),
        expires_at: token.expires_at.as_millis(),
    }));
    for pool in pools::list(ctx).await? {
        let is_default = pool.name == pools::DEFAULT;
        model.pools.push(page::Pool {
            name: pool.name,
            is_default,
            services: pool.services.0,
            environments: pool.environments.0,
        });
    }
    Ok(model)
}

async fn show(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let mut model = model(&visitor).await?;
    if let Some(pool) = model.pools.iter().find(|pool| pool.name == query.get("edit")) {
        model.form = Form::default()
            .with("services", pool.services.join(", "))
            .with("environments", pool.environments.join(", "));
        model.editing = Some(pool.name.clone());
    }
    visitor.show(Section::Admin, page::render, &model).await
}

fn edit_from(form: &Fields) -> Edit {
    let names =
        |field| Some(form.get(field).split([',', ' ']).filter(|it| !it.is_empty()).map(str::to_owned).collect());
    Edit { services: names("services"), environments: names("environments") }
}

async fn add(visitor: Visitor, Posted(form): Posted) -> PageResult {
    let model = model(&visitor).await?;
    match pools::add(&visitor.ctx, form.get("name").trim(), edit_from(&form)).await {
        Ok(pool) => visitor.done(PATH, format!("Added {}. Make a token for its workers next.", pool.name)).await,
        Err(error) => {
            visitor
                .show_refused(
                    &error,
                    Section::Admin,
                    page::render,
                    &page::Model { form: form.refused(&error), ..model },
                )
                .await
        }
    }
}

async fn update(visitor: Visitor, Path(name): Path<String>, Posted(form): Posted) -> PageResult {
    let model = model(&visitor).await?;
    let Err(error) = pools::update(&visitor.ctx, &name, edit_from(&form)).await else {
        return visitor.done(PATH, format!("Saved {name}.")).await;
    };
    let model = page::Model { form: form.refused(&error), editing: Some(name), ..model };
    visitor.show_refused(&error, Section::Admin, page::render, &model).await
}

async fn delete(visitor: Visitor, Path(name): Path<String>) -> PageResult {
    visitor.ctx.authorize_admin("delete pools")?;
    match pools::delete(&visitor.ctx, &name).await {
        Ok(()) => visitor.done(PATH, format!("Deleted {name}.")).await,
        Err(error) => visitor.redirect(PATH, Flash::Error(in_words(&error))).await,
    }
}

/// Answers with the page itself: a redirect would have to store the secret somewhere.
async fn create_token(visitor: Visitor, Path(name): Path<String>) -> PageResult {
    let (_, secret) = pools::create_token(&visitor.ctx, &name, None).await?;
    let model = page::Model { new_token: Some((name, secret.expose().to_owned())), ..model(&visitor).await? };
    visitor.show(Section::Admin, page::render, &model).await
}

async fn revoke_token(visitor: Visitor, Path((name, id)): Path<(String, String)>) -> PageResult {
    pools::revoke_token(&visitor.ctx, &name, &id).await?;
    visitor.done(PATH, "Revoked the token. Its workers finish their runs, and then stop.").await
}

async fn set_limit(visitor: Visitor, Posted(form): Posted) -> PageResult {
    let model = model(&visitor).await?;
    let set = async {
        let most = form.filled("most_runs").map(str::parse).transpose();
        let most = most.map_err(|_| Error::invalid("most_runs", "the limit must be a whole number"))?;
        line::set_limit(&visitor.ctx, &form.parse("service")?, most).await
    };
    let Err(error) = set.await else { return visitor.done(PATH, "Saved the limit.").await };
    visitor
        .show_refused(&error, Section::Admin, page::render, &page::Model { limit_form: form.refused(&error), ..model })
        .await
}
