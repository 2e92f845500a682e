//! Operations: their list, the way to start one, and each one's page.

mod detail;
mod start;

use lockhouse_access::operations::{self, Operation, Status, WORKFLOWS, Workflow};
use lockhouse_app::{OperationPlace, OperationStatus, OperationSummary, Paging, Section, pages::operations as view};
use lockhouse_domain::{Error, ServiceId};
use lockhouse_kernel::catalogue::ServiceSpec;

use crate::{Asked, PageResult, Routes, Visitor};

const PAGE: usize = 50;

pub fn router() -> Routes {
    Routes::new().page("/operations", list).merge(start::router()).merge(detail::router())
}

async fn list(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let (ctx, service) = (&visitor.ctx, query.optional::<ServiceId>("service")?);
    let before = query
        .filled("before")
        .map(str::parse)
        .transpose()
        .map_err(|_| Error::invalid("before", "before is not a number"))?;
    let found = operations::list(ctx, service.as_ref(), before, PAGE as i64 + 1).await?;
    let operable = operations::operable(ctx).await?;
    let chosen = operable.iter().find(|spec| service.as_ref().is_none_or(|asked| *asked == spec.id));
    let places = chosen.into_iter().flat_map(|spec| {
        spec.operations.namespaces.iter().map(|it| OperationPlace {
            service: spec.id.to_string(),
            target: it.target.clone(),
            namespace: it.name.clone(),
        })
    });
    let model = view::Model {
        services: operable.iter().map(|spec| spec.id.to_string()).collect(),
        service: service.as_ref().map(ToString::to_string).unwrap_or_default(),
        places: places.collect(),
        workflows: chosen.map(|spec| WORKFLOWS.iter().map(|it| workflow(it, spec)).collect()).unwrap_or_default(),
        operations: found.iter().take(PAGE).map(summary).collect(),
        requests_to_review: super::access::count_to_review(ctx).await?,
        paging: Paging {
            older: (found.len() > PAGE).then(|| found[PAGE - 1].seq.to_string()),
            has_newer: before.is_some(),
        },
    };
    visitor.show(Section::Access, view::render, &model).await
}

fn workflow(it: &Workflow, spec: &ServiceSpec) -> lockhouse_app::Workflow {
    let [name, title, verb, about] = [it.name, it.title, it.verb, it.about].map(str::to_owned);
    lockhouse_app::Workflow { name, title, verb, about, needs_review: spec.operations.needs_review(it.name) }
}

pub(super) fn summary(it: &Operation) -> OperationSummary {
    let status = match it.status {
        Status::Pending => OperationStatus::Pending,
        Status::Running => OperationStatus::Running,
        Status::Done => OperationStatus::Done,
        Status::Failed => OperationStatus::Failed,
        Status::Denied => OperationStatus::Denied,
        Status::Canceled => OperationStatus::Canceled,
        Status::Expired => OperationStatus::Expired,
    };
    OperationSummary {
        id: it.id.to_string(),
        title: it.title(),
        service: it.service.to_string(),
        target: it.target.clone(),
        namespace: it.namespace.clone(),
        requester: it.requester.to_string(),
        reason: it.reason.clone(),
        status,
        created_at: it.created_at.as_millis(),
    }
}
