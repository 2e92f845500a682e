//! Carries an operation out, with an audit event before and after. A refusal ends it: nobody wants a surprise later.

use http::Method;
use lockhouse_domain::{ErrorKind, OperationId, Result};
use lockhouse_kernel::{
    Ctx, Json,
    identity::user_by_id,
    interventions::{self, Intervention, Kind},
    jobs::{Handlers, Job},
    notices::{Audience, Occasion},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Facts, Operation, Status, lookup::Site, store, workflows::Action};
use crate::{Access, targets::Fault};

#[derive(Serialize, Deserialize)]
pub(super) struct Perform {
    pub operation: OperationId,
}

impl Job for Perform {
    const KIND: &'static str = "access.perform_operation";
}

pub(crate) fn register(handlers: &mut Handlers, access: &Access) {
    let access = access.clone();
    handlers.on(move |ctx, job| run(ctx, access.clone(), job));
}

async fn run(ctx: Ctx, access: Access, job: Perform) -> Result<()> {
    let mut operation = store::get(ctx.db(), &job.operation).await?;
    if operation.status != Status::Running {
        return Ok(());
    }
    let (action, lead) = match attempt(&ctx, &access, &mut operation).await {
        Ok(after) => {
            (operation.status, operation.after) = (Status::Done, Json(after));
            ("operation.done", "Done")
        }
        Err(fault) => {
            let doubt =
                if fault.may_have_written { "; it may have taken effect, so look before you try again" } else { "" };
            (operation.status, operation.message) = (Status::Failed, format!("{}{doubt}", fault.cause));
            ("operation.failed", "Failed")
        }
    };
    operation.ended_at = Some(ctx.now());
    let mut tx = ctx.begin().await?;
    store::save(&mut tx, &operation).await?;
    if let Some(began_at) = operation.started_at {
        let intervention = Intervention {
            id: operation.id.to_string(),
            service: operation.service.clone(),
            kind: Kind::Operation,
            person: operation.requester.to_string(),
            what: operation.title(),
            reason: operation.reason.clone(),
            began_at,
            ended_at: operation.ended_at,
        };
        interventions::record(&mut tx, intervention).await?;
    }
    let cause = Some(&operation.message).filter(|message| !message.is_empty());
    tx.notify(
        operation
            .notice(Occasion::OperationEnded, lead)
            .fact("Cause", cause)
            .to(Audience::Person(operation.requester_id.clone())),
    )
    .await?;
    tx.commit(operation.entry(action).with("after", as_table(&operation.after)).with("cause", cause)).await
}

fn as_table(facts: &Facts) -> Value {
    facts.iter().cloned().collect()
}

async fn attempt(ctx: &Ctx, access: &Access, operation: &mut Operation) -> Result<Facts, Fault> {
    let (name, was_begun) = (operation.name.clone(), operation.started_at.is_some());
    if ctx.now() > operation.deadline {
        return Err(Fault { may_have_written: was_begun, ..Fault::new("Lockhouse could not carry it out in time") });
    }
    // A review can come hours later, when the requester or the namespace no longer qualifies.
    let site = async {
        Site::open(
            &Ctx::for_user(ctx.kernel(), user_by_id(ctx.db(), &operation.requester_id).await?).await?,
            access,
            &operation.place(),
        )
        .await
    };
    let site = site.await.map_err(|error| match error.kind {
        ErrorKind::Internal => Fault::from(error),
        _ => Fault::new(format!("it is no longer allowed: {error}")),
    })?;
    let is_the_same = |object: &Value| object["metadata"]["uid"] == operation.uid.as_str();
    let before = site.read(&name).await?.filter(is_the_same);
    let gone = || vec![("State".to_owned(), "gone".to_owned())];
    match (&before, &site.workflow.action) {
        (None, Action::Evict) if was_begun => return Ok(gone()),
        (None, _) => return Err(Fault::new(format!("{name} was removed or replaced after it was chosen"))),
        (Some(object), _) if !was_begun => {
            (operation.started_at, operation.before) = (Some(ctx.now()), Json((site.workflow.observe)(object)));
            let mut tx = ctx.begin().await?;
            store::save(&mut tx, operation).await?;
            tx.commit(operation.entry("operation.started").with("before", as_table(&operation.before))).await?;
        }
        _ => {}
    }
    act(&site, operation).await?;
    Ok(match site.read(&name).await {
        Ok(after) => after
            .filter(|object| object["metadata"]["uid"] == operation.uid.as_str())
            .as_ref()
            .map_or_else(gone, site.workflow.observe),
        Err(fault) => vec![("State".to_owned(), format!("unknown: {}", fault.cause))],
    })
}

async fn act(site: &Site<'_>, operation: &Operation) -> Result<(), Fault> {
    let Operation { name, uid, .. } = operation;
    let answer = match site.workflow.action {
        Action::Evict => {
            let eviction = json!({ "apiVersion": "policy/v1", "kind": "Eviction", "metadata": { "name": name }, "deleteOptions": { "preconditions": { "uid": uid } } });
            site.call(Method::POST, &format!("/{name}/eviction"), &eviction).await
        }
        Action::Patch { subresource, body } => {
            let mut patch = body(operation);
            patch["metadata"]["uid"] = uid.as_str().into();
            site.call(
                Method::PATCH,
                &format!("/{name}{}", subresource.map(|below| format!("/{below}")).unwrap_or_default()),
                &patch,
            )
            .await
        }
    };
    answer.map_err(Fault::in_doubt)?.map(drop).map_err(|status| {
        let deed = format!("{} {name}", site.workflow.verb.to_lowercase());
        let causes = status.details.iter().flat_map(|details| &details.causes);
        match causes.map(|cause| (cause.reason.as_str(), &cause.message)).find(|(reason, _)| *reason == "DisruptionBudget") {
            Some((_, why)) => Fault::new(format!("a disruption budget forbids it for now: {}. The pod was left alone; try again once more pods are ready", why.trim_end_matches('.'))),
            None => site.cluster.refused_write(&deed, &status),
        }
    })
}
