//! The mutating admission webhook. It stores nothing, so a dry run is safe.

use base64::prelude::*;
use lockhouse_domain::{Error, ErrorKind, RequestId, Result, Secret, same_bytes, text::quoted};
use lockhouse_kernel::{Kernel, config, identity::user_by_name};
use serde_json::{Value, json};

use super::{
    REQUEST,
    stamp::{ANNOTATION, AUTHOR, Stamp},
};
use crate::requests;

/// Answers an `AdmissionReview`.
pub async fn admit(kernel: &Kernel, target: &str, token: &Secret, review: &Value) -> Result<Value> {
    let has_token = |target: &&config::Target| {
        target
            .admission_token
            .as_ref()
            .is_some_and(|own| same_bytes(own.digest().as_bytes(), token.digest().as_bytes()))
    };
    let target = kernel
        .config()
        .target(target)
        .filter(has_token)
        .ok_or_else(|| Error::unauthenticated("that is not the admission_token of that target"))?;
    let request = &review["request"];
    let mut response = match decide(kernel, target, request).await {
        Ok(response) => response,
        Err(error) if error.kind == ErrorKind::Internal => return Err(error),
        Err(error) => json!({ "allowed": false, "status": { "code": 403, "message": error.message } }),
    };
    response["uid"] = request["uid"].clone();
    Ok(json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response }))
}

async fn decide(kernel: &Kernel, target: &config::Target, request: &Value) -> Result<Value> {
    let (kind, object, old) =
        (request["kind"]["kind"].as_str().unwrap_or_default(), &request["object"], &request["oldObject"]);
    let [old_author, old_stamp] =
        [AUTHOR, ANNOTATION].map(|key| old["metadata"]["annotations"][key].as_str().unwrap_or_default());
    match request["operation"].as_str() {
        Some("CREATE") => {
            let wanted = target.requests_namespace.as_deref().unwrap_or_default();
            if request["namespace"] != wanted {
                return Err(Error::forbidden(format!(
                    "Lockhouse takes requests and reviews only from the namespace {wanted}"
                )));
            }
            let author = request["userInfo"]["username"].as_str().unwrap_or_default();
            let stamp = stamp_for(kernel, target, author).await?;
            Ok(stamped(object, author, &stamp.seal(kernel, &target.name, kind, author, &object["spec"])?))
        }
        Some("UPDATE") if !old_stamp.is_empty() => Ok(stamped(object, old_author, old_stamp)),
        Some("DELETE") if kind == REQUEST => {
            let stamp = Stamp::open(kernel, &target.name, kind, old_author, &old["spec"], old_stamp);
            let Some(Stamp { id, .. }) = stamp else { return Ok(json!({ "allowed": true })) };
            let is_open = requests::load(kernel.db(), &id).await.is_ok_and(|request| request.end.is_none());
            let warning = is_open.then(|| {
                format!("deleting this object does not end {id}; to end it, create a review with decision: release")
            });
            Ok(json!({ "allowed": true, "warnings": Vec::from_iter(warning) }))
        }
        _ => Ok(json!({ "allowed": true })),
    }
}

async fn stamp_for(kernel: &Kernel, target: &config::Target, subject: &str) -> Result<Stamp> {
    let unknown = || {
        Error::forbidden(format!(
            "{} has no working account in Lockhouse; sign in there once, or ask an admin",
            quoted(subject)
        ))
    };
    let name = target.account(subject).and_then(|name| name.parse().ok()).ok_or_else(unknown)?;
    match user_by_name(kernel.db(), &name).await {
        // To Kubernetes, a name in another case is another user.
        Ok(user) if user.name == name && !user.disabled => {
            Ok(Stamp { user: user.id, id: RequestId::random(), at: kernel.now() })
        }
        Err(error) if error.kind == ErrorKind::Internal => Err(error),
        _ => Err(unknown()),
    }
}

/// Replaces whatever the caller put in the annotations.
fn stamped(object: &Value, author: &str, stamp: &str) -> Value {
    let mut annotations = object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    annotations.extend([(AUTHOR.to_owned(), author.into()), (ANNOTATION.to_owned(), stamp.into())]);
    let patch = json!([{ "op": "add", "path": "/metadata/annotations", "value": annotations }]);
    json!({ "allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string()) })
}
