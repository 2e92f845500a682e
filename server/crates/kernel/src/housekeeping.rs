//! Deletes rows that have outlived their use. Nothing depends on this for safety: expiry is checked on use.

use lockhouse_domain::{Period, Result};

use crate::{Kernel, blobs, sql};

pub(crate) async fn run_hourly(kernel: &Kernel) {
    loop {
        if let Err(error) = sweep(kernel).await {
            tracing::warn!(%error, "could not delete expired rows");
        }
        kernel.clock().sleep_until(Some(kernel.now() + Period::hours(1))).await;
    }
}

async fn sweep(kernel: &Kernel) -> Result<()> {
    for expired in [
        "DELETE FROM sessions WHERE expires_at < $1",
        "DELETE FROM sign_in_links WHERE expires_at < $1",
        "DELETE FROM login_codes WHERE expires_at < $1",
    ] {
        sql(expired).bind(kernel.now()).execute(kernel.db()).await?;
    }
    blobs::delete_abandoned(kernel).await
}
