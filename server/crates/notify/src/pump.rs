//! Turns notices into deliveries, and works through those that are due on one channel.

use std::time::{Duration, Instant};

use lockhouse_domain::{Period, Result, Time};
use lockhouse_kernel::{
    Audit, Ctx, Tx,
    jobs::{Job, retry_delay},
    notices::{Audience, Notice, Occasion},
};
use serde::{Deserialize, Serialize};

use crate::{
    Message, Notifier, Undelivered,
    deliveries::{self, Delivery, Status},
};

/// After this the job goes to the back of the queue, well inside the time that a job may take.
const TURN: Duration = Duration::from_secs(10);
const GIVE_UP_AFTER: Period = Period::days(7);
const LONGEST_DELAY: Period = Period::minutes(5);
const FAILURES_BEFORE_A_REPORT: i64 = 3;
const BETWEEN_REPORTS: Period = Period::hours(1);

#[derive(Serialize, Deserialize)]
pub(crate) struct Pump {
    channel: String,
}

impl Job for Pump {
    const KIND: &'static str = "notify.pump";

    fn lane(&self) -> Option<String> {
        Some(format!("channel:{}", self.channel))
    }
}

pub(crate) async fn fan_out(ctx: Ctx, notice: Notice) -> Result<()> {
    let mut addressed = Vec::new();
    for channel in ctx.kernel().config().channels.iter().filter(|channel| channel.wants(&notice)) {
        addressed.push((channel.name.clone(), Message::all_for(&ctx, channel, &notice).await?));
    }
    let mut tx = ctx.begin().await?;
    for (channel, messages) in addressed {
        for message in &messages {
            deliveries::insert(&mut tx, &channel, message).await?;
        }
        tx.enqueue(&Pump { channel }).await?;
    }
    tx.commit_bookkeeping().await
}

pub(crate) async fn run(ctx: Ctx, notifier: Notifier, job: Pump) -> Result<()> {
    let (ctx, name, started) = (Ctx::system(ctx.kernel(), None), job.channel.as_str(), Instant::now());
    let channel = ctx.kernel().config().channels.iter().find(|channel| channel.name == name);
    // Whatever set the pause also queued a job for its end.
    while deliveries::state(ctx.db(), name).await?.paused_until <= Some(ctx.now())
        && let Some(delivery) = deliveries::next_due(ctx.db(), name, ctx.now()).await?
    {
        let outcome = match channel {
            Some(channel) => notifier.send(channel, &delivery.message).await,
            None => Err(Undelivered::new("it is no longer in the server's configuration")),
        };
        let (mut tx, is_over) = (ctx.begin().await?, started.elapsed() > TURN);
        record(&mut tx, &job, delivery, outcome, channel.is_some()).await?;
        if is_over {
            tx.enqueue(&job).await?;
            return tx.commit_bookkeeping().await;
        }
        tx.commit_bookkeeping().await?;
    }
    deliveries::delete_old(ctx.db(), name, ctx.now()).await
}

async fn record(
    tx: &mut Tx,
    job: &Pump,
    mut delivery: Delivery,
    outcome: Result<(), Undelivered>,
    exists: bool,
) -> Result<()> {
    delivery.attempts += 1;
    let Err(Undelivered { cause, retry_after, is_final }) = outcome else {
        return deliveries::save(tx, &Delivery { status: Status::Delivered, error: None, ..delivery }).await;
    };
    let (now, name) = (tx.now(), &job.channel);
    if delivery.attempts == 1 {
        tracing::warn!(channel = name, event = %delivery.message.notice.occasion, cause, "a notice was not delivered");
    }
    let mut state = deliveries::state(&mut *tx, name).await?;
    state.paused_until = retry_after.map(|pause| now + pause);
    if delivery.attempts >= FAILURES_BEFORE_A_REPORT && state.reported_at <= Some(now - BETWEEN_REPORTS) {
        state.reported_at = Some(now);
        tx.audit(Audit::new("channel.failing", name).with("cause", &cause));
        let notice = Notice::new(
            Occasion::ChannelFailing,
            name,
            format!("Notices are not reaching {name}"),
            "/admin/channels".to_owned(),
        );
        tx.notify(notice.quote(&cause).to(Audience::Admins)).await?;
    }
    deliveries::save_state(tx, name, &state).await?;

    delivery.due_at = now + retry_after.unwrap_or(delay(&delivery, now));
    if !exists && delivery.is_alert {
        // The channel may have been replaced under another name. One that has had this alert does not get it again.
        tx.notify(delivery.message.notice.clone()).await?;
    }
    if !exists || is_final || !delivery.is_alert && delivery.message.at + GIVE_UP_AFTER < now {
        delivery.status = Status::GivenUp;
        let notice = &delivery.message.notice;
        tx.audit(Audit::new("channel.gave_up", name).with("event", notice.occasion).with("about", &notice.subject));
    }
    tx.enqueue_at(job, delivery.due_at).await?;
    deliveries::save(tx, &Delivery { error: Some(cause), ..delivery }).await
}

/// Old alerts slow down, or enough of them would keep every other notice from its turn.
fn delay(delivery: &Delivery, now: Time) -> Period {
    match delivery.is_alert && now < delivery.message.at + Period::hours(1) {
        true => retry_delay(delivery.attempts),
        false => Period::seconds(1 << (delivery.attempts - 1).min(10)).min(LONGEST_DELAY),
    }
}
