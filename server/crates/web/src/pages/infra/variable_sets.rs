//! Variable sets.

use axum::extract::Path;
use lockhouse_app::{
    Form, Permit, Section,
    pages::{variable_set as page, variable_sets as list_page},
};
use lockhouse_domain::{Error, Result};
use lockhouse_infra::variables::{
    Variable,
    sets::{self, VariableSet},
};
use lockhouse_kernel::Ctx;

use super::{
    reach,
    variables::{self, kind},
};
use crate::{Asked, Fields, PageResult, Posted, Routes, Visitor};

const PATH: &str = "/variable-sets";

pub fn router() -> Routes {
    Routes::new()
        .page(PATH, async |visitor: Visitor| {
            visitor.show(Section::Infrastructure, list_page::render, &list(&visitor.ctx, Form::default()).await?).await
        })
        .form(PATH, create)
        .page("/variable-sets/{set}", show)
        .form("/variable-sets/{set}", set_variable)
        .form("/variable-sets/{set}/delete", delete_variable)
        .form("/variable-sets/{set}/remove", remove)
}

fn summary(set: VariableSet) -> list_page::Set {
    list_page::Set { reach: set.reach.to_string(), name: set.name, description: set.description }
}

async fn list(ctx: &Ctx, form: Form) -> Result<list_page::Model> {
    let (reaches, create) = reach::choices(ctx).await?;
    Ok(list_page::Model { sets: sets::list(ctx).await?.into_iter().map(summary).collect(), reaches, form, create })
}

async fn create(visitor: Visitor, Posted(form): Posted) -> PageResult {
    match async {
        sets::create(&visitor.ctx, form.get("name").trim(), form.get("description"), reach::from(&form)?).await
    }
    .await
    {
        Ok(set) => visitor.done(&format!("{PATH}/{}", set.name), format!("Created {}.", set.name)).await,
        Err(error) => {
            visitor
                .show_refused(
                    &error,
                    Section::Infrastructure,
                    list_page::render,
                    &list(&visitor.ctx, form.refused(&error)).await?,
                )
                .await
        }
    }
}

async fn model(ctx: &Ctx, name: &str, form: impl FnOnce(&[Variable]) -> Form) -> Result<page::Model> {
    let (set, stored) = sets::get(ctx, name).await?;
    let keepers = if set.reach.service.is_some() { "the service's owners" } else { "admins" };
    let edit = if set.reach.can_manage(ctx) {
        Permit::Allowed
    } else {
        Permit::Blocked(format!("Only {keepers} can change this set."))
    };
    Ok(page::Model {
        set: summary(set),
        form: form(&stored),
        variables: stored.into_iter().map(variables::row).collect(),
        edit,
    })
}

async fn show(visitor: Visitor, Path(name): Path<String>, Asked(query): Asked) -> PageResult {
    visitor
        .show(
            Section::Infrastructure,
            page::render,
            &model(&visitor.ctx, &name, |stored| variables::to_edit(stored, &query)).await?,
        )
        .await
}

async fn answer(visitor: &Visitor, name: &str, form: &Fields, outcome: Result<(String, String)>) -> PageResult {
    match outcome {
        Ok((path, news)) => visitor.done(&path, news).await,
        Err(error) => {
            let model = model(&visitor.ctx, name, |stored| variables::typed(stored, form, &error)).await?;
            visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
        }
    }
}

async fn set_variable(visitor: Visitor, Path(name): Path<String>, Posted(form): Posted) -> PageResult {
    let saved = async {
        sets::set_variable(
            &visitor.ctx,
            &name,
            variables::new_variable(&sets::get(&visitor.ctx, &name).await?.1, &form)?,
        )
        .await
    };
    answer(&visitor, &name, &form, saved.await.map(|it| (format!("{PATH}/{name}"), format!("Saved {}.", it.key)))).await
}

async fn delete_variable(visitor: Visitor, Path(name): Path<String>, Posted(form): Posted) -> PageResult {
    let deleted = sets::delete_variable(&visitor.ctx, &name, kind(&form)?, form.get("key")).await;
    answer(
        &visitor,
        &name,
        &Fields::default(),
        deleted.map(|()| (format!("{PATH}/{name}"), format!("Deleted {}.", form.get("key")))),
    )
    .await
}

async fn remove(visitor: Visitor, Path(name): Path<String>, Posted(form): Posted) -> PageResult {
    let deleted = match form.filled("confirm_name") == Some(&name) {
        true => sets::delete(&visitor.ctx, &name).await,
        false => Err(Error::invalid("confirm_name", format!("type {name} to delete this set"))),
    };
    answer(&visitor, &name, &form, deleted.map(|()| (PATH.to_owned(), format!("Deleted {name}.")))).await
}
