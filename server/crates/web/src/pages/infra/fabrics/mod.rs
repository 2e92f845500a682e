//! Fabrics: the list, one fabric, and one member.

mod forms;
mod views;

use axum::extract::Path;
use lockhouse_app::{
    Section,
    pages::fabrics::{self as list_page, fabric as fabric_page, member as member_page},
};
use lockhouse_domain::{Error, WorkspaceName, text::quoted};
use lockhouse_infra::fabrics::{self, Fabric, LARGEST_FILE};

use crate::{
    Asked, PageResult, Param, Routes, Visitor,
    pages::{live, permit},
};

pub fn router() -> Routes {
    Routes::new()
        .page("/fabrics", list)
        .page("/fabrics/new", forms::new)
        // A form spells most signs with three characters.
        .upload("/fabrics/new", 4 * LARGEST_FILE, forms::build)
        .page("/fabrics/{fabric}", show)
        .page("/fabrics/{fabric}/events", events)
        .page("/fabrics/{fabric}/members/{member}", member)
        .form("/fabrics/{fabric}/resume", forms::resume)
        .form("/fabrics/{fabric}/approve", forms::approve)
        .form("/fabrics/{fabric}/stop", forms::stop)
        .form("/fabrics/{fabric}/destroy-code", forms::review)
        .form("/fabrics/{fabric}/destroy", forms::destroy)
        .form("/fabrics/{fabric}/delete", forms::delete)
}

async fn list(visitor: Visitor) -> PageResult {
    let found = fabrics::list(&visitor.ctx).await?;
    let fabrics = found.iter().map(|(fabric, counts)| views::summary(fabric, counts)).collect();
    visitor.show(Section::Infrastructure, list_page::render, &list_page::Model { fabrics }).await
}

/// A change before the `#` reloads the page. One after it only draws the members again.
fn live_status(fabric: &Fabric) -> String {
    format!("{} {}#{}", fabric.status, fabric.revision, fabric.version)
}

async fn show(visitor: Visitor, Param(name): Param<WorkspaceName>, Asked(query): Asked) -> PageResult {
    let ctx = &visitor.ctx;
    let detail = fabrics::get(ctx, &name).await?;
    let actions = fabrics::actions(ctx, &detail.fabric);
    let model = fabric_page::Model {
        fabric: views::summary(&detail.fabric, &detail.counts),
        members: detail.members.into_iter().map(|shown| views::member(ctx, &detail.fabric, shown)).collect(),
        critical_path: detail.critical_path,
        show: query.get("show").to_owned(),
        live_status: live_status(&detail.fabric),
        steer: permit(actions.steer),
        resume: permit(actions.resume),
        tear_down: permit(actions.tear_down),
        prune: permit(actions.prune),
    };
    visitor.show(Section::Infrastructure, fabric_page::render, &model).await
}

async fn events(visitor: Visitor, Param(name): Param<WorkspaceName>) -> PageResult {
    live::statuses(visitor, fabrics::topic(&name), move |ctx| {
        let name = name.clone();
        async move { Ok(live_status(&fabrics::head(&ctx, &name).await?)) }
    })
    .await
}

async fn member(visitor: Visitor, Path((name, member)): Path<(String, String)>) -> PageResult {
    let ctx = &visitor.ctx;
    let detail = fabrics::get(ctx, &name.parse().map_err(|_| Error::not_found(quoted(&name)))?).await?;
    let dependents = detail.members.iter().filter(|it| it.member.needs.contains(&member));
    let needed_by = dependents.map(|it| it.member.name.clone()).collect();
    let shown = detail.members.into_iter().find(|it| it.member.name == member);
    let shown = shown.ok_or_else(|| Error::not_found(format_args!("the member {} of {name}", quoted(&member))))?;
    let definition = match shown.may_read {
        true => Some(views::definition(fabrics::definition(ctx, &detail.fabric, &member).await?)),
        false => None,
    };
    let (fabric, member) = (views::summary(&detail.fabric, &detail.counts), views::member(ctx, &detail.fabric, shown));
    let model = member_page::Model { fabric, member, needed_by, definition };
    visitor.show(Section::Infrastructure, member_page::render, &model).await
}
