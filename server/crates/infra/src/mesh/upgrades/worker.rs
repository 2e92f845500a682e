//! Plans and applies one mesh's upgrades, one at a time across all servers. An apply is never tried again.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use lockhouse_domain::{Error, Period, Result, Time};
use lockhouse_execution::ModuleFile;
use lockhouse_kernel::{
    Ctx, Json, Tx, catalogue,
    config::{Mesh, MeshInstall},
    sql,
};
use lockhouse_mesh_rules::diff::{self, ObjectChange};
use tokio_util::sync::CancellationToken;

use super::{Plan, Status, Upgrade, checking, store};
use crate::{
    Infra,
    mesh::install::{self, Earlier, Installation, Tools},
    runs::{new_code, worker::persistently},
    vcs::{open_for_mesh, unreadable},
};

const HEARTBEAT: Duration = Duration::from_millis(500);
const LARGEST_LOG: usize = 96 << 10;

struct Worker<'a> {
    ctx: Ctx,
    infra: &'a Infra,
    mesh: &'a Mesh,
    install: &'a MeshInstall,
}

enum Claim {
    Got(Box<Upgrade>),
    /// Until another server's lease runs out, or until a signal.
    Wait(Option<Time>),
}

enum Done {
    Planned(Box<Plan>, Vec<ObjectChange>),
    Applied,
}

pub(in crate::mesh) async fn work(infra: &Infra, mesh: &Mesh, install: &MeshInstall, stop: &CancellationToken) {
    let (kernel, worker) = (&infra.kernel, Worker { ctx: Ctx::system(&infra.kernel, None), infra, mesh, install });
    let mut signal = kernel.signals().subscribe(store::QUEUE_TOPIC);
    while !stop.is_cancelled() {
        let next = match worker.claim().await {
            Ok(Claim::Got(upgrade)) => worker.perform(&upgrade, stop).await.map(|()| Some(kernel.now())),
            Ok(Claim::Wait(until)) => Ok(until),
            Err(error) => Err(error),
        };
        let wake_at = next.unwrap_or_else(|error| {
            tracing::error!(mesh = mesh.name, %error, "cannot work on a mesh's upgrades");
            Some(kernel.now() + Period::seconds(1))
        });
        tokio::select! {
            () = stop.cancelled() => {}
            () = signal.changed() => {}
            () = kernel.clock().sleep_until(wake_at) => {}
        }
    }
}

async fn abandon(tx: &mut Tx, upgrade: &mut Upgrade) -> Result<()> {
    match upgrade.status {
        Status::Planning => store::advance(tx, upgrade, Status::Queued, None).await,
        _ => {
            store::advance(tx, upgrade, Status::Interrupted, Some("its server stopped, so it may be partly applied"))
                .await
        }
    }
}

