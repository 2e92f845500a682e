//! `sweep`: removes expired access from the targets themselves, so that it ends while the server is down.

use std::{collections::BTreeSet, path::PathBuf};

use clap::Args;
use lockhouse_access::sweeper::{Sweep, Sweeper};
use lockhouse_domain::{Error, Period, Result};
use lockhouse_kernel::{Clock, Config, db::Db};

use super::{
    console::{Console, Exit, Outcome, wrong_usage},
    table::{cell, table},
};
use crate::serve;

#[derive(Args)]
pub struct Command {
    /// The server's configuration, to sweep every target in it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The server's data folder, if its database is SQLite; Google Cloud and Identity Center need the database
    #[arg(long, value_name = "DIR", requires = "config")]
    data_dir: Option<PathBuf>,
    /// Without --config: the one cluster to sweep [default: KUBECONFIG, or the pod's own account]
    #[arg(long, value_name = "FILE", conflicts_with = "config")]
    kubeconfig: Option<PathBuf>,
    /// A namespace or project to look in, for an account that cannot list everywhere; repeat it for more
    #[arg(long = "scope", value_name = "NAME")]
    scopes: Vec<String>,
    /// Keep running, and sweep this often
    #[arg(long, value_name = "D")]
    every: Option<Period>,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let config = self.config()?;
        let Some(every) = self.every else {
            let sweep = self.once(&config).await;
            let rows = sweep
                .removed
                .iter()
                .map(|it| [it.target.clone(), cell(it.scope.as_ref()), it.name.clone(), it.expired_at.to_string()]);
            console.print(&sweep, || {
                table(
                    ["TARGET", "SCOPE", "REMOVED", "EXPIRED"],
                    rows,
                    if sweep.problems.is_empty() { "Nothing has expired." } else { "" },
                )
            })?;
            sweep.problems.iter().for_each(|problem| console.note(&format!("error: {problem}")));
            return Ok(if sweep.problems.is_empty() { Exit::Done } else { Exit::Failed });
        };
        if console.json {
            return Err(wrong_usage("--json cannot go with --every, which logs to stderr"));
        }
        serve::prepare_process();
        tokio::select! {
            () = serve::wait_for_signal() => Ok(Exit::Done),
            never = self.repeat(&config, every) => match never {},
        }
    }

    async fn repeat(&self, config: &Config, every: Period) -> std::convert::Infallible {
        tracing::info!(%every, "sweeping");
        loop {
            let Sweep { removed, problems } = self.once(config).await;
            removed.iter().for_each(|it| tracing::info!(target_name = it.target, scope = it.scope, binding = it.name, expired_at = %it.expired_at, "removed expired access"));
            problems.iter().for_each(|problem| tracing::error!(problem, "a sweep was not complete"));
            tokio::time::sleep(every.to_duration()).await;
        }
    }

    fn config(&self) -> Result<Config> {
        if let Some(file) = &self.config {
            return Config::load(file);
        }
        let mut config: Config =
            toml::from_str("targets = [{ name = 'cluster', kind = 'kubernetes' }]").map_err(Error::internal)?;
        config.targets[0].kubeconfig =
            self.kubeconfig.clone().or_else(|| super::connection::variable("KUBECONFIG").map(PathBuf::from));
        Ok(config)
    }

    /// The server is often down because its database is, so a sweep goes on without that.
    async fn once(&self, config: &Config) -> Sweep {
        let mut problems = Vec::new();
        let with_database = async { Sweeper::new(config, self.database(config).await?).await };
        let sweeper = match with_database.await {
            Ok(sweeper) => sweeper,
            Err(error) => {
                problems.push(error.message);
                Sweeper::without_database(config)
            }
        };
        let sweep = sweeper.sweep(Clock::default().now(), &BTreeSet::from_iter(self.scopes.clone())).await;
        Sweep { problems: [problems, sweep.problems].concat(), ..sweep }
    }

    async fn database(&self, config: &Config) -> Result<Option<Db>> {
        match (&config.database_url, self.data_dir.as_ref().map(|dir| dir.join("lockhouse.db"))) {
            (Some(url), _) => Db::postgres(url).await.map(Some),
            (None, Some(file)) if file.exists() => Db::sqlite(&file).await.map(Some),
            (None, Some(file)) => Err(Error::not_found(file.display())),
            (None, None) => Ok(None),
        }
    }
}
