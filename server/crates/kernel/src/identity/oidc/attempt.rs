use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use lockhouse_domain::{Error, Period, Result, Time, same_bytes};
use serde::{Deserialize, Serialize};

use crate::Kernel;

pub const ATTEMPT_LIFE: Period = Period::minutes(15);
const CONTEXT: &str = "oidc attempt";

/// A sign-in that has gone to the provider. The browser holds it, sealed, so starting one stores nothing here.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub next: String,
    pub(super) state: String,
    pub(super) nonce: String,
    pub(super) verifier: String,
    pub(super) started_at: Time,
}

impl Attempt {
    /// As a cookie's value.
    pub fn seal(&self, kernel: &Kernel) -> Result<String> {
        Ok(BASE64_URL_SAFE_NO_PAD.encode(kernel.vault().seal_json(CONTEXT, self)?))
    }

    /// The attempt in `cookie`, if it is the one that the callback's `state` belongs to.
    pub fn resume(kernel: &Kernel, cookie: &str, state: &str) -> Result<Self> {
        let sealed = BASE64_URL_SAFE_NO_PAD.decode(cookie).unwrap_or_default();
        let attempt = kernel.vault().open_json::<Self>(CONTEXT, &sealed).ok();
        match attempt.filter(|attempt| same_bytes(attempt.state.as_bytes(), state.as_bytes())) {
            Some(attempt) if kernel.now() < attempt.started_at + ATTEMPT_LIFE => Ok(attempt),
            Some(_) => Err(Error::unauthenticated("this sign-in took too long").hint("sign in again")),
            None => Err(Error::unauthenticated("this sign-in is over, or was not started in this browser")
                .hint("sign in again from this page, with cookies allowed")),
        }
    }
}
