//! Temporary access: the lists of requests, the form, and each request's page.

mod ask;
mod detail;
pub(crate) mod views;

use lockhouse_access::requests::{self, Filter};
use lockhouse_app::{
    Paging, RequestSummary, Section,
    pages::{
        break_glass,
        requests::{self as view, View},
    },
};
use lockhouse_domain::Result;
use lockhouse_kernel::Ctx;

use crate::{Asked, PageResult, Routes, Visitor};

const PAGE: usize = 50;

pub fn router() -> Routes {
    Routes::new()
        .page("/access", list)
        .page("/audit/break-glass", glass_broken)
        .merge(ask::router())
        .merge(detail::router())
}

async fn list(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let chosen = View::parse(query.get("view"));
    let filter = Filter {
        status: query.optional("status")?,
        mine: chosen == View::Yours,
        to_review: chosen == View::Review,
        before: query.optional("before")?,
        ..Filter::default()
    };
    let (requests, paging) = one_page(&visitor.ctx, &filter).await?;
    let model = view::Model {
        view: chosen,
        status: filter.status.map(views::status),
        requests,
        to_review: count_to_review(&visitor.ctx).await?,
        paging,
    };
    visitor.show(Section::Access, view::render, &model).await
}

async fn glass_broken(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let is_history = query.get("view") == "signed";
    let filter = Filter { signed_off: Some(is_history), before: query.optional("before")?, ..Filter::default() };
    let (requests, paging) = one_page(&visitor.ctx, &filter).await?;
    visitor.show(Section::Audit, break_glass::render, &break_glass::Model { is_history, requests, paging }).await
}

async fn one_page(ctx: &Ctx, filter: &Filter) -> Result<(Vec<RequestSummary>, Paging)> {
    let found = requests::list(ctx, filter, PAGE as i64 + 1).await?;
    let older = (found.len() > PAGE).then(|| found[PAGE - 1].id.to_string());
    Ok((found.iter().take(PAGE).map(views::summary).collect(), Paging { older, has_newer: filter.before.is_some() }))
}

/// The requests that wait for the caller's review or sign-off.
pub(crate) async fn count_to_review(ctx: &Ctx) -> Result<usize> {
    Ok(requests::to_review(ctx).await?.len() + requests::to_sign_off(ctx).await?.len())
}
