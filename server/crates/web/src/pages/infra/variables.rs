//! A workspace's variables, and the form that it shares with variable sets.

use lockhouse_app::{Form, Section, pages::variables as page};
use lockhouse_domain::{Error, Result, Secret, WorkspaceName};
use lockhouse_infra::{
    variables::{self, NewVariable, Offer, Variable, VariableKind},
    workspaces,
};
use lockhouse_kernel::{Ctx, Permission};

use super::{views, workspace_path};
use crate::{Asked, Fields, PageResult, Param, Posted, Routes, Visitor, pages::permit};

pub fn router() -> Routes {
    Routes::new()
        .page("/workspaces/{workspace}/variables", show)
        .form("/workspaces/{workspace}/variables", set)
        .form("/workspaces/{workspace}/variables/delete", delete)
}

async fn model(ctx: &Ctx, name: &WorkspaceName, form: impl FnOnce(&[Variable]) -> Form) -> Result<page::Model> {
    let (workspace, stored) = (workspaces::get(ctx, name).await?, variables::list(ctx, name).await?);
    let offer = |offer: Offer, why: Option<&str>| page::Offer {
        variable: row(offer.variable),
        set: offer.set.map(|set| (set.name, set.reach.to_string())),
        loses_because: why.map(str::to_owned),
    };
    let resolved = variables::resolved(ctx, name).await?.into_iter();
    Ok(page::Model {
        head: views::head(&workspace),
        form: form(&stored),
        variables: stored.into_iter().map(row).collect(),
        offers: resolved
            .flat_map(|it| {
                [offer(it.winner, None)]
                    .into_iter()
                    .chain(it.losers.into_iter().map(|(loser, why)| offer(loser, Some(why))))
            })
            .collect(),
        edit: permit(ctx.check(Permission::Manage, &workspace.service)),
    })
}

async fn show(visitor: Visitor, Param(name): Param<WorkspaceName>, Asked(query): Asked) -> PageResult {
    visitor
        .show(
            Section::Infrastructure,
            page::render,
            &model(&visitor.ctx, &name, |stored| to_edit(stored, &query)).await?,
        )
        .await
}

async fn set(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    let ctx = &visitor.ctx;
    match async { variables::set(ctx, &name, new_variable(&variables::list(ctx, &name).await?, &form)?).await }.await {
        Ok(variable) => visitor.done(&workspace_path(&name, "/variables"), format!("Saved {}.", variable.key)).await,
        Err(error) => refused(&visitor, &name, &form, &error).await,
    }
}

async fn delete(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    match variables::delete(&visitor.ctx, &name, kind(&form)?, form.get("key")).await {
        Ok(()) => visitor.done(&workspace_path(&name, "/variables"), format!("Deleted {}.", form.get("key"))).await,
        Err(error) => refused(&visitor, &name, &Fields::default(), &error).await,
    }
}

async fn refused(visitor: &Visitor, name: &WorkspaceName, form: &Fields, error: &Error) -> PageResult {
    visitor
        .show_refused(
            error,
            Section::Infrastructure,
            page::render,
            &model(&visitor.ctx, name, |stored| typed(stored, form, error)).await?,
        )
        .await
}

pub(super) fn row(variable: Variable) -> lockhouse_app::Variable {
    lockhouse_app::Variable {
        is_env: variable.kind == VariableKind::Env,
        key: variable.key,
        value: variable.value,
        hcl: variable.hcl,
    }
}

fn named<'a>(stored: &'a [Variable], fields: &Fields) -> Option<&'a Variable> {
    stored.iter().find(|variable| variable.key == fields.get("key").trim() && Ok(variable.kind) == kind(fields))
}

pub(super) fn kind(fields: &Fields) -> Result<VariableKind> {
    Ok(fields.optional("kind")?.unwrap_or(VariableKind::Terraform))
}

pub(super) fn to_edit(stored: &[Variable], query: &Fields) -> Form {
    let Some(variable) = named(stored, query) else { return Form::default() };
    Form::default()
        .with("key", &variable.key)
        .with("kind", variable.kind.as_str())
        .with("value", variable.value.clone().unwrap_or_default())
        .with_checked("hcl", variable.hcl)
        .with_checked("sensitive", variable.sensitive)
}

pub(super) fn new_variable(stored: &[Variable], form: &Fields) -> Result<NewVariable> {
    // The form cannot show a stored secret, so saving it untouched would erase that secret.
    if form.get("value").is_empty() && named(stored, form).is_some_and(|old| old.sensitive) {
        return Err(
            Error::invalid("value", "type the new value").hint("the stored one is sensitive, so it is not shown")
        );
    }
    Ok(NewVariable {
        key: form.get("key").trim().to_owned(),
        kind: kind(form)?,
        // Browsers send every line break of a text area as CRLF.
        value: Secret::new(form.get("value").replace("\r\n", "\n")),
        hcl: form.is_checked("hcl"),
        sensitive: form.is_checked("sensitive"),
    })
}

/// What was typed, less a sensitive value.
pub(super) fn typed(stored: &[Variable], form: &Fields, error: &Error) -> Form {
    let mut typed = form.refused(error);
    if form.is_checked("sensitive") || named(stored, form).is_some_and(|old| old.sensitive) {
        typed.values.retain(|(field, _)| field != "value");
    }
    typed
}
