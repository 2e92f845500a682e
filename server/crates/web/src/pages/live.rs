//! The stream that tells an open page when to draw itself again.

use std::{convert::Infallible, time::Duration};

use axum::response::{
    IntoResponse,
    sse::{Event, KeepAlive, Sse},
};
use futures_util::{StreamExt, stream};
use lockhouse_domain::Result;
use lockhouse_kernel::Ctx;

use crate::{PageResult, Visitor};

/// How soon a quiet stream notices that its session has ended.
const RECHECK: Duration = Duration::from_secs(30);

/// Sends `status` on connecting, and again whenever it differs after a signal on `topic`.
pub async fn statuses<F>(
    visitor: Visitor,
    topic: String,
    status: impl Fn(Ctx) -> F + Clone + Send + 'static,
) -> PageResult
where
    F: Future<Output = Result<String>> + Send,
{
    let changes = visitor.ctx.kernel().signals().subscribe(topic);
    status(visitor.ctx.clone()).await?;
    let shutdown = visitor.app().shutdown.clone();
    let events =
        stream::unfold((visitor, status, changes, String::new()), |(visitor, status, mut changes, sent)| async move {
            loop {
                let ctx = visitor.refreshed().await.ok()?;
                let now = status(ctx).await.ok()?;
                if now != sent {
                    return Some((
                        Ok::<_, Infallible>(Event::default().event("status").data(&now)),
                        (visitor, status, changes, now),
                    ));
                }
                let _ = tokio::time::timeout(RECHECK, changes.changed()).await;
            }
        });
    Ok(Sse::new(events.take_until(shutdown.cancelled_owned())).keep_alive(KeepAlive::default()).into_response())
}
