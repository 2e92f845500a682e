//! Sealed claims for the path of a URL, for clients that send no token with a download or an upload.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use lockhouse_domain::{Error, Period, Result, Time};
use serde::{Serialize, de::DeserializeOwned};

use crate::Kernel;

fn context(purpose: &str) -> String {
    format!("ticket for {purpose}")
}

/// The ticket is good for its `purpose` alone, and as often as it is shown.
pub fn issue(kernel: &Kernel, purpose: &str, claims: &impl Serialize, life: Period) -> Result<String> {
    let sealed = kernel.vault().seal_json(&context(purpose), &(kernel.now() + life, claims))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(sealed))
}

pub fn redeem<T: DeserializeOwned>(kernel: &Kernel, purpose: &str, ticket: &str) -> Result<T> {
    let sealed = BASE64_URL_SAFE_NO_PAD.decode(ticket).unwrap_or_default();
    match kernel.vault().open_json::<(Time, T)>(&context(purpose), &sealed) {
        Ok((expires_at, claims)) if kernel.now() < expires_at => Ok(claims),
        _ => Err(Error::forbidden("this address has expired, or never was one").hint("run the command again")),
    }
}
