//! A run's log: as a download, and as a stream that resumes by byte offset.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Body,
    extract::State,
    http::HeaderMap,
    response::{
        IntoResponse,
        sse::{Event, KeepAlive, Sse},
    },
};
use futures_util::{StreamExt, stream};
use lockhouse_domain::{Error, Result, RunId};
use lockhouse_infra::runs::{self, Status};
use lockhouse_kernel::Subscription;

use super::{download, number};
use crate::{App, Asked, PageResult, Param, Routes, Visitor};

/// A quiet stream still checks this often that its viewer may read the run.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub fn router() -> Routes {
    Routes::new().page("/runs/{run}/log", file).page("/runs/{run}/events", events)
}

/// The log as far as it went when it was asked for, a piece at a time.
async fn file(visitor: Visitor, Param(id): Param<RunId>) -> PageResult {
    let run = runs::get(&visitor.ctx, &id).await?;
    // Read before the answer starts, so that a bucket that is down gives an error page.
    let first = runs::log_bytes(&visitor.ctx, &run, 0).await?;
    let rest = stream::try_unfold((visitor.ctx, run, first.len() as i64), async |(ctx, run, offset)| {
        if offset >= run.log_size {
            return Ok(None);
        }
        let piece = runs::log_bytes(&ctx, &run, offset).await?;
        match piece.len() as i64 {
            0 => Err(Error::conflict("the log expired while it was being downloaded")),
            size => Ok(Some((piece, (ctx, run, offset + size)))),
        }
    });
    let pieces = stream::iter([Ok(first)]).chain(rest);
    Ok(download(&format!("{id}.log"), "text/plain; charset=utf-8", Body::from_stream(pieces)))
}

struct Follower {
    visitor: Visitor,
    id: RunId,
    changes: Subscription,
    offset: i64,
    announced: Option<Status>,
}

impl Follower {
    /// The status is sent only when the log has caught up with it, so a page that reloads has missed nothing.
    async fn next(&mut self) -> Result<Event> {
        loop {
            let piece = runs::log(&self.visitor.refreshed().await?, &self.id, self.offset).await?;
            self.offset = piece.next_offset;
            if !piece.text.is_empty() {
                let text = serde_json::Value::String(piece.text).to_string();
                return Ok(Event::default().event("log").id(self.offset.to_string()).data(text));
            }
            if self.offset < piece.size {
                continue;
            }
            if self.announced.replace(piece.status) != Some(piece.status) {
                return Ok(Event::default().event("status").data(piece.status.as_str()));
            }
            let _ = tokio::time::timeout(LONGEST_SILENCE, self.changes.changed()).await;
        }
    }
}

async fn events(
    visitor: Visitor,
    State(app): State<App>,
    Param(id): Param<RunId>,
    Asked(query): Asked,
    headers: HeaderMap,
) -> PageResult {
    let changes = runs::subscribe(&visitor.ctx, &id);
    runs::get(&visitor.ctx, &id).await?;
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok());
    let offset = resumed.or(number(&query, "offset")?).unwrap_or(0).max(0);
    let events = stream::unfold(Follower { visitor, id, changes, offset, announced: None }, async |mut follower| {
        if follower.announced.is_some_and(Status::is_final) {
            return None;
        }
        let event = follower.next().await.ok()?;
        Some((Ok::<_, Infallible>(event), follower))
    });
    let events = events.take_until(app.shutdown.clone().cancelled_owned());
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}
