//! The request form.

use lockhouse_access::requests::{self, Decision, Detail, NewRequest};
use lockhouse_app::{
    Form, Section,
    pages::request_new::{self as view, Offer},
};
use lockhouse_domain::{RequestId, Result, ServiceId};
use lockhouse_kernel::{
    Ctx, Permission,
    catalogue::{self, ServiceSpec},
};

use super::views::{millis, offered};
use crate::{Asked, Fields, PageResult, Param, Posted, Routes, Visitor, pages::permit};

pub fn router() -> Routes {
    Routes::new().page("/access/new", show).form("/access/new", send).page("/access/{id}/again", again)
}

async fn show(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let model = model(&visitor.ctx, query.optional("service")?, query.typed()).await?;
    visitor.show(Section::Access, view::render, &model).await
}

/// Break-glass is never carried over: each use is a decision of its own.
async fn again(visitor: Visitor, Param(id): Param<RequestId>) -> PageResult {
    let old = requests::get(&visitor.ctx, &id).await?.request;
    let form = Form::default().with("period", old.asked_period.to_string()).with("reason", &old.reason);
    let form = old.role_names().into_iter().fold(form, |form, role| form.with("role", role));
    visitor.show(Section::Access, view::render, &model(&visitor.ctx, Some(old.service), form).await?).await
}

async fn send(visitor: Visitor, Posted(form): Posted) -> PageResult {
    match create(&visitor.ctx, &form).await {
        Ok(made) => {
            let done = match made.request.reviews.first().map(|review| review.decision) {
                Some(Decision::BreakGlass) => "You broke the glass.",
                Some(_) => "You are on call, so this needs no review.",
                None => "Your request is sent.",
            };
            super::detail::confirm(&visitor, &made.request.id, done).await
        }
        Err(error) => {
            let error = if error.field.as_deref() == Some("roles") { error.field("role") } else { error };
            let model = model(&visitor.ctx, form.optional("service")?, form.refused(&error)).await?;
            visitor.show_refused(&error, Section::Access, view::render, &model).await
        }
    }
}

async fn create(ctx: &Ctx, form: &Fields) -> Result<Detail> {
    let new = NewRequest {
        service: form.parse("service")?,
        roles: form.all("role").into_iter().map(str::to_owned).collect(),
        period: form.parse("period")?,
        reason: form.get("reason").to_owned(),
        break_glass: form.is_checked("break_glass"),
        start: form.time("start")?,
    };
    requests::create(ctx, new).await
}

async fn model(ctx: &Ctx, service: Option<ServiceId>, form: Form) -> Result<view::Model> {
    if let Some(service) = service {
        let chosen = Some(offer(ctx, &catalogue::get(ctx, &service).await?.spec));
        return Ok(view::Model { services: Vec::new(), chosen, form });
    }
    let mut services: Vec<_> = requests::requestable(ctx).await?.iter().map(|spec| offer(ctx, spec)).collect();
    services.retain(|offer| !form.is_checked("break_glass") || !offer.glass_roles.is_empty());
    Ok(view::Model { services, chosen: None, form })
}

fn offer(ctx: &Ctx, spec: &ServiceSpec) -> Offer {
    let access = &spec.access;
    Offer {
        service: spec.id.to_string(),
        roles: offered(access),
        reviewers: spec.access.reviewers.iter().map(ToString::to_string).collect(),
        max_period: millis(access.max_period),
        fits_every_role: millis(
            access.roles.iter().map(|role| access.max_period_of(role)).fold(access.max_period, Ord::min),
        ),
        glass_roles: access
            .roles
            .iter()
            .filter(|role| access.allows_breakglass(role))
            .map(|role| role.name.clone())
            .collect(),
        alerted: lockhouse_notify::alerted_of_break_glass(ctx.kernel().config(), &spec.id),
        request: permit(ctx.check(Permission::Request, &spec.id)),
    }
}
