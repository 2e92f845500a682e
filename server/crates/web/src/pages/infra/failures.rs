//! Unclassified failures, and the rules that classify them.

use axum::extract::Path;
use lockhouse_app::{Form, Permit, Section, pages::failures as page};
use lockhouse_domain::{Error, Result};
use lockhouse_infra::failures::{self, Rule, Unclassified};
use lockhouse_kernel::Ctx;

use super::views;
use crate::{Asked, Fields, PageResult, Posted, Routes, Visitor};

const PATH: &str = "/failures";

pub fn router() -> Routes {
    Routes::new()
        .page(PATH, show)
        .form("/failures/rules", save)
        .form("/failures/try", trial)
        .form("/failures/rules/{rule}/delete", delete)
}

async fn model(ctx: &Ctx, form: Form) -> Result<page::Model> {
    let group = |it: Unclassified| page::Group {
        pattern: it.pattern(),
        latest: views::run(&it.latest),
        shape: it.shape,
        provider: it.provider.unwrap_or_default(),
        count: it.count,
        workspaces: it.workspaces,
    };
    let rule = |rule: Rule| page::Rule {
        name: rule.name,
        pattern: rule.pattern,
        provider: rule.provider.unwrap_or_default(),
        message: rule.message,
    };
    Ok(page::Model {
        unclassified: failures::unclassified(ctx).await?.into_iter().map(group).collect(),
        rules: failures::list(ctx).await?.into_iter().map(rule).collect(),
        form,
        trial: None,
        edit: if failures::may_edit(ctx) {
            Permit::Allowed
        } else {
            Permit::Blocked("Only admins, and the editors that they name, can save rules.".to_owned())
        },
    })
}

async fn show(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let stored =
        failures::list(&visitor.ctx).await?.into_iter().find(|rule| rule.name == query.get("name")).map(|rule| {
            let fields = [
                ("name", Some(rule.name)),
                ("pattern", Some(rule.pattern)),
                ("provider", rule.provider),
                ("class", rule.class),
                ("message", Some(rule.message)),
                ("link", rule.link),
            ];
            fields.into_iter().fold(Form::default(), |form, (name, value)| form.with(name, value.unwrap_or_default()))
        });
    visitor
        .show(
            Section::Infrastructure,
            page::render,
            &model(&visitor.ctx, stored.unwrap_or_else(|| query.typed())).await?,
        )
        .await
}

fn rule(form: &Fields) -> Rule {
    let [name, pattern, provider, class, message, link] =
        ["name", "pattern", "provider", "class", "message", "link"].map(|name| form.filled(name).map(str::to_owned));
    Rule {
        name: name.unwrap_or_default(),
        pattern: pattern.unwrap_or_default(),
        provider,
        class,
        message: message.unwrap_or_default(),
        link,
    }
}

async fn refused(visitor: &Visitor, form: &Fields, error: &Error) -> PageResult {
    visitor
        .show_refused(error, Section::Infrastructure, page::render, &model(&visitor.ctx, form.refused(error)).await?)
        .await
}

async fn save(visitor: Visitor, Posted(form): Posted) -> PageResult {
    match failures::save(&visitor.ctx, rule(&form)).await {
        Ok(rule) => visitor.done(PATH, format!("Saved {}. It counts from the next failure.", rule.name)).await,
        Err(error) => refused(&visitor, &form, &error).await,
    }
}

async fn trial(visitor: Visitor, Posted(form): Posted) -> PageResult {
    let found = match failures::trial(&visitor.ctx, rule(&form)).await {
        Ok(found) => found,
        Err(error) => return refused(&visitor, &form, &error).await,
    };
    let newest = found
        .newest
        .into_iter()
        .map(|run| (views::run(&run), run.failure.map(|failure| failure.message).unwrap_or_default()));
    let trial = Some(page::Trial { looked_at: found.looked_at, count: found.count, newest: newest.collect() });
    visitor
        .show(Section::Infrastructure, page::render, &page::Model { trial, ..model(&visitor.ctx, form.typed()).await? })
        .await
}

async fn delete(visitor: Visitor, Path(name): Path<String>) -> PageResult {
    failures::delete(&visitor.ctx, &name).await?;
    visitor.done(PATH, format!("Deleted {name}.")).await
}
