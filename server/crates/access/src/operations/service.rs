//! Asking for an operation, and reviewing it.

use std::time::Duration;

use lockhouse_domain::{
    Error, OperationId, Period, Result, ServiceId,
    text::{prose, quoted},
};
use lockhouse_kernel::{
    Audit, Ctx, Json, Permission, Tx,
    catalogue::{self, ServiceSpec},
    identity::{User, user_by_id},
    notices::{Audience, Occasion},
    sql,
};
use tokio::time::{Instant, timeout_at};

use super::{Inputs, Operation, Place, Status, Verdict, lookup::Site, perform::Perform, store};
use crate::{
    Access,
    parties::Parties,
    requests::{LARGEST_PAGE, LONGEST_TEXT, required_reason},
};

/// Nobody expects an operation that was asked for long ago to happen now.
const TIME_TO_START: Period = Period::minutes(5);
const MOST_PER_MINUTE: i64 = 30;

pub struct NewOperation {
    pub place: Place,
    pub name: String,
    /// Of the object that was looked at, if one was.
    pub uid: Option<String>,
    /// One that is left out keeps its present value.
    pub inputs: Inputs,
    pub reason: String,
}

pub struct Detail {
    pub operation: Operation,
    pub may_review: Result<()>,
    pub may_cancel: Result<()>,
}

/// Signalled whenever the operation changes.
pub fn topic(id: &OperationId) -> String {
    format!("operation:{id}")
}

/// The services in which the caller may operate.
pub async fn operable(ctx: &Ctx) -> Result<Vec<ServiceSpec>> {
    let specs = catalogue::specs(ctx, &ctx.scope(Permission::Operate)).await?;
    Ok(specs.into_iter().filter(|spec| !spec.operations.namespaces.is_empty()).collect())
}

pub async fn create(ctx: &Ctx, access: &Access, new: NewOperation) -> Result<Detail> {
    let (site, user) = (Site::open(ctx, access, &new.place).await?, ctx.user()?);
    let (reason, object) = (required_reason(&new.reason)?, site.existing(&new.name).await?);
    let found = site.found(&object);
    if new.uid.is_some_and(|uid| uid != found.uid) {
        return Err(
            Error::conflict(format!("{} was replaced after you looked at it", found.name)).hint("look at it again")
        );
    }
    let inputs = checked_inputs(&site, new.inputs, found.inputs)?;
    if let Some(objection) = (site.workflow.objection)(&object, &inputs) {
        return Err(Error::conflict(format!(
            "cannot {} {}: {objection}",
            site.workflow.verb.to_lowercase(),
            found.name
        )));
    }
    let mut operation = Operation {
        seq: 0,
        id: OperationId::random(),
        service: site.spec.id.clone(),
        workflow: site.workflow.name.to_owned(),
        target: found.target,
        namespace: found.namespace,
        name: found.name,
        uid: found.uid,
        inputs: Json(inputs),
        reason,
        requester_id: user.id.clone(),
        requester: user.name.clone(),
        status: Status::Pending,
        created_at: ctx.now(),
        deadline: ctx.now() + ctx.kernel().config().access.pending_limit,
        review: None,
        started_at: None,
        before: Json(found.facts),
        after: Json::default(),
        message: String::new(),
        ended_at: None,
    };
    let mut tx = ctx.begin().await?;
    let recent =
        sql("SELECT COUNT(*) FROM operations WHERE service_id = $1 AND created_at > $2").bind(&operation.service);
    if recent.bind(ctx.now() - Period::minutes(1)).scalar::<i64>(&mut tx).await? >= MOST_PER_MINUTE {
        let message =
            format!("{} has had {MOST_PER_MINUTE} operations in a minute, which is the limit", operation.service);
        return Err(Error::new(lockhouse_domain::ErrorKind::RateLimited, message).hint("wait a minute"));
    }
    if site.spec.operations.needs_review(site.workflow.name) {
        tx.notify(
            operation.notice(Occasion::OperationRequested, "Review needed").to(Audience::Holders(Permission::Review)),
        )
        .await?;
    } else {
        start(&mut tx, &mut operation).await?;
    }
    store::save(&mut tx, &operation).await?;
    tx.commit(
        operation.entry("operation.requested").with("inputs", &*operation.inputs).with("reason", &operation.reason),
    )
    .await?;
    get(ctx, &operation.id).await
}

