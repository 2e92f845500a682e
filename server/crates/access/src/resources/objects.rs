//! What one object asks of Lockhouse, and the status that answers it.

use kube::{ResourceExt, api::DynamicObject};
use lockhouse_domain::{Error, ErrorKind, Period, RequestId, Result, ServiceId, Time};
use lockhouse_kernel::{Ctx, Kernel, identity::user_by_id};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    REQUEST,
    stamp::{ANNOTATION, AUTHOR, Stamp},
};
use crate::requests::{self, Approval, NewRequest, Request, Status};

/// An object that was made longer ago than this no longer says what its author wants.
const FRESH_FOR: Period = Period::minutes(30);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RequestSpec {
    service: ServiceId,
    roles: Vec<String>,
    period: Period,
    reason: String,
    #[serde(default)]
    break_glass: bool,
    start: Option<Time>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReviewSpec {
    request_id: RequestId,
    decision: String,
    period: Option<Period>,
    #[serde(default)]
    comment: String,
}

pub(super) fn is_finished(object: &DynamicObject) -> bool {
    object.data["status"]["phase"].as_str().is_some_and(|phase| !phase.parse().is_ok_and(Status::is_open))
}

/// An `Err` is a failure of Lockhouse's own, to be tried again.
pub(super) async fn status_for(
    kernel: &Kernel,
    target: &str,
    public_url: &str,
    kind: &str,
    object: &DynamicObject,
) -> Result<Value> {
    let (spec, author) = (&object.data["spec"], object.annotations().get(AUTHOR).map_or("", String::as_str));
    let Some(stamp) =
        object.annotations().get(ANNOTATION).and_then(|sealed| Stamp::open(kernel, target, kind, author, spec, sealed))
    else {
        return Ok(
            json!({ "phase": "refused", "message": "Lockhouse's admission webhook did not see who made this object" }),
        );
    };
    let user = user_by_id(kernel.db(), &stamp.user).await?;
    let name = user.name.clone();
    let outcome = async {
        if kind == REQUEST
            && let Ok(made) = requests::load(kernel.db(), &stamp.id).await
        {
            return Ok(mirror(&made.as_of(kernel.now()), public_url));
        }
        if stamp.at + FRESH_FOR < kernel.now() {
            return Err(
                Error::conflict(format!("Lockhouse did not see this object within {FRESH_FOR}")).hint("make it again")
            );
        }
        let ctx =
            Ctx::for_user(kernel, user).await?.through(&format!("kubectl on {target} ({})", &stamp.id.as_str()[4..]));
        let outcome = match kind {
            REQUEST => request(&ctx, stamp.id, spec).await.map(|made| mirror(&made, public_url)),
            _ => review(&ctx, spec).await.map(|()| json!({ "phase": "recorded" })),
        };
        ctx.record_refusals().await.and(outcome)
    };
    let mut status = match outcome.await {
        Err(error) if matches!(error.kind, ErrorKind::Internal | ErrorKind::Unavailable) => return Err(error),
        Err(Error { message, hint, .. }) => {
            json!({ "phase": "refused", "message": hint.map_or(message.clone(), |hint| format!("{message}; {hint}")) })
        }
        Ok(status) => status,
    };
    status["user"] = json!(name);
    Ok(status)
}

fn parsed<T: DeserializeOwned>(spec: &Value) -> Result<T> {
    T::deserialize(spec).map_err(|cause| Error::invalid("spec", format!("spec: {cause}")))
}

async fn request(ctx: &Ctx, id: RequestId, spec: &Value) -> Result<Request> {
    let RequestSpec { service, roles, period, reason, break_glass, start } = parsed(spec)?;
    Ok(requests::create_as(ctx, id, NewRequest { service, roles, period, reason, break_glass, start }).await?.request)
}

async fn review(ctx: &Ctx, spec: &Value) -> Result<()> {
    let ReviewSpec { request_id: id, decision, period, comment } = parsed(spec)?;
    match (decision.as_str(), period) {
        ("approve", period) => requests::approve(ctx, &id, Approval { period, comment }).await,
        ("extend", Some(by)) => requests::extend(ctx, &id, by, &comment).await,
        ("deny", None) => requests::deny(ctx, &id, &comment).await,
        ("release", None) => requests::release(ctx, &id, &comment).await,
        ("revoke", None) => requests::revoke(ctx, &id, &comment).await,
        ("sign-off", None) => requests::sign_off(ctx, &id, &comment).await,
        _ => Err(Error::invalid(
            "period",
            "extend needs a period, approve may have one, and no other decision takes one",
        )),
    }
    .map(drop)
}

fn mirror(request: &Request, public_url: &str) -> Value {
    json!({
        "phase": request.status,
        "requestId": request.id,
        "expiresAt": request.expires_at.map(|end| end.to_string()).unwrap_or_default(),
        "message": request.failure().or(request.end.as_ref().map(|end| end.note.as_str())).unwrap_or(&request.note),
        "url": format!("{public_url}/access/{}", request.id),
    })
}
