//! The request form.

use lockhouse_access::requests::{self, Detail, NewRequest};
use lockhouse_app::{
    Flash, Form, Section,
    pages::request_new::{self as view, Offer},
};
use lockhouse_domain::{Result, ServiceId};
use lockhouse_kernel::{
    Ctx, Permission,
    catalogue::{self, ServiceSpec},
};

use crate::{Asked, Fields, PageResult, Posted, Routes, Visitor, pages::permit};

pub fn router() -> Routes {
    Routes::new().page("/access/new", show).form("/access/new", send)
}

async fn show(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let model = model(&visitor.ctx, query.optional("service")?, query.typed()).await?;
    visitor.show(Section::Access, view::render, &model).await
}

async fn send(visitor: Visitor, Posted(form): Posted) -> PageResult {
    match create(&visitor.ctx, &form).await {
        Ok(made) => {
            let flash = Flash::Success("Your request is sent.".to_owned());
            visitor.redirect(&format!("/access/{}", made.request.id), flash).await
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
    };
    requests::create(ctx, new).await
}

async fn model(ctx: &Ctx, service: Option<ServiceId>, form: Form) -> Result<view::Model> {
    if let Some(service) = service {
        let chosen = Some(offer(ctx, &catalogue::get(ctx, &service).await?.spec));
        return Ok(view::Model { services: Vec::new(), chosen, form });
    }
    let services: Vec<_> = requests::requestable(ctx).await?.iter().map(|spec| offer(ctx, spec)).collect();
    Ok(view::Model { services, chosen: None, form })
}

fn offer(ctx: &Ctx, spec: &ServiceSpec) -> Offer {
    Offer {
        service: spec.id.to_string(),
        roles: spec.access.roles.iter().map(super::role).collect(),
        reviewers: spec.access.reviewers.iter().map(ToString::to_string).collect(),
        max_period: super::millis(spec.access.max_period),
        request: permit(ctx.check(Permission::Request, &spec.id)),
    }
}
