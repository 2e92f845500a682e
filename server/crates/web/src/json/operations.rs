//! Workflows, and the operations that people start with them.

use axum::{
    Json,
    extract::{Path, State},
};
use lockhouse_access::operations::{self, Facts, Found, NewOperation, Operation, Place, WORKFLOWS};
use lockhouse_api::{
    access::{AccessComment, AccessReview},
    operations as wire,
};
use lockhouse_domain::OperationId;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Reply, created,
    extract::{Input, Query, field, optional, page_size, wait},
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_workflows))
        .routes(routes!(find_workflow_objects))
        .routes(routes!(list_operations, start_operation))
        .routes(routes!(get_operation))
        .routes(routes!(approve_operation))
        .routes(routes!(deny_operation))
        .routes(routes!(cancel_operation))
}

/// List what Lockhouse can do for people who hold no access
#[utoipa::path(get, path = "/api/v1/workflows", tag = "operations", responses((status = OK, body = Vec<wire::Workflow>)))]
async fn list_workflows(_: Caller) -> Reply<Vec<wire::Workflow>> {
    let all = WORKFLOWS.iter().map(|it| wire::Workflow {
        name: it.name.to_owned(),
        title: it.title.to_owned(),
        about: it.about.to_owned(),
        inputs: it.inputs.iter().map(|input| input.name.to_owned()).collect(),
    });
    Ok(Json(all.collect()))
}

/// List the first 500 objects that a workflow can act on in one of a service's namespaces
#[utoipa::path(get, path = "/api/v1/workflows/{workflow}/objects", tag = "operations",
    params(("workflow" = String, Path), wire::WorkflowPlace), responses((status = OK, body = Vec<wire::WorkflowObject>)))]
async fn find_workflow_objects(
    Caller(ctx): Caller,
    State(app): State<App>,
    Path(workflow): Path<String>,
    Query(asked): Query<wire::WorkflowPlace>,
) -> Reply<Vec<wire::WorkflowObject>> {
    let place = Place {
        service: field("service", &asked.service)?,
        workflow,
        target: asked.target,
        namespace: asked.namespace,
    };
    let object = |it: Found| wire::WorkflowObject {
        target: it.target,
        namespace: it.namespace,
        name: it.name,
        uid: it.uid,
        facts: facts(it.facts),
        inputs: it.inputs,
    };
    Ok(Json(operations::find(&ctx, &app.access, &place).await?.into_iter().map(object).collect()))
}

/// List the caller's operations and those of the services that they can read, newest first
#[utoipa::path(get, path = "/api/v1/operations", tag = "operations", params(wire::OperationQuery),
    responses((status = OK, body = Vec<wire::Operation>)))]
async fn list_operations(
    Caller(ctx): Caller,
    Query(query): Query<wire::OperationQuery>,
) -> Reply<Vec<wire::Operation>> {
    let found =
        operations::list(&ctx, optional("service", query.service)?.as_ref(), query.before, page_size(query.limit))
            .await?;
    Ok(Json(found.into_iter().map(operation).collect()))
}

/// Start an operation, or ask for its review where the service requires one
#[utoipa::path(post, path = "/api/v1/operations", tag = "operations", request_body = wire::NewOperation,
    responses((status = CREATED, body = wire::Operation)))]
async fn start_operation(
    Caller(ctx): Caller,
    State(app): State<App>,
    Input(new): Input<wire::NewOperation>,
) -> Created<wire::Operation> {
    let place = Place {
        service: field("service", &new.service)?,
        workflow: new.workflow,
        target: new.target,
        namespace: new.namespace,
    };
    let new = NewOperation { place, name: new.name, uid: new.uid, inputs: new.inputs, reason: new.reason };
    created(operation(operations::create(&ctx, &app.access, new).await?.operation))
}

/// Read an operation
#[utoipa::path(get, path = "/api/v1/operations/{id}", tag = "operations", params(("id" = String, Path), wire::OperationWait),
    responses((status = OK, body = wire::Operation)))]
async fn get_operation(
    Caller(ctx): Caller,
    Param(id): Param<OperationId>,
    Query(query): Query<wire::OperationWait>,
) -> Reply<wire::Operation> {
    Ok(Json(operation(operations::get_finished(&ctx, &id, wait(query.wait)?.unwrap_or_default()).await?.operation)))
}

/// Approve someone else's operation, which starts it (reviewers and admins)
#[utoipa::path(post, path = "/api/v1/operations/{id}/approve", tag = "operations", params(("id" = String, Path)),
    request_body = AccessComment, responses((status = OK, body = wire::Operation)))]
async fn approve_operation(
    Caller(ctx): Caller,
    Param(id): Param<OperationId>,
    Input(body): Input<AccessComment>,
) -> Reply<wire::Operation> {
    Ok(Json(operation(operations::review(&ctx, &id, true, &body.comment.unwrap_or_default()).await?.operation)))
}

/// Deny someone else's operation (reviewers and admins)
#[utoipa::path(post, path = "/api/v1/operations/{id}/deny", tag = "operations", params(("id" = String, Path)),
    request_body = AccessComment, responses((status = OK, body = wire::Operation)))]
async fn deny_operation(
    Caller(ctx): Caller,
    Param(id): Param<OperationId>,
    Input(body): Input<AccessComment>,
) -> Reply<wire::Operation> {
    Ok(Json(operation(operations::review(&ctx, &id, false, &body.comment.unwrap_or_default()).await?.operation)))
}

/// Withdraw one's own operation while it waits for a review
#[utoipa::path(post, path = "/api/v1/operations/{id}/cancel", tag = "operations", params(("id" = String, Path)),
    responses((status = OK, body = wire::Operation)))]
async fn cancel_operation(Caller(ctx): Caller, Param(id): Param<OperationId>) -> Reply<wire::Operation> {
    Ok(Json(operation(operations::cancel(&ctx, &id).await?.operation)))
}

fn facts(facts: Facts) -> Vec<wire::Fact> {
    facts.into_iter().map(|(label, value)| wire::Fact { label, value }).collect()
}

fn operation(it: Operation) -> wire::Operation {
    let review = it.review.as_deref().map(|verdict| AccessReview {
        reviewer: verdict.by.to_string(),
        decision: if verdict.approved { "approved" } else { "denied" }.to_owned(),
        period: None,
        via: None,
        comment: verdict.comment.clone(),
        at: verdict.at.into(),
    });
    wire::Operation {
        id: it.id.to_string(),
        seq: it.seq,
        status: it.status.to_string(),
        title: it.title(),
        workflow: it.workflow,
        service: it.service.to_string(),
        target: it.target,
        namespace: it.namespace,
        name: it.name,
        inputs: it.inputs.0,
        reason: it.reason,
        requester: it.requester.to_string(),
        created_at: it.created_at.into(),
        review,
        before: facts(it.before.0),
        after: facts(it.after.0),
        error: Some(it.message).filter(|message| !message.is_empty()),
        ended_at: it.ended_at.map(Into::into),
    }
}
