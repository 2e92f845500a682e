use base64::prelude::*;
use lockhouse_domain::{RequestId, Result, Time, UserId, sha256_hex};
use lockhouse_kernel::Kernel;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) const ANNOTATION: &str = "lockhouse.dev/admitted";
/// The cluster's name for the author. An admission policy holds it to the caller, so a stamp that was got from the
/// webhook for somebody else does not open.
pub(super) const AUTHOR: &str = "lockhouse.dev/author";

/// Who made an object, by the API server's word.
#[derive(Serialize, Deserialize)]
pub(super) struct Stamp {
    pub user: UserId,
    /// Becomes a request's id, and tells one review from another, so that no object is acted on twice.
    pub id: RequestId,
    pub at: Time,
}

/// A stamp opens only on this cluster, for this author and with this very spec.
fn context(target: &str, kind: &str, author: &str, spec: &Value) -> String {
    let mut spec = spec.clone();
    spec.sort_all_objects();
    format!("{kind} on {target} by {author:?} with {}", sha256_hex(spec.to_string().as_bytes()))
}

impl Stamp {
    pub fn seal(&self, kernel: &Kernel, target: &str, kind: &str, author: &str, spec: &Value) -> Result<String> {
        Ok(BASE64_STANDARD.encode(kernel.vault().seal_json(&context(target, kind, author, spec), self)?))
    }

    pub fn open(kernel: &Kernel, target: &str, kind: &str, author: &str, spec: &Value, sealed: &str) -> Option<Self> {
        kernel.vault().open_json(&context(target, kind, author, spec), &BASE64_STANDARD.decode(sealed).ok()?).ok()
    }
}
