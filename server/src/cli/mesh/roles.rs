//! `mesh webhook`, `mesh probe` and `mesh echo`, which run until they are stopped.

use std::{
    collections::HashSet,
    net::{IpAddr, SocketAddr},
    path::PathBuf,
    sync::Arc,
};

use clap::Args;
use lockhouse_api::Result;
use lockhouse_domain::{Period, text::quoted};
use lockhouse_mesh::{
    Cluster,
    admission::Guard,
    echo,
    probe::{Prober, Scenario},
};
use lockhouse_web::Tls;
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::sync::CancellationToken;

use super::rulebook;
use crate::{
    cli::{
        console::{Console, Exit, Outcome, wrong_usage},
        table::{cell, table},
    },
    serve,
};

#[derive(Args)]
#[command(after_help = "It serves POST /validate. It uses KUBECONFIG, else the pod's own account.")]
pub struct Webhook {
    /// The address to listen on
    #[arg(long, value_name = "ADDR", value_parser = serve::listen_address)]
    listen: SocketAddr,
    /// The certificate, in PEM; it is read again when it changes
    #[arg(long, value_name = "F")]
    tls_cert: PathBuf,
    /// Its key, in PEM
    #[arg(long, value_name = "F")]
    tls_key: PathBuf,
    /// Allowed fields, levels, exemptions and your own rules
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    ending: Ending,
}

#[derive(Args, Default)]
struct Ending {
    /// Keep answering for this long after a signal, while Kubernetes still sends requests here
    #[arg(long, value_name = "D")]
    drain: Option<Period>,
}

#[derive(Args)]
#[command(
    after_help = "A URL starts with http:// or grpc://. With headless+ before that, each of the host's addresses gets \
                        a request. gRPC asks the standard health check, for the service that the path names."
)]
pub struct Probe {
    /// What to send traffic to
    #[arg(required = true, value_name = "NAME=URL")]
    scenarios: Vec<Scenario>,
    /// Where to serve /metrics
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9464", value_parser = serve::listen_address)]
    listen: SocketAddr,
    /// Requests a second, for each scenario and address
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    rate: u32,
    /// A request that takes longer has failed
    #[arg(long, value_name = "D", default_value = "2s")]
    timeout: Period,
    /// Use these addresses for a host, and do not look it up
    #[arg(long, value_name = "HOST=IP,IP", value_parser = known_host)]
    resolve: Vec<(String, Vec<IpAddr>)>,
    /// Send one round, print its results, and exit with 1 if any failed
    #[arg(long)]
    once: bool,
}

#[derive(Args)]
pub struct Echo {
    /// An address to listen on; repeat it for more
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8081", value_parser = serve::listen_address)]
    listen: Vec<SocketAddr>,
    #[command(flatten)]
    ending: Ending,
}

fn known_host(text: &str) -> Result<(String, Vec<IpAddr>), &'static str> {
    let (host, addresses) = text.split_once('=').ok_or("write HOST=IP,IP")?;
    let addresses = addresses.split(',').map(|it| it.trim().parse()).collect::<Result<_, _>>();
    Ok((host.to_owned(), addresses.map_err(|_| "each address must be an IP address")?))
}

impl Ending {
    /// Starts the log, and gives what resolves when it is time to stop.
    fn begin(self, console: Console) -> Result<impl Future<Output = ()>> {
        if console.json {
            return Err(wrong_usage("--json cannot go with a command that runs until it is stopped"));
        }
        serve::init_logging();
        let signal = serve::wait_for_signal();
        Ok(async move {
            signal.await;
            tokio::time::sleep(self.drain.map(Period::to_duration).unwrap_or_default()).await;
        })
    }
}

async fn listen(address: SocketAddr) -> Result<TcpListener> {
    let (listener, address) = serve::bind(address).await?;
    tracing::info!(%address, "listening");
    Ok(listener)
}

impl Webhook {
    pub async fn run(self, console: Console) -> Outcome {
        let tls = Tls::load([("--tls-cert", self.tls_cert), ("--tls-key", self.tls_key)])?;
        let rulebook = rulebook(self.policy.as_deref(), Period::seconds(3))?;
        let guard = Arc::new(Guard::new(Cluster::from_environment().await?, rulebook).await?);
        let (ended, listener, stop) =
            (self.ending.begin(console)?, listen(self.listen).await?, CancellationToken::new());
        let until_stopped = async {
            ended.await;
            stop.cancel();
        };
        let serving = lockhouse_web::serve_admission(guard.clone(), listener, tls, stop.clone());
        tokio::join!(until_stopped, serving, stop.run_until_cancelled(guard.watch()));
        Ok(Exit::Done)
    }
}

impl Probe {
    pub async fn run(self, console: Console) -> Outcome {
        let mut names = HashSet::new();
        if let Some(repeated) = self.scenarios.iter().find(|it| !names.insert(&it.name)) {
            return Err(wrong_usage(format!("two scenarios are named {}", quoted(&repeated.name))));
        }
        let prober = Prober {
            scenarios: self.scenarios,
            known_hosts: self.resolve.into_iter().collect(),
            interval: Period::seconds(1).to_duration() / self.rate,
            timeout: self.timeout.to_duration(),
        };
        if self.once {
            let attempts = prober.once().await;
            let rows = attempts.iter().map(|it| {
                let result = it.error.clone().unwrap_or_else(|| "ok".to_owned());
                [it.scenario.clone(), cell(it.address), format!("{:.1} ms", it.seconds * 1e3), result]
            });
            console.print(&attempts, || table(["SCENARIO", "ADDRESS", "TIME", "RESULT"], rows, ""))?;
            return Ok(if attempts.iter().any(|it| it.error.is_some()) { Exit::Failed } else { Exit::Done });
        }
        let (ended, listener) = (Ending::default().begin(console)?, listen(self.listen).await?);
        tokio::select! {
            () = ended => {}
            () = prober.run(listener) => {}
        }
        Ok(Exit::Done)
    }
}

impl Echo {
    pub async fn run(self, console: Console) -> Outcome {
        let (ended, mut serving) = (self.ending.begin(console)?, JoinSet::new());
        for address in self.listen {
            serving.spawn(echo::serve(listen(address).await?));
        }
        ended.await;
        Ok(Exit::Done)
    }
}
