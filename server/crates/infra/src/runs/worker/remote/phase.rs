//! What the holder of a key may do: get that run's job, and say how it goes.

use lockhouse_domain::{Error, Result, Secret};
use lockhouse_execution::{
    Applied, CodeFiles, Failure, Reporter, Stopped, check_version,
    remote::{Files, Inputs, Machine, Outcome, Renew, Renewed, Report, Reports, Work},
};
use lockhouse_kernel::{Ctx, Json, Kernel, sql};
use tokio_util::sync::CancellationToken;

use super::{Assignment, backend_token, secrets};
use crate::{
    Infra, pools,
    runs::{
        Run, Status, code, decisions, interrupted, logs, store,
        worker::{
            claim::{self, Claim},
            ending, perform, prepare, report,
        },
    },
    state, variables, workspaces,
};

pub struct Phase {
    infra: Infra,
    key: Secret,
    /// With the claim number of this phase, so that every write checks it.
    run: Run,
    pool: String,
    is_held: bool,
}

impl Phase {
    pub async fn open(infra: &Infra, key: Secret) -> Result<Self> {
        let assignment = Assignment::with_key(infra.kernel.db().into(), &key).await?;
        let mut run = store::get(infra.kernel.db(), &assignment.run_id).await?;
        let is_held = run.holder.is_some() && Some(run.claim) == assignment.claim;
        run.claim = assignment.claim.unwrap_or_default();
        Ok(Self { infra: infra.clone(), key, run, pool: assignment.pool, is_held })
    }

    fn kernel(&self) -> &Kernel {
        &self.infra.kernel
    }

    fn check_held(&self) -> Result<()> {
        if self.is_held { Ok(()) } else { Err(Error::conflict(format!("{} was taken from this worker", self.run.id))) }
    }

    /// It holds the secrets of this run, and no others. This ends no run: a repeat of the call may have started its engine.
    pub async fn work(&self, machine: &Machine) -> Result<Work> {
        self.check_held()?;
        machine.engines.iter().try_for_each(|engine| check_version(&engine.version).map(drop))?;
        let (claim, stale) = self.claim().await?;
        let (infra, cancel) = (&self.infra, CancellationToken::new());
        let work = match (stale, self.run.status) {
            (Some(stale), _) => Err(Failure::new("stale_plan", stale.message, stale.hint.unwrap_or_default()).into()),
            _ if self.run.stop.is_some() || claim.workspace.pool != self.pool => Err(Stopped::Canceled),
            (None, Status::Planning) => {
                prepare::plan(infra, &claim, Some(machine), &cancel).await.map(|job| Work::Plan(job.into()))
            }
            (None, _) => prepare::apply(infra, &claim, Some(machine), &cancel).await.map(|job| Work::Apply(job.into())),
        };
        Ok(work.unwrap_or_else(Work::Stopped))
    }

    /// The variables may have changed since the run began. That makes a plan stale, and stops an apply here.
    async fn claim(&self) -> Result<(Claim, Option<Error>)> {
        let (mut tx, run) = (Ctx::system(self.kernel(), None).begin().await?, self.run.clone());
        let workspace = workspaces::store::by_id(&mut tx, &run.workspace_id).await?;
        let mut variables = variables::for_run(&mut tx, &workspace).await??;
        code::add_variables(self.kernel().vault(), &run, &mut variables)?;
        let stale = match run.status {
            Status::Applying => decisions::staleness((&mut tx).into(), &run).await?,
            _ => None,
        };
        tx.commit_bookkeeping().await?;
        Ok((Claim { run, workspace, variables, token: backend_token(&self.key) }, stale))
    }

    /// Renews the lease at once, and answers when there is news or the next renewal is due.
    pub async fn renew(&self, renew: Renew, stop: &CancellationToken) -> Result<Renewed> {
        let (kernel, run) = (self.kernel(), &self.run);
        let mut news = kernel.signals().subscribe(store::worker_topic(&run.id));
        // A worker that does not obey a cancel loses the run with its lease.
        let is_overdue =
            run.stop.as_ref().is_some_and(|stop| stop.at + kernel.config().execution.cancel_grace < kernel.now());
        let goes_on = !is_overdue && claim::renew(kernel, run).await?;
        let secrets = secrets::exchange(kernel, &self.key, renew.secrets_known).await?;
        if secrets.is_empty() && (goes_on || renew.is_stopping) {
            stop.run_until_cancelled(tokio::time::timeout(pools::heartbeat(kernel), news.changed())).await;
        }
        Ok(Renewed { goes_on, secrets })
    }

