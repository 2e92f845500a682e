//! A run's log as the CLIs read it: one stream for the plan and one for the apply, each between STX and ETX.

use std::time::Duration;

use axum::{
    extract::{Path, State},
    http::header,
    response::IntoResponse,
};
use lockhouse_domain::{Error, Period, Result, RunId};
use lockhouse_infra::runs::{self, Run, Status};
use lockhouse_kernel::Ctx;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use super::wire::{Query, Reply, Signed};
use crate::{App, Door, Routes};

/// Longer than a run can wait and work.
pub const LOG: Signed = Signed { place: "logs", life: Period::days(3) };
/// A read waits for text, since the CLI sleeps after an empty one.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const STX: u8 = 2;
const ETX: u8 = 3;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Plan,
    Apply,
}

pub fn router() -> Routes {
    Routes::new().get("/api/v2/logs/{ticket}", read).behind(Door::Hook)
}

/// What of a stream is there so far. More is only ever added to its end.
struct Stream {
    opening: &'static [u8],
    /// The phase's part of the run's log.
    start: usize,
    end: usize,
    /// Empty until the phase is over.
    closing: Vec<u8>,
}

impl Stream {
    fn of(run: &Run, phase: Phase) -> Self {
        let (size, is_confirmed) = (run.log_size as usize, run.confirmation.is_some());
        let border = run.apply_log_start.map_or(size, |start| start as usize);
        let (opening, start, end, is_over): (&[u8], _, _, _) = match phase {
            Phase::Plan => (&[STX], 0, border, !matches!(run.status, Status::Queued | Status::Planning)),
            // Both backends drop the first three lines of an apply.
            Phase::Apply => (&[STX, b'\n', b'\n', b'\n'], border, size, run.status.is_final()),
        };
        let ends_here = is_confirmed == (phase == Phase::Apply);
        let mut closing = Vec::new();
        if is_over {
            closing.extend(without_marks(if ends_here { last_words(run) } else { String::new() }.into_bytes()));
            closing.push(ETX);
        }
        Self { opening, start, end, closing }
    }

    /// `logged` gives some of the run's log from an offset.
    async fn from(&self, offset: usize, logged: impl AsyncFnOnce(usize) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let mut bytes = self.opening.get(offset..).unwrap_or_default().to_vec();
        let mut at = self.start + offset.saturating_sub(self.opening.len());
        if at < self.end {
            let mut piece = logged(at).await?;
            piece.truncate(self.end - at);
            at += piece.len();
            bytes.extend(without_marks(piece));
        }
        bytes.extend(at.checked_sub(self.end).and_then(|past| self.closing.get(past..)).unwrap_or_default());
        Ok(bytes)
    }
}

fn without_marks(bytes: Vec<u8>) -> impl Iterator<Item = u8> {
    bytes.into_iter().map(|byte| if byte == STX || byte == ETX { b'?' } else { byte })
}

/// The CLI shows nothing but the log, so the log must say why a run ended badly.
fn last_words(run: &Run) -> String {
    match (&run.failure, &run.stop) {
        (Some(failure), _) => format!("\nLockhouse: {} failed: {}\n{}\n", run.id, failure.message, failure.next_step),
        (_, Some(stop)) if run.plan_ended_at.is_none() || run.confirmation.is_some() => {
            format!("\nLockhouse: {} was stopped by {}.\n", run.id, stop.by)
        }
        _ => String::new(),
    }
}

pub fn how_to_give_the_code(app: &App, run: &RunId) -> String {
    format!(
        "The run waits. Type the code at {}/runs/{run}, or:\n  lockhouse run show {run}\n  lockhouse run confirm {run} --code CODE",
        app.public_url
    )
}

/// With `-auto-approve` the CLI goes straight to the apply's log. Only a refusal there keeps it from waiting for ever,
/// or from reporting success.
async fn check_will_apply(ctx: &Ctx, app: &App, run: &Run) -> Result<()> {
    let nothing = |why: &str| Error::conflict(format!("nothing was applied: {} {why}", run.id));
    match (run.status, &run.stop) {
        (Status::NeedsConfirmation, _) if run.options.auto_confirm => {
            let decide = format!("The run waits at {}/runs/{}", app.public_url, run.id);
            Err(match runs::actions(ctx, run).await?.confirm {
                Some(Err(Error { message, hint, .. })) => nothing(&format!("is held: {message}"))
                    .hint(hint.map_or(decide.clone(), |it| format!("{it}\n{decide}"))),
                _ if run.needs_destroy_code => {
                    nothing("needs its one-time destroy code").hint(how_to_give_the_code(app, &run.id))
                }
                _ => nothing("needs a person to confirm it").hint(decide),
            })
        }
        (status, Some(stop)) if run.confirmation.is_none() && status.is_final() => {
            Err(nothing(&format!("was {status} by {}", stop.by)).hint(stop.comment.clone()))
        }
        _ => Ok(()),
    }
}

async fn read(State(app): State<App>, Path(ticket): Path<String>, query: Query) -> Reply {
    let (ctx, (id, phase)): (_, (RunId, Phase)) = LOG.open(&app, &ticket).await?;
    let (offset, limit) = (query.number("offset")?.unwrap_or(0), query.number("limit")?.unwrap_or(usize::MAX));
    let (deadline, mut changes) = (Instant::now() + LONGEST_WAIT, runs::subscribe(&ctx, &id));
    loop {
        let run = runs::get(&ctx, &id).await?;
        if phase == Phase::Apply {
            check_will_apply(&ctx, &app, &run).await?;
        }
        let stream = Stream::of(&run, phase);
        let mut bytes = stream.from(offset, async |at| runs::log_bytes(&ctx, &run, at as i64).await).await?;
        let more = app.shutdown.run_until_cancelled(timeout_at(deadline, changes.changed()));
        if !bytes.is_empty() || !stream.closing.is_empty() || !matches!(more.await, Some(Ok(()))) {
            bytes.truncate(limit);
            return Ok(([(header::CONTENT_TYPE, "application/octet-stream")], bytes).into_response());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn any_offsets_and_limits_read_the_same_stream() {
        let mut rng = fastrand::Rng::with_seed(9);
        for _ in 0..300 {
            let log: Vec<u8> = (0..rng.usize(..60)).map(|_| rng.u8(..)).collect();
            let start = rng.usize(..=log.len());
            let end = rng.usize(start..=log.len());
            let (stream, mut read) =
                (Stream { opening: &[STX, b'\n'], start, end, closing: vec![b'x', ETX] }, Vec::new());
            loop {
                let (chunk, limit) = (rng.usize(1..9), rng.usize(1..9));
                let logged = async |at: usize| Ok(log[at..].iter().copied().take(chunk).collect());
                match stream.from(read.len(), logged).await.unwrap() {
                    bytes if bytes.is_empty() => break,
                    bytes => read.extend(bytes.into_iter().take(limit)),
                }
            }
            let body: Vec<_> = without_marks(log[start..end].to_vec()).collect();
            assert_eq!(read, [&[STX, b'\n'][..], &body, &[b'x', ETX]].concat());
            assert!(!body.contains(&STX) && !body.contains(&ETX));
        }
    }
}