fn checked_inputs(site: &Site, given: Inputs, mut inputs: Inputs) -> Result<Inputs> {
    let (workflow, most) = (site.workflow, i64::from(site.spec.operations.max_replicas));
    let names = workflow.inputs.iter().map(|input| input.name).collect::<Vec<_>>();
    if let Some(unknown) = given.keys().find(|name| !names.contains(&name.as_str())) {
        return Err(Error::invalid(
            "inputs",
            format!("{} takes no {}; it takes: {names:?}", workflow.name, quoted(unknown)),
        ));
    }
    if given.is_empty() && !names.is_empty() {
        return Err(Error::invalid("inputs", format!("{} needs {}", workflow.name, names.join(" or "))));
    }
    for input in workflow.inputs {
        match given.get(input.name) {
            Some(value) if !(input.least..=most).contains(value) && inputs.get(input.name) != Some(value) => {
                return Err(Error::invalid(
                    input.name,
                    format!("{} must be from {} to {most}", input.name, input.least),
                ));
            }
            Some(value) => drop(inputs.insert(input.name.to_owned(), *value)),
            None => drop(inputs.entry(input.name.to_owned()).or_insert(input.least)),
        }
    }
    Ok(inputs)
}

async fn start(tx: &mut Tx, operation: &mut Operation) -> Result<()> {
    (operation.status, operation.deadline) = (Status::Running, tx.now() + TIME_TO_START);
    tx.enqueue(&Perform { operation: operation.id.clone() }).await
}

pub async fn review(ctx: &Ctx, id: &OperationId, approved: bool, comment: &str) -> Result<Detail> {
    let action = if approved { "operation.approved" } else { "operation.denied" };
    // Accounts and services are read first, since the pool is out of reach inside a transaction.
    let found = store::get(ctx.db(), id).await?;
    let refuse = |error| ctx.refuse(error, Audit::new(action, id).service(&found.service));
    may_review(ctx, &found).await?.map_err(refuse)?;
    let comment = prose("comment", comment, LONGEST_TEXT)?;
    let mut tx = ctx.begin().await?;
    let mut operation = store::get(&mut tx, id).await?.at(ctx.now());
    check_pending(&operation)?;
    let entry = operation.entry(action).with("comment", &comment);
    operation.review = Some(Json(Verdict { by: ctx.user()?.name.clone(), approved, comment, at: ctx.now() }));
    if approved {
        start(&mut tx, &mut operation).await?;
    } else {
        (operation.status, operation.ended_at) = (Status::Denied, Some(ctx.now()));
        tx.notify(
            operation.notice(Occasion::OperationEnded, "Denied").to(Audience::Person(operation.requester_id.clone())),
        )
        .await?;
    }
    store::save(&mut tx, &operation).await?;
    tx.commit(entry).await?;
    get(ctx, id).await
}

pub async fn cancel(ctx: &Ctx, id: &OperationId) -> Result<Detail> {
    let mut tx = ctx.begin().await?;
    let mut operation = store::get(&mut tx, id).await?.at(ctx.now());
    may_cancel(ctx, &operation)
        .map_err(|error| ctx.refuse(error, Audit::new("operation.canceled", id).service(&operation.service)))?;
    check_pending(&operation)?;
    (operation.status, operation.ended_at) = (Status::Canceled, Some(ctx.now()));
    store::save(&mut tx, &operation).await?;
    tx.commit(operation.entry("operation.canceled")).await?;
    get(ctx, id).await
}

fn check_pending(operation: &Operation) -> Result<()> {
    match operation.status {
        Status::Pending => Ok(()),
        status => Err(Error::conflict(format!("{} waits for nobody: its status is {status}", operation.id))),
    }
}

