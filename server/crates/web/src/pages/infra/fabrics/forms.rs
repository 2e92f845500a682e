//! Building, steering and tearing down a fabric.

use lockhouse_app::{
    Form, Section,
    pages::fabrics::{build as build_page, destroy as destroy_page},
};
use lockhouse_domain::{Error, Result, WorkspaceName};
use lockhouse_infra::fabrics::{self, Doomed, Go, Outline, Reach, Submission};
use lockhouse_kernel::Ctx;

use crate::{Asked, Fields, PageResult, Param, Posted, Visitor, pages::infra::number};

fn path(name: &WorkspaceName) -> String {
    format!("/fabrics/{name}")
}

pub(super) async fn new(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let model = build_page::Model { form: Form::default().with("name", query.get("name")), outline: None };
    visitor.show(Section::Infrastructure, build_page::render, &model).await
}

pub(super) async fn build(visitor: Visitor, Posted(form): Posted) -> PageResult {
    let (ctx, infra, only_checks) = (&visitor.ctx, &visitor.app().infra, form.is_checked("check"));
    let outcome = async {
        let (yes, all) = (form.is_checked("yes"), form.is_checked("all"));
        let submission =
            Submission { name: form.parse("name")?, file_name: "the file", text: form.get("file"), yes, all };
        let outline = match only_checks {
            true => fabrics::check(ctx, infra, &submission).await?,
            false => fabrics::build(ctx, infra, &submission).await?,
        };
        Ok::<_, Error>((submission.name, outline))
    };
    match outcome.await {
        Ok((_, Outline { added, changed, removed, for_owners, waves })) if only_checks => {
            let outline = Some(build_page::Outline { added, changed, removed, for_owners, waves });
            let model = build_page::Model { form: form.typed(), outline };
            visitor.show(Section::Infrastructure, build_page::render, &model).await
        }
        Ok((name, Outline { added, changed, removed, .. })) => {
            let news = format!("Members: {} added, {} changed, {} removed.", added.len(), changed.len(), removed.len());
            visitor.done(&path(&name), news).await
        }
        Err(error) => {
            let is_in_file = error.field.as_deref().is_some_and(|field| field != "name");
            let shown = if is_in_file { error.clone().field("file") } else { error.clone() };
            let model = build_page::Model { form: form.refused(&shown), outline: None };
            visitor.show_refused(&error, Section::Infrastructure, build_page::render, &model).await
        }
    }
}

fn go(form: &Fields) -> Result<Go> {
    Ok(Go { yes: form.is_checked("yes"), revision: number(form, "revision")? })
}

pub(super) async fn resume(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    fabrics::resume(&visitor.ctx, &name, go(&form)?).await?;
    visitor.done(&path(&name), "Resumed.").await
}

pub(super) async fn approve(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    fabrics::approve(&visitor.ctx, &visitor.app().infra, &name, go(&form)?).await?;
    visitor.done(&path(&name), "Approved.").await
}

pub(super) async fn stop(visitor: Visitor, Param(name): Param<WorkspaceName>) -> PageResult {
    fabrics::stop(&visitor.ctx, &name).await?;
    visitor.done(&path(&name), "It starts no more members. Applies under way will finish.").await
}

pub(super) async fn delete(visitor: Visitor, Param(name): Param<WorkspaceName>) -> PageResult {
    fabrics::delete(&visitor.ctx, &name).await?;
    visitor.done("/fabrics", format!("Deleted {name}.")).await
}

fn reach(form: &Fields) -> Reach {
    if form.is_checked("only_removed") { Reach::Removed } else { Reach::All }
}

async fn reviewed(ctx: &Ctx, name: &WorkspaceName, reach: Reach, form: Form) -> Result<destroy_page::Model> {
    let review = fabrics::review(ctx, name, reach).await?;
    let row = |Doomed { name, service, resources }| (name, service.to_string(), resources.map(|count| count as usize));
    Ok(destroy_page::Model {
        name: name.to_string(),
        only_removed: reach == Reach::Removed,
        code: review.code,
        members: review.members.into_iter().map(row).collect(),
        form,
    })
}

pub(super) async fn review(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    let model = reviewed(&visitor.ctx, &name, reach(&form), Form::default()).await?;
    visitor.show(Section::Infrastructure, destroy_page::render, &model).await
}

pub(super) async fn destroy(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    match fabrics::destroy(&visitor.ctx, &name, reach(&form), form.get("code")).await {
        Ok(()) => visitor.done(&path(&name), "The code is accepted.").await,
        Err(error) if error.field.is_none() => Err(error.into()),
        Err(error) => {
            let refused = form.refused(&error.clone().hint("type the code below"));
            let model = reviewed(&visitor.ctx, &name, reach(&form), refused).await?;
            visitor.show_refused(&error, Section::Infrastructure, destroy_page::render, &model).await
        }
    }
}