    /// An apply that was taken for lost may still report: that is how people learn what it did.
    pub async fn report(&self, Reports { first, reports }: Reports) -> Result<()> {
        let mut tx = Ctx::system(self.kernel(), None).begin().await?;
        let assignment = Assignment::with_key((&mut tx).into(), &self.key).await?;
        let mut run = store::get(&mut tx, &self.run.id).await?;
        if run.claim != self.run.claim || run.holder.is_none() && run.status != Status::Interrupted {
            return Ok(());
        }
        let count = assignment.reports.max(first.saturating_add(reports.len() as i64));
        for report in reports.into_iter().skip(assignment.reports.saturating_sub(first).max(0) as usize) {
            match report {
                Report::Log(text) => logs::append(&mut tx, &mut run, &text).await?,
                Report::Resource(event) => {
                    interrupted::note_resource(self.kernel(), (&mut tx).into(), &run.id, &event).await?
                }
                Report::CheckedOut(commit) if run.status == Status::Planning => {
                    run.commit = Some(Json(commit));
                    store::save(&mut tx, &mut run).await?;
                }
                Report::CheckedOut(_) => {}
            }
        }
        let update = sql("UPDATE assignments SET reports = $1 WHERE run_id = $2");
        update.bind(count).bind(&run.id).execute(&mut tx).await?;
        tx.commit_bookkeeping().await
    }

    pub async fn inputs(&self, Files { directory, files }: Files) -> Result<Inputs> {
        self.check_planning()?;
        let files = CodeFiles::sent(directory, files);
        let found = report::Report::new(&self.infra, &self.run).inputs(files.clone()).await;
        Ok(files.lacking().map_or(Inputs::Found(found), |(path, limit)| Inputs::Needs { path, limit }))
    }

    /// Ask this before reading a body.
    pub fn check_may_take_over(&self) -> Result<()> {
        self.check_planning()?;
        if self.run.options.take_over { Ok(()) } else { Err(Error::forbidden("this run takes over no state")) }
    }

    pub async fn take_over(&self, state: Vec<u8>) -> Result<Result<(), Failure>> {
        self.check_may_take_over()?;
        Ok(report::Report::new(&self.infra, &self.run).found_state(state).await)
    }

    fn check_planning(&self) -> Result<()> {
        self.check_held()?;
        if self.run.status == Status::Planning { Ok(()) } else { Err(Error::conflict("only a plan asks for this")) }
    }

    /// State that the engine could not save. However late it comes, it is kept as a recovery copy.
    pub async fn deliver(&self, state: state::Incoming) -> Result<()> {
        if self.run.apply_started_at.is_none() || !self.is_held && self.run.status != Status::Interrupted {
            return Err(Error::conflict(format!("{} is no apply that was cut off", self.run.id)));
        }
        state::backend::keep_as_recovery(self.kernel(), &self.run, state).await
    }

    pub async fn end(&self, outcome: Outcome) -> Result<()> {
        if self.is_held {
            self.record(outcome).await?;
        }
        // The engine has ended, so its token opens nothing any more.
        let update = sql("UPDATE runs SET token_digest = NULL WHERE id = $1 AND claim = $2");
        update.bind(&self.run.id).bind(self.run.claim).execute(self.kernel().db()).await.map(drop)
    }

    async fn record(&self, outcome: Outcome) -> Result<()> {
        let (kernel, run) = (self.kernel(), &self.run);
        match (outcome, run.status) {
            (Outcome::Planned(planned), Status::Planning) => {
                let workspace = workspaces::store::by_id(kernel.db(), &run.workspace_id).await?;
                ending::record_plan(kernel, run, &perform::with_verdicts(&self.infra, run, &workspace, *planned).await)
                    .await
            }
            (Outcome::Applied { result, killed, left_state }, Status::Applying) => {
                ending::record_apply(kernel, run, &Applied { result, killed, errored_state: left_state.then(Vec::new) })
                    .await
            }
            (Outcome::Stopped(stopped), _) => ending::record_stop(kernel, run, &stopped).await,
            (Outcome::Unknown, _) => ending::record_lost(kernel, run, "its worker lost track of it").await,
            _ => Err(Error::invalid("outcome", "this is the outcome of another phase")),
        }
    }
}