fn is_own(ctx: &Ctx, operation: &Operation) -> bool {
    ctx.person().is_some_and(|user| user.id == operation.requester_id)
}

fn may_cancel(ctx: &Ctx, operation: &Operation) -> Result<()> {
    if is_own(ctx, operation) {
        Ok(())
    } else {
        Err(Error::forbidden("only whoever asked for an operation may cancel it").hint("a reviewer can deny it"))
    }
}

/// The inner result is the verdict.
async fn may_review(ctx: &Ctx, operation: &Operation) -> Result<Result<()>> {
    let spec = catalogue::spec(ctx.db(), &operation.service).await?;
    Ok(check_reviewer(ctx.user()?, &user_by_id(ctx.db(), &operation.requester_id).await?, &spec))
}

fn check_reviewer(user: &User, requester: &User, spec: &ServiceSpec) -> Result<()> {
    if user.is_same_person(requester) {
        Err(Error::forbidden("nobody may review their own operation").hint("ask another reviewer of the service"))
    } else if user.admin || user.is_any_of(&spec.access.reviewers) {
        Ok(())
    } else {
        Err(Error::forbidden(format!("you may not review operations on {}", spec.id))
            .hint("ask one of its reviewers, or an admin"))
    }
}

pub async fn get(ctx: &Ctx, id: &OperationId) -> Result<Detail> {
    let operation = store::get(ctx.db(), id).await?.at(ctx.now());
    if !is_own(ctx, &operation) {
        ctx.authorize(Permission::Read, &operation.service)?;
    }
    Ok(Detail {
        may_review: may_review(ctx, &operation).await?.and(check_pending(&operation)),
        may_cancel: may_cancel(ctx, &operation).and(check_pending(&operation)),
        operation,
    })
}

/// [`get`], once it is no longer running or `limit` has passed.
pub async fn get_finished(ctx: &Ctx, id: &OperationId, limit: Duration) -> Result<Detail> {
    let (mut changes, deadline) = (ctx.kernel().signals().subscribe(topic(id)), Instant::now() + limit);
    loop {
        let detail = get(ctx, id).await?;
        if detail.operation.status != Status::Running || timeout_at(deadline, changes.changed()).await.is_err() {
            return Ok(detail);
        }
    }
}

/// Newest first: the caller's own, and those of the services that they can read.
pub async fn list(ctx: &Ctx, service: Option<&ServiceId>, before: Option<i64>, limit: i64) -> Result<Vec<Operation>> {
    if !(1..=LARGEST_PAGE).contains(&limit) {
        return Err(Error::invalid("limit", format!("limit must be between 1 and {LARGEST_PAGE}")));
    }
    let query = ctx.scope(Permission::Read).limit(sql("SELECT * FROM operations WHERE ("), "service_id");
    let query = query
        .push_bind(" OR requester_id = ", &ctx.user()?.id)
        .push(")")
        .push_if(" AND service_id = ", service)
        .push_if(" AND seq < ", before);
    let found: Vec<Operation> = query.push_bind(" ORDER BY seq DESC LIMIT ", limit).all(ctx.db()).await?;
    Ok(found.into_iter().map(|operation| operation.at(ctx.now())).collect())
}

/// Oldest first.
pub async fn to_review(ctx: &Ctx) -> Result<Vec<Operation>> {
    let pending = sql("SELECT * FROM operations WHERE status = 'pending' AND deadline > $1 AND").bind(ctx.now());
    let pending = ctx.scope(Permission::Review).limit(pending, "service_id").push(" ORDER BY seq LIMIT 50");
    let mut found: Vec<Operation> = pending.all(ctx.db()).await?;
    let parties =
        Parties::load(ctx, found.iter().map(|it| (it.requester_id.clone(), it.service.clone())).collect()).await?;
    found.retain(|it| {
        let known = ctx.user().ok().zip(parties.of(&it.requester_id, &it.service));
        known.is_some_and(|(user, (requester, spec))| check_reviewer(user, requester, spec).is_ok())
    });
    Ok(found)
}
