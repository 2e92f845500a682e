//! Tells the forge how a pull request's runs stand. It always says what holds now, so a late result cannot overwrite a
//! newer one, and a call that fails changes no run.

pub(super) mod text;

use lockhouse_domain::{ErrorKind, Period, PullId, Result, Time, sha256_hex};
use lockhouse_execution::is_commit_id;
use lockhouse_kernel::{Ctx, Json, Tx, jobs::Job, sql};
use serde::{Deserialize, Serialize};

use self::text::Summary;
use super::{
    forges::{CommitStatus, Host, Repo},
    pulls::{self, Pull, Reported, State},
    repositories::{self, ReportPlace},
};
use crate::Infra;

const MOST_FAILURES: i64 = 20;
/// A description that leaves less room than this gets the report as a comment.
const LEAST_ROOM: usize = 4_000;

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pull: PullId,
}

impl Job for Report {
    const KIND: &'static str = "pull_request.report";

    fn lane(&self) -> Option<String> {
        super::lane("reports", self.pull.as_str())
    }
}

/// An answer to a command.
#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub pull: PullId,
    pub text: String,
    pub failures: i64,
}

impl Job for Reply {
    const KIND: &'static str = "pull_request.reply";

    fn lane(&self) -> Option<String> {
        super::lane("reports", self.pull.as_str())
    }
}

pub(crate) async fn report(tx: &mut Tx, pull: &PullId) -> Result<()> {
    tx.signal(pull.to_string());
    tx.enqueue(&Report { pull: pull.clone() }).await
}

async fn found(ctx: &Ctx, infra: &Infra, id: &PullId) -> Result<Option<(Pull, Repo)>> {
    Ok(pulls::store::find(ctx.db(), id)
        .await?
        .and_then(|pull| infra.forges.find(&pull.address).map(|repo| (pull, repo))))
}

fn retry_at(ctx: &Ctx, repo: &Repo, failures: i64, most: i64) -> Option<Time> {
    let later = || ctx.now() + Period::seconds(1 << failures.min(10));
    repo.forge.paused_until().or_else(|| (failures <= most).then(later))
}

pub(super) async fn reply(ctx: Ctx, infra: Infra, job: Reply) -> Result<()> {
    let Some((pull, repo)) = found(&ctx, &infra, &job.pull).await? else { return Ok(()) };
    let has_failed = repo.host().add_comment(pull.facts.number, &job.text).await.is_err();
    let Some(at) = retry_at(&ctx, &repo, job.failures, MOST_FAILURES).filter(|_| has_failed) else { return Ok(()) };
    let mut tx = ctx.begin().await?;
    tx.enqueue_at(&Reply { failures: job.failures + 1, ..job }, at).await?;
    tx.commit_bookkeeping().await
}

pub(super) async fn post(ctx: Ctx, infra: Infra, job: Report) -> Result<()> {
    let ctx = Ctx::system(ctx.kernel(), None);
    let Some((pull, repo)) = found(&ctx, &infra, &job.pull).await?.filter(|(pull, _)| pull.is_current()) else {
        return Ok(());
    };
    let (summary, host, mut reported) =
        (Summary::of(&ctx, &infra.public_url, &pull).await?, repo.host(), pull.reported.0.clone());
    let statuses =
        set_statuses(&*host, &pull, worst_statuses(&ctx, &infra, &pull, &summary).await?, &mut reported).await;
    let place = repositories::get(ctx.db(), &pull.repository_id).await?.report;
    let error = write(&*host, &pull, place, &summary, &mut reported).await.and(statuses).err();
    (reported.failures, reported.error) = error.map_or((0, None), |error| (reported.failures + 1, Some(error.message)));
    let mut tx = ctx.begin().await?;
    let most = if pull.facts.state == State::Open { i64::MAX } else { MOST_FAILURES };
    if let Some(at) = retry_at(&ctx, &repo, reported.failures, most).filter(|_| reported.error.is_some()) {
        tx.enqueue_at(&job, at).await?;
    }
    sql("UPDATE pull_requests SET reported = $1 WHERE id = $2")
        .bind(Json(reported))
        .bind(&pull.id)
        .execute(&mut tx)
        .await?;
    tx.commit_bookkeeping().await
}

