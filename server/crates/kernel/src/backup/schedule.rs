//! Backups at an interval. The audit trail says when the last one began, so several servers make each one once.

use std::{io, path::Path};

use lockhouse_domain::{Error, Period, Result, Time};

use super::{SUBJECT, entry, file::Reader, make, making::DRAFT, newest, open};
use crate::{
    Ctx, Kernel,
    audit::AuditEvent,
    config::Backups,
    notices::{Audience, Notice, Occasion},
};

const PREFIX: &str = "lockhouse-";
const SUFFIX: &str = ".backup";
/// One that failed or was cut off is tried again this soon.
const SECOND_TRY: Period = Period::hours(1);

#[derive(Debug, Default)]
pub struct Standing {
    /// When the newest was made, by a command or by the schedule, and its path.
    pub newest: Option<(Time, String)>,
    /// Why a later one failed.
    pub error: Option<String>,
    pub is_scheduled: bool,
}

pub async fn standing(ctx: &Ctx) -> Result<Standing> {
    ctx.authorize_admin("see the backups")?;
    let (made, failed) = (newest(ctx.db(), "backup.made").await?, newest(ctx.db(), "backup.failed").await?);
    let failed = failed.filter(|it| made.as_ref().is_none_or(|made| made.seq < it.seq));
    let detail = |event: &AuditEvent, key: &str| event.details_json()[key].as_str().map(str::to_owned);
    Ok(Standing {
        newest: made.and_then(|it| Some((it.at, detail(&it, "file")?))),
        error: failed.and_then(|it| detail(&it, "cause")),
        is_scheduled: ctx.kernel().config().backups.is_some(),
    })
}

pub(crate) async fn repeat(kernel: &Kernel) {
    let Some(settings) = &kernel.config().backups else { return };
    loop {
        let next = make_if_due(&Ctx::system(kernel, None), settings).await.unwrap_or_else(|error| {
            tracing::error!(%error, "cannot keep to the schedule of backups");
            kernel.now() + Period::minutes(1)
        });
        kernel.clock().sleep_until(Some(next)).await;
    }
}

/// Returns when to look again.
async fn make_if_due(ctx: &Ctx, settings: &Backups) -> Result<Time> {
    let mut tx = ctx.begin().await?;
    if let Some(started) = newest(&mut tx, "backup.started").await? {
        let has_worked = newest(&mut tx, "backup.made").await?.is_some_and(|made| made.seq > started.seq);
        let due = started.at + if has_worked { settings.interval } else { settings.interval.min(SECOND_TRY) };
        if due > tx.now() {
            return Ok(due);
        }
    }
    let path = settings.dir.join(format!("{PREFIX}{}{SUFFIX}", tx.now().to_string().replace(':', "-")));
    tx.commit(entry("backup.started", &path)).await?;

    let made = async {
        make(ctx, &path).await?;
        prune(ctx.kernel(), &settings.dir, settings.keep.get().into(), &path)
            .await
            .map_err(|cause| Error::unavailable(format!("the backup is made, but old ones cannot be deleted: {cause}")))
    };
    if let Err(error) = made.await {
        tracing::error!(%error, "a scheduled backup failed");
        let (mut tx, title) = (ctx.begin().await?, "A scheduled backup failed".to_owned());
        let notice = Notice::new(Occasion::BackupFailed, SUBJECT, title, "/admin".to_owned());
        tx.notify(notice.quote(&error.message).to(Audience::Admins)).await?;
        tx.commit(entry("backup.failed", &path).with("cause", &error.message)).await?;
    }
    Ok(ctx.now())
}

/// Deletes only what the schedule has named, and drafts that a killed process left a day ago. A server that has lost its
/// disk starts with a new key, and must leave alone the backups that could save it.
async fn prune(kernel: &Kernel, folder: &Path, keep: usize, just_made: &Path) -> io::Result<()> {
    let is_ours = |name: &str| {
        let stamp = name.strip_prefix(PREFIX).and_then(|rest| rest.strip_suffix(SUFFIX)?.split_once('T'));
        stamp.is_some_and(|(day, time)| format!("{day}T{}", time.replace('-', ":")).parse::<Time>().is_ok())
    };
    let mut earlier = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if name.starts_with(DRAFT) && age() > Some(Period::days(1).to_duration()) {
            std::fs::remove_file(entry.path())?;
        } else if is_ours(&name) && entry.path() != just_made && opens(kernel, &entry.path()).await {
            earlier.push(entry.path());
        }
    }
    earlier.sort();
    earlier.iter().rev().skip(keep - 1).try_for_each(std::fs::remove_file)
}

async fn opens(kernel: &Kernel, path: &Path) -> bool {
    let opened = async {
        let master = kernel.current_master_key(&mut kernel.db().snapshot().await?).await?;
        Reader::open(open(path).await?, || Ok(master)).await
    };
    opened.await.is_ok()
}
