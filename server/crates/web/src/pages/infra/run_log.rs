//! A run's log: as a download, and as a stream that resumes by byte offset.

use std::{convert::Infallible, time::Duration};

use axum::{
    extract::State,
    http::HeaderMap,
    response::{
        IntoResponse,
        sse::{Event, KeepAlive, Sse},
    },
};
use futures_util::{StreamExt, stream};
use lockhouse_domain::{Result, RunId};
use lockhouse_infra::runs::{self, Status};
use lockhouse_kernel::{Ctx, Subscription};

use super::{download, number};
use crate::{App, Asked, PageResult, Param, Routes, Visitor};

/// A quiet stream still checks this often that its viewer may read the run.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub fn router() -> Routes {
    Routes::new().page("/runs/{run}/log", file).page("/runs/{run}/events", events)
}

/// The log so far, and the offset at which it goes on.
pub(super) async fn whole(ctx: &Ctx, id: &RunId) -> Result<(String, i64)> {
    let first = runs::log(ctx, id, 0).await?;
    let (mut text, mut offset) = (first.text, first.next_offset);
    while offset < first.size {
        let piece = runs::log(ctx, id, offset).await?;
        text.push_str(&piece.text);
        offset = piece.next_offset;
    }
    Ok((text, offset))
}

async fn file(visitor: Visitor, Param(id): Param<RunId>) -> PageResult {
    let (text, _) = whole(&visitor.ctx, &id).await?;
    Ok(download(&format!("{id}.log"), "text/plain; charset=utf-8", text.into_bytes()))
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