/// A status belongs to a commit, so a second pull request of that commit must not turn it green.
async fn worst_statuses(ctx: &Ctx, infra: &Infra, pull: &Pull, summary: &Summary) -> Result<Vec<CommitStatus>> {
    let mut statuses = summary.statuses();
    for twin in pulls::store::open_in(ctx.db(), &pull.repository_id).await? {
        if twin.id == pull.id || twin.facts.commit != pull.facts.commit {
            continue;
        }
        for other in Summary::of(ctx, &infra.public_url, &twin).await?.statuses() {
            if let Some(own) =
                statuses.iter_mut().find(|own| own.context == other.context && own.verdict < other.verdict)
            {
                *own = other;
            }
        }
    }
    Ok(statuses)
}

async fn set_statuses(
    host: &dyn Host,
    pull: &Pull,
    statuses: Vec<CommitStatus>,
    reported: &mut Reported,
) -> Result<()> {
    let commit = &pull.facts.commit;
    for status in statuses.into_iter().filter(|_| pull.facts.state == State::Open && is_commit_id(commit)) {
        let said =
            sha256_hex(format!("{commit} {:?} {} {}", status.verdict, status.description, status.url).as_bytes());
        if reported.statuses.get(&status.context) != Some(&said) {
            host.set_status(commit, &status).await?;
            reported.statuses.insert(status.context, said);
        }
    }
    Ok(())
}

async fn write(
    host: &dyn Host,
    pull: &Pull,
    place: ReportPlace,
    summary: &Summary,
    reported: &mut Reported,
) -> Result<()> {
    // Read at the last moment, since no forge can replace a description only if it is unchanged.
    let (number, description) = (pull.facts.number, host.pull(pull.facts.number).await?.description);
    let own = text::with_section(&description, None);
    let room = host.longest_text().saturating_sub(own.len() + text::FRAME);
    let is_safe = !host.runs_commands_in(&own);
    let is_there = place == ReportPlace::Description && room >= LEAST_ROOM && is_safe;
    // A pull request that never touched a workspace is left alone.
    let is_wanted = !summary.is_empty() || own != description;
    let wanted =
        if is_there && is_wanted { text::with_section(&description, Some(&summary.markdown(room))) } else { own };
    if is_safe && wanted.replace('\r', "").trim() != description.replace('\r', "").trim() {
        host.set_description(number, &wanted).await?;
    }
    if is_there && reported.comment.is_none() || summary.is_empty() && reported.comment.is_none() {
        return Ok(());
    }
    let marker = format!("<!-- lockhouse:{} -->", pull.id);
    let body = if is_there {
        "The report is in the description.".to_owned()
    } else {
        summary.markdown(host.longest_text() - text::FRAME)
    };
    let digest = sha256_hex(body.as_bytes());
    if reported.comment_digest == digest {
        return Ok(());
    }
    reported.comment = Some(keep_comment(host, number, reported.comment, &marker, &body).await?);
    reported.comment_digest = digest;
    Ok(())
}

/// Rewrites the comment that starts with `marker`, or adds it. Returns its id.
pub(super) async fn keep_comment(
    host: &dyn Host,
    number: i64,
    known: Option<i64>,
    marker: &str,
    body: &str,
) -> Result<i64> {
    // One whose answer was lost is found by its marker.
    let known = match known {
        None => host.comments(number).await?.iter().filter(|it| it.text.starts_with(marker)).map(|it| it.id).min(),
        known => known,
    };
    let comment = format!("{marker}\n{body}");
    if let Some(id) = known {
        match host.edit_comment(number, id, &comment).await {
            Err(error) if error.kind == ErrorKind::NotFound => {}
            edited => return edited.map(|()| id),
        }
    }
    host.add_comment(number, &comment).await
}