impl Worker<'_> {
    fn holds(&self, upgrade: &Upgrade) -> bool {
        upgrade.holder.as_deref() == Some(self.ctx.kernel().instance())
    }

    async fn claim(&self) -> Result<Claim> {
        let (mut tx, name) = (self.ctx.begin().await?, &self.mesh.name);
        for mut held in store::with_status(&mut tx, name, &[Status::Planning, Status::Applying]).await? {
            // This worker has nothing in hand, so what is held in its name is left from an earlier life.
            if !self.holds(&held) && held.leased_until > Some(tx.now()) {
                return Ok(Claim::Wait(held.leased_until));
            }
            abandon(&mut tx, &mut held).await?;
        }
        let mut next =
            store::with_status(&mut tx, name, &[Status::Confirmed, Status::Queued]).await?.into_iter().next();
        match &mut next {
            Some(upgrade) if upgrade.status == Status::Queued => {
                store::advance(&mut tx, upgrade, Status::Planning, None).await?
            }
            Some(upgrade) => {
                for mut earlier in store::with_status(&mut tx, name, &[Status::Checking]).await? {
                    let why = format!("{} was applied before the probes could be compared", upgrade.id);
                    store::advance(&mut tx, &mut earlier, Status::Unverified, Some(&why)).await?;
                }
                upgrade.apply_started_at = Some(tx.now());
                store::advance(&mut tx, upgrade, Status::Applying, None).await?;
            }
            None => {}
        }
        tx.commit_bookkeeping().await?;
        Ok(next.map_or(Claim::Wait(None), |upgrade| Claim::Got(upgrade.into())))
    }

    async fn perform(&self, upgrade: &Upgrade, stop: &CancellationToken) -> Result<()> {
        let (log, cancel) = (Mutex::new(store::log(self.ctx.kernel(), &upgrade.id).await?), stop.child_token());
        let so_far = || log.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let write = |line: &str| {
            let mut log = log.lock().unwrap_or_else(PoisonError::into_inner);
            if log.len() < LARGEST_LOG {
                log.extend([line, "\n"]);
                let is_full = log.len() >= LARGEST_LOG;
                log.extend(is_full.then_some("[The log has reached its limit.]\n"));
            }
        };
        let (tools, ended) = (Tools { infra: self.infra, cancel: &cancel, log: &write }, CancellationToken::new());
        let task = async {
            let _when_ended = ended.clone().drop_guard();
            if upgrade.status == Status::Planning {
                self.plan(upgrade, tools).await
            } else {
                self.apply(upgrade, tools).await
            }
        };
        let heartbeat = async {
            let mut saved = 0;
            while ended.run_until_cancelled(tokio::time::sleep(HEARTBEAT)).await.is_some() {
                if self.renew(upgrade, &so_far(), &mut saved).await == Ok(false) {
                    cancel.cancel();
                }
            }
        };
        let ((outcome, ()), log) = (tokio::join!(task, heartbeat), so_far());
        persistently("record the end of an upgrade", || self.finish(upgrade, &outcome, &log, cancel.is_cancelled()))
            .await
    }

    /// Says whether it is still this worker's.
    async fn renew(&self, upgrade: &Upgrade, log: &str, saved: &mut usize) -> Result<bool> {
        let (kernel, mut tx) = (self.ctx.kernel(), self.ctx.begin().await?);
        let renew = sql("UPDATE mesh_upgrades SET leased_until = $1 WHERE id = $2 AND holder = $3");
        let renew =
            renew.bind(kernel.now() + kernel.config().execution.lease).bind(&upgrade.id).bind(kernel.instance());
        let is_held = renew.execute(&mut tx).await? == 1;
        if is_held && log.len() > std::mem::replace(saved, log.len()) {
            store::save_log(&mut tx, &upgrade.id, log).await?;
        }
        tx.commit_bookkeeping().await.map(|()| is_held)
    }

    async fn finish(&self, claimed: &Upgrade, outcome: &Result<Done>, log: &str, was_stopped: bool) -> Result<()> {
        let mut tx = self.ctx.begin().await?;
        let mut upgrade = store::get(&mut tx, &claimed.id).await?;
        if !self.holds(&upgrade) {
            return Ok(());
        }
        store::save_log(&mut tx, &upgrade.id, log).await?;
        upgrade.apply_ended_at = upgrade.apply_started_at.map(|_| tx.now());
        match outcome {
            Ok(Done::Planned(plan, changes)) => {
                // A new version is applied even if it renders the same, so that the version on record is the one in Git.
                let is_same = changes.is_empty()
                    && !plan.may_change_more
                    && plan.from.as_ref().is_some_and(|it| it.version == plan.version);
                store::save_changes(&mut tx, &upgrade.id, changes).await?;
                upgrade.plan = Some(Json((**plan).clone()));
                store::advance(
                    &mut tx,
                    &mut upgrade,
                    if is_same { Status::NoChanges } else { Status::NeedsConfirmation },
                    None,
                )
                .await?;
            }
            Ok(Done::Applied) => checking::begin(&mut tx, self.mesh, &mut upgrade).await?,
            Err(_) if was_stopped => abandon(&mut tx, &mut upgrade).await?,
            Err(error) => store::advance(&mut tx, &mut upgrade, Status::Failed, Some(&error.message)).await?,
        }
        tx.commit_bookkeeping().await
    }

    async fn files(&self, commit: &str) -> Result<Vec<ModuleFile>> {
        let mirror = open_for_mesh(self.infra, &self.install.repo).await?;
        let reference = self.install.branch.as_ref().map_or("HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
        mirror.fetch(&reference, commit).await.map_err(unreadable)?;
        install::files_at(&mirror, self.install, commit).await
    }

    async fn open<'a>(&self, commit: &str, tools: Tools<'a>) -> Result<Installation<'a>> {
        (tools.log)(&format!("Commit {commit}"));
        let files = tools
            .cancel
            .run_until_cancelled(self.files(commit))
            .await
            .ok_or_else(|| Error::unavailable("it was stopped"))?;
        Installation::open(tools, files?).await?.ok_or_else(install::missing_file)
    }

    async fn plan(&self, upgrade: &Upgrade, tools: Tools<'_>) -> Result<Done> {
        let (db, name) = (self.ctx.db(), &self.mesh.name);
        let (last, later) = (store::last_started(db, name).await?, self.open(&upgrade.git_commit, tools).await?);
        let (earlier, is_unrendered) = match last.as_ref().and_then(|it| Some((&it.git_commit, it.plan.as_deref()?))) {
            None => (None, false),
            Some((commit, plan)) => match async { Earlier::of(&self.open(commit, tools).await?).await }.await {
                Ok(earlier) => (Some(earlier), false),
                // A withdrawn chart or a removed istioctl must not block the way forward.
                Err(error) if !tools.cancel.is_cancelled() => {
                    (tools.log)(&format!("The last apply cannot be rendered, so everything shows as added: {error}"));
                    (Some(Earlier::unrendered(plan.version.clone(), plan.releases.clone())), true)
                }
                Err(error) => return Err(error),
            },
        };
        let changes = install::difference(earlier.as_ref(), &later).await?;
        let unfinished = last.as_ref().filter(|it| !it.status.is_installed()).and_then(|it| it.plan.as_deref());
        let mut releases = unfinished.map(|plan| plan.releases.clone()).unwrap_or_default();
        for release in earlier.into_iter().flat_map(|it| it.releases).chain(later.releases()) {
            if !releases.contains(&release) {
                releases.push(release);
            }
        }
        let counts = diff::counts(&changes);
        let wants_code = catalogue::spec(db, &upgrade.service).await.ok().is_none_or(|spec| spec.runs.destroy_code);
        let plan = Plan {
            version: later.version().to_owned(),
            from: last.as_ref().and_then(Upgrade::revision),
            may_change_more: unfinished.is_some() || is_unrendered,
            counts,
            destroy_code: (wants_code && (counts[0] > 0 || is_unrendered)).then(new_code),
            digest: later.digest.clone(),
            releases,
        };
        Ok(Done::Planned(plan.into(), changes))
    }

    async fn apply(&self, upgrade: &Upgrade, tools: Tools<'_>) -> Result<Done> {
        let installation = self.open(&upgrade.git_commit, tools).await?;
        let plan = upgrade.plan.as_ref().filter(|plan| plan.digest == installation.digest).ok_or_else(|| {
            Error::conflict("a chart has changed in its repository since the plan, so nothing was applied; plan again")
        })?;
        installation.apply(self.install, &plan.releases).await.map(|()| Done::Applied)
    }
}
