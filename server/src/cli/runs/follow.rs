//! Follows a run: streams its log, asks the person at the terminal, and ends with the run's exit status.

use std::time::{Duration, Instant};

use lockhouse_api::{
    Client, Problem, Result,
    runs::{Confirmation, LogQuery, Plan, RunComment, RunDetail},
};
use lockhouse_domain::text::counted;

use super::{Wait, describe};
use crate::cli::{
    changes,
    console::{Console, Exit, Outcome},
    input,
};

const LONG_POLL: &str = "25s";
/// Long enough for the server to be restarted.
const OUTAGE_TO_OUTLAST: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct Follower<'a> {
    pub client: &'a Client,
    pub console: Console,
}

impl Follower<'_> {
    pub async fn to_its_end(self, mut detail: RunDetail, wait: Wait, may_ask: bool) -> Outcome {
        if wait.no_wait {
            return self.show(&detail);
        }
        let id = detail.run.id.clone();
        let behind = detail.queued_behind.as_ref().map(|ahead| format!(", behind {ahead}")).unwrap_or_default();
        self.console.note(&format!("Following {id}{behind}: {}/runs/{id}", self.client.url()));
        if let Some(waiting) =
            detail.waiting.as_ref().filter(|it| !["workers_busy", "starting", "earlier_run"].contains(&&*it.reason))
        {
            self.console.note(&waiting.message);
        }
        let was_planned = detail.run.plan_ended_at.is_some();
        detail = self.until_it_stops(detail).await?;
        if !was_planned && matches!(detail.run.status.as_str(), "planned" | "needs_confirmation") {
            self.present_plan(&detail).await?;
        }
        let can_confirm = detail.run.status == "needs_confirmation" && detail.confirm_blocked.is_none();
        if can_confirm && may_ask && input::is_attended() {
            detail = self.ask(detail).await?;
        }
        self.show(&detail)?;
        Ok(match detail.run.status.as_str() {
            "planned" | "applied" | "no_changes" => Exit::Done,
            "needs_confirmation" => Exit::Waiting,
            _ => Exit::Failed,
        })
    }

    pub fn show(self, detail: &RunDetail) -> Outcome {
        self.console.print(detail, || describe::outcome(detail))
    }

    /// Streams what the log gains from now on.
    pub async fn until_it_stops(self, mut detail: RunDetail) -> Result<RunDetail> {
        let mut offset = detail.run.log_size;
        // Someone else may confirm between the end of the log and the look at the run.
        while detail.run.is_moving() {
            self.stream(&detail.run.id, offset, true, |text| offset += text.len() as i64).await?;
            detail = self.patiently(async || self.client.run(&detail.run.id).await).await?;
        }
        Ok(detail)
    }

    /// Prints the log from `offset`, and returns the run's status at its end.
    pub async fn stream(self, id: &str, mut offset: i64, follow: bool, mut also: impl FnMut(&str)) -> Result<String> {
        let reading = async {
            loop {
                let query = LogQuery { offset: Some(offset), wait: follow.then(|| LONG_POLL.to_owned()) };
                let piece = self.patiently(async || self.client.log(id, &query).await).await?;
                self.console.log(&piece.text);
                also(&piece.text);
                offset = piece.next_offset;
                if piece.complete || !follow && piece.text.is_empty() {
                    return Ok(piece.status);
                }
            }
        };
        tokio::select! {
            status = reading => status,
            _ = tokio::signal::ctrl_c() => Err(Problem::new("detached", format!("stopped following {id}, which goes on"))
                .hint(format!("follow it again: lockhouse run logs {id}\nstop it: lockhouse run cancel {id}"))),
        }
    }

    pub async fn patiently<T>(self, call: impl AsyncFn() -> Result<T>) -> Result<T> {
        let mut failing_since = None;
        loop {
            let problem = match call().await {
                Err(problem) if problem.is_passing() => problem,
                outcome => return outcome,
            };
            let since = failing_since.get_or_insert_with(|| {
                self.console.note(&format!("warning: {problem}; trying again"));
                Instant::now()
            });
            if since.elapsed() > OUTAGE_TO_OUTLAST {
                return Err(problem);
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    pub async fn present_plan(self, detail: &RunDetail) -> Result<()> {
        let Plan { planned: plan, undoes, .. } = self.client.plan(&detail.run.id).await?;
        if !undoes.is_empty() {
            let lines: String =
                undoes.iter().map(|it| format!("\n  {} {}", it.address, it.attributes.join(", "))).collect();
            let keep = format!("To keep them: lockhouse drift fix {} --to code", detail.run.workspace);
            self.console.alarm(&format!("\nThis plan undoes changes that were made by hand:{lines}\n{keep}"));
        }
        self.console.log(&format!("\n{}", changes::describe(&plan)));
        let lost: Vec<_> =
            plan.resources.iter().filter(|change| changes::destroys(change)).map(changes::headline).collect();
        if !lost.is_empty() {
            self.console.alarm(&format!(
                "\nTHIS PLAN DESTROYS {}:\n  {}",
                counted(lost.len(), "resource").to_uppercase(),
                lost.join("\n  ")
            ));
        }
        Ok(())
    }

    /// Ctrl-C and Ctrl-D leave the run waiting.
    async fn ask(self, detail: RunDetail) -> Result<RunDetail> {
        let (id, code) = (&detail.run.id, detail.run.destroy_code.as_deref());
        let (effect, expected) = (describe::changes(&detail.run), code.unwrap_or("yes"));
        loop {
            let question =
                format!("\n{}: {effect}.\nType {expected} to apply, or no to discard: ", detail.run.workspace);
            let Some(answer) = input::ask(self.console, &question).await else { return Ok(detail) };
            if answer.eq_ignore_ascii_case(expected) {
                let confirmation = Confirmation { code: code.map(|_| answer), comment: None };
                return self.until_it_stops(self.client.confirm_run(id, &confirmation).await?).await;
            }
            if answer.eq_ignore_ascii_case("no") {
                return self.client.discard_run(id, &RunComment::default()).await;
            }
            self.console.note(if code.is_some() { "That is not the code." } else { "Type the whole word." });
        }
    }
}
