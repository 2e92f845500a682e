//! A worker: it asks a server for the runs of one pool, and performs them or starts a Kubernetes Job for each. It
//! listens on no port and knows no database. `lockhouse_execution::remote` describes the calls.

mod home;
mod jobs;
mod line;
mod phase;
mod polling;
mod relay;

use std::{path::PathBuf, sync::Arc, time::Duration};

use lockhouse_api::Result;
use lockhouse_domain::{Secret, random_word};
use lockhouse_execution::{
    MachineSettings,
    remote::{self, Poll, TICKET_PREFIX, WorkerKind},
};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::{home::Home, jobs::Launcher, line::Line, phase::Performer};

pub struct Settings {
    pub url: String,
    /// That of a pool. In a Kubernetes Job it is a ticket, and the worker ends after that one run.
    pub token: Secret,
    pub pool: Option<String>,
    pub name: Option<String>,
    pub slots: u16,
    pub data_dir: PathBuf,
    /// What differs from the server's.
    pub machine: Option<MachineSettings>,
    /// What no run may read, besides the data folder.
    pub private_files: Vec<PathBuf>,
    pub kubernetes_job: Option<PathBuf>,
}

#[derive(Clone, Default)]
pub struct Stop {
    /// Take no more runs, and end after the last.
    pub drain: CancellationToken,
    /// Interrupt the engines, which save their state.
    pub interrupt: CancellationToken,
}

pub async fn run(settings: Settings, stop: Stop) -> Result<()> {
    let line = Line::new(&settings.url, &settings.token)?;
    if line.is_exposed() {
        tracing::warn!("the token, secrets and state go to and from {} unencrypted", line.url());
    }
    let launcher = match &settings.kubernetes_job {
        Some(template) => Some(Launcher::connect(template, line.clone()).await?),
        None => None,
    };
    let Some(server) = stop.drain.run_until_cancelled(line.settings()).await else { return Ok(()) };
    let remote::Settings { lease, machine } = server?;
    let (lease, machine) = (lease.to_duration(), settings.machine.into_iter().fold(machine, MachineSettings::with));
    let mut poll = Poll {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        pool: settings.pool,
        id: random_word(8),
        name: settings.name.unwrap_or_else(host_name),
        kind: WorkerKind::Kubernetes,
        slots: settings.slots,
        wants_a_run: false,
        is_draining: false,
        starting: Vec::new(),
        waits: false,
    };
    if let Some(launcher) = launcher.map(Arc::new) {
        let launch = |offer| launcher.clone().launch(offer, stop.drain.clone());
        return polling::serve(&line, poll, lease, &stop.drain, launch).await;
    }

    let last_chance = machine.cancel_grace.to_duration() + lease;
    let home = Home::claim(&settings.data_dir)?;
    (poll.id, poll.kind) = (home.id.clone(), WorkerKind::Remote);
    let performer =
        Arc::new(Performer::new(line.clone(), home, machine, settings.private_files, lease, stop.interrupt.clone())?);
    let work = async {
        let mut settling = JoinSet::new();
        for phase in performer.leftovers().await {
            let performer = performer.clone();
            settling.spawn(async move { performer.settle_after_restart(phase).await });
        }
        if settings.token.expose().starts_with(TICKET_PREFIX) {
            performer.clone().perform(settings.token).await;
            // A pod's files go with it, so it stays for as long as it has a state that the server refuses.
            while let Some(phase) = performer.leftovers().await.pop() {
                tokio::time::sleep(Duration::from_secs(60)).await;
                performer.settle_after_restart(phase).await;
            }
            return Ok(());
        }
        let served =
            polling::serve(&line, poll, lease, &stop.drain, |offer| performer.clone().perform(offer.ticket)).await;
        // What an earlier start left is safe on disk, and does not keep this one from ending.
        let _ = tokio::time::timeout(Duration::from_secs(2), settling.join_all()).await;
        served
    };
    let out_of_time = async {
        stop.interrupt.cancelled().await;
        tokio::time::sleep(last_chance).await;
        tracing::warn!("the server has not taken all that the runs left; the next start delivers it");
    };
    tokio::select! {
        outcome = work => outcome,
        () = out_of_time => Ok(()),
    }
}

fn host_name() -> String {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("worker").to_owned()
}
