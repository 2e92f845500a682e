//! What the Approve and Deny buttons of a chat message do.

use std::pin::Pin;

use lockhouse_access::{
    operations,
    requests::{self, Approval, Status},
};
use lockhouse_domain::Result;
use lockhouse_kernel::Ctx;

pub(super) fn decide(
    ctx: Ctx,
    subject: String,
    approves: bool,
) -> Pin<Box<dyn Future<Output = Result<String>> + Send>> {
    Box::pin(async move {
        let verb = if approves { "approved" } else { "denied" };
        if let Ok(id) = subject.parse() {
            return Ok(format!(
                "You {verb}: {}.",
                operations::review(&ctx, &id, approves, "").await?.operation.title()
            ));
        }
        let id = subject.parse()?;
        let request = if approves {
            requests::approve(&ctx, &id, Approval::default()).await?
        } else {
            requests::deny(&ctx, &id, "").await?
        }
        .request;
        let sequel = if request.status == Status::Pending { " It needs another approval." } else { "" };
        Ok(format!(
            "You {verb} {} on {} for {}.{sequel}",
            request.role_names().join(", "),
            request.service,
            request.requester
        ))
    })
}
