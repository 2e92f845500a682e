//! `worker`.

use std::path::PathBuf;

use clap::Args;
use lockhouse_domain::{Error, Period, Secret};
use lockhouse_kernel::Config;
use lockhouse_worker::{Settings, Stop};

use super::{
    connection::{TOKEN_VARIABLE, URL_VARIABLE, variable},
    console::{Console, Exit, Outcome, wrong_usage},
};
use crate::serve;

#[derive(Args)]
#[command(after_help = "It uses LOCKHOUSE_URL, and as LOCKHOUSE_TOKEN one from `lockhouse pool token POOL`.")]
pub struct Command {
    /// The pool to work for [default: that of the token]
    #[arg(long, value_name = "NAME")]
    pool: Option<String>,
    /// How many plans and applies it performs at once
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..=1_000))]
    slots: u16,
    /// Its name on the queue's page [default: the host's name]
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// The folder for downloaded engines, and for state that could not be delivered yet
    #[arg(long, value_name = "DIR", default_value = "lockhouse-worker")]
    data_dir: PathBuf,
    /// A TOML file with those paths and download addresses of [execution] that differ from the server's
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How long its runs may go on after SIGTERM, before they are interrupted
    #[arg(long, value_name = "D", default_value = "1h")]
    drain_timeout: Period,
    /// Start a Kubernetes Job like the one in this file for each plan and apply; uses KUBECONFIG, else the pod's account
    #[arg(long, value_name = "FILE", conflicts_with = "config")]
    kubernetes_job: Option<PathBuf>,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        if console.json {
            return Err(wrong_usage("--json cannot go with worker, which logs to stderr"));
        }
        let (Some(url), Some(token)) = (variable(URL_VARIABLE), variable(TOKEN_VARIABLE)) else {
            let error = Error::unauthenticated(format!("a worker needs {URL_VARIABLE} and {TOKEN_VARIABLE}"));
            return Err(error.hint("an admin makes its token: lockhouse pool token POOL").into());
        };
        let config = self.config.as_deref().map(Config::load).transpose()?;
        serve::prepare_process();
        let settings = Settings {
            url,
            token: Secret::new(token),
            pool: self.pool,
            name: self.name,
            slots: self.slots,
            data_dir: self.data_dir,
            machine: config.as_ref().map(|config| lockhouse_infra::machine_settings(&config.execution)),
            private_files: config.iter().flat_map(Config::private_files).collect(),
            kubernetes_job: self.kubernetes_job,
        };
        let (stop, first_signal) = (Stop::default(), serve::wait_for_signal());
        let signals = async {
            first_signal.await;
            let second_signal = serve::wait_for_signal();
            tracing::info!("draining; a second signal interrupts the runs");
            stop.drain.cancel();
            let _ = tokio::time::timeout(self.drain_timeout.to_duration(), second_signal).await;
            tracing::warn!("interrupting the runs");
            stop.interrupt.cancel();
            std::future::pending().await
        };
        tokio::select! {
            outcome = lockhouse_worker::run(settings, stop.clone()) => outcome.map(|()| Exit::Done),
            never = signals => never,
        }
    }
}
