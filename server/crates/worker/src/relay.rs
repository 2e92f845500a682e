//! Carries one phase's reports to the server, and its lease. An outage holds up neither the engine nor its output.

use std::{
    collections::{BTreeMap, VecDeque},
    convert::Infallible,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use lockhouse_api::Problem;
use lockhouse_domain::{Error, Secret};
use lockhouse_execution::{
    CodeFiles, Commit, Failure, Input, Reporter, ResourceEvent, class,
    remote::{Files, Inputs, Renew, Renewed, Report, Reports},
};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::line::{Line, PAUSE, is_refusal};

const LARGEST_BATCH: usize = 1 << 20;

pub struct Relay {
    pub line: Line,
    pub cancel: CancellationToken,
    unsent: Mutex<VecDeque<Report>>,
    news: Notify,
    /// How many reports have been sent. Holding it keeps them in order.
    sent: tokio::sync::Mutex<i64>,
    secrets: Mutex<Vec<Secret>>,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `action` completes "The worker could not".
pub fn failure(action: &str, cause: impl std::fmt::Display) -> Failure {
    let next_step =
        "Start a new run. If it fails again, ask an admin to look in the logs of the worker and the server.";
    Failure::new(class::INTERNAL, format!("The worker could not {action}: {cause}"), next_step)
}

impl Relay {
    pub fn new(line: Line, cancel: CancellationToken) -> Self {
        Self {
            line,
            cancel,
            unsent: Mutex::default(),
            news: Notify::new(),
            sent: Default::default(),
            secrets: Mutex::default(),
        }
    }

    pub async fn keep_up(&self, lease: Duration) -> Infallible {
        let forward = async {
            loop {
                self.news.notified().await;
                self.flush().await;
            }
        };
        tokio::select! {
            never = forward => never,
            never = self.keep_lease(lease) => never,
        }
    }

    /// Silence stops nothing: an apply that is interrupted does more harm than one that ends unheard.
    async fn keep_lease(&self, lease: Duration) -> Infallible {
        let (mut secrets_known, mut is_stopping) = (0, false);
        loop {
            match self.line.once("renew", &Renew { secrets_known, is_stopping }, lease * 2 / 3).await {
                Ok(Renewed { goes_on, secrets }) => {
                    secrets_known += secrets.len();
                    locked(&self.secrets).extend(secrets);
                    if !goes_on {
                        is_stopping = true;
                        self.cancel.cancel();
                    }
                }
                Err(problem) if is_refusal(&problem) => {
                    self.cancel.cancel();
                    return std::future::pending().await;
                }
                Err(_) => tokio::time::sleep(PAUSE.min(lease / 10)).await,
            }
        }
    }

    pub async fn flush(&self) {
        let mut sent = self.sent.lock().await;
        while let reports = self.next_batch()
            && !reports.is_empty()
        {
            let batch = Reports { first: *sent, reports };
            if let Err(problem) = self.line.patiently::<()>("reports", &batch).await {
                tracing::warn!(%problem, "the server does not take a run's log");
            }
            *sent += batch.reports.len() as i64;
        }
    }

    fn next_batch(&self) -> Vec<Report> {
        let (mut unsent, mut batch, mut size) = (locked(&self.unsent), Vec::new(), 0);
        while size < LARGEST_BATCH
            && let Some(report) = unsent.pop_front()
        {
            size += 1_000 + if let Report::Log(text) = &report { text.len() } else { 0 };
            batch.push(report);
        }
        batch
    }

    fn add(&self, report: Report) {
        locked(&self.unsent).push_back(report);
        self.news.notify_one();
    }

    /// The server says which files it needs, one at a time.
    async fn ask_for_inputs(&self, code: CodeFiles) -> Result<Result<Vec<Input>, Failure>, Problem> {
        let mut sent = Files { directory: code.directory.clone(), files: BTreeMap::new() };
        loop {
            let (path, limit) = match self.line.patiently("inputs", &sent).await? {
                Inputs::Found(found) => return Ok(found),
                Inputs::Needs { path, limit } => (path, limit),
            };
            let (code, wanted) = (code.clone(), path.clone());
            let file = tokio::task::spawn_blocking(move || code.to_send(&wanted, limit)).await;
            sent.files.insert(path, file.map_err(Error::internal)?);
        }
    }
}

#[async_trait]
impl Reporter for Relay {
    async fn log(&self, text: &str) {
        self.add(Report::Log(text.to_owned()));
    }

    async fn checked_out(&self, commit: &Commit) {
        self.add(Report::CheckedOut(commit.clone()));
    }

    async fn inputs(&self, code: CodeFiles) -> Result<Vec<Input>, Failure> {
        self.flush().await;
        self.ask_for_inputs(code).await.map_err(|problem| failure("read the contracts", problem))?
    }

    fn new_secrets(&self) -> Vec<Secret> {
        std::mem::take(&mut locked(&self.secrets))
    }

    async fn resource(&self, event: &ResourceEvent) {
        self.add(Report::Resource(event.clone()));
    }

    async fn found_state(&self, state: Vec<u8>) -> Result<(), Failure> {
        self.line.send_document("take-over", &state).await.map_err(|problem| failure("hand over the state", problem))?
    }
}
