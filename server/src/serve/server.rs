//! Starts the server's parts in order, and stops them in the order that loses nothing.

use std::{
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr},
    time::Duration,
};

use lockhouse_access::{Access, resources};
use lockhouse_domain::{Error, Result};
use lockhouse_execution::Isolation;
use lockhouse_infra::{Infra, InfraSettings};
use lockhouse_kernel::{
    Kernel, KernelSettings, identity,
    jobs::{Handlers, Runner},
};
use lockhouse_notify::Notifier;
use lockhouse_web::{App, AppSettings, Tls};
use tokio::{net::TcpListener, task::JoinSet, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{Settings, wait_for_signal};
use crate::{MIGRATIONS, STYLESHEET};

const TIME_TO_CLOSE: Duration = Duration::from_secs(10);

/// A running server. Dropping it stops every part at once, as a crash would.
pub struct Server {
    pub address: SocketAddr,
    /// Reaches the listener directly, whatever `public_url` says.
    pub url: String,
    pub kernel: Kernel,
    pub infra: Infra,
    pub access: Access,
    pub jobs: Runner,
    /// The first admin's one-time link, while nobody else could get in.
    pub sign_in_link: Option<String>,
    app: App,
    /// The public listener and the runs.
    front: Stage,
    /// What they need to their last moment: the state backend, jobs and signals.
    back: Stage,
}

/// Tasks that are told to stop together.
#[derive(Default)]
struct Stage {
    stop: CancellationToken,
    tasks: JoinSet<()>,
}

impl Stage {
    fn start<F: Future<Output = ()> + Send + 'static>(&mut self, task: impl FnOnce(CancellationToken) -> F) {
        self.tasks.spawn(task(self.stop.clone()));
    }

    async fn finish(mut self) {
        self.stop.cancel();
        while let Some(ended) = self.tasks.join_next().await {
            if let Err(error) = ended {
                tracing::error!(%error, "a part of the server had failed");
            }
        }
    }
}

impl Server {
    /// Answers requests from the moment that it returns, and none before.
    pub async fn start(settings: Settings) -> Result<Self> {
        Self::start_after(settings, async |_, _| Ok(())).await
    }

    /// Runs `prepare` once the database is open, before any request is answered.
    pub async fn start_after(
        settings: Settings,
        prepare: impl AsyncFnOnce(&Kernel, &Infra) -> Result<()>,
    ) -> Result<Self> {
        let Settings {
            data_dir,
            listen,
            config,
            master_key,
            bootstrap_token,
            admin_link,
            clock,
            program,
            demo_accounts,
        } = settings;
        // These come before the database, so that a busy port or a bad certificate changes nothing.
        let tls = config.tls.clone().map(|it| Tls::load([("tls.cert", it.cert), ("tls.key", it.key)])).transpose()?;
        let (listener, address) = bind(listen).await?;
        let (backend_listener, backend_address) = bind((Ipv4Addr::LOCALHOST, 0).into()).await?;
        let url = url_of(address, tls.is_some());
        let public_url = config.public_url.clone().unwrap_or_else(|| url.clone());

        let kernel = Kernel::open(KernelSettings { data_dir, config, master_key, clock }, &MIGRATIONS).await?;
        let backend_url = url_of(backend_address, false);
        let infra = Infra::new(&kernel, InfraSettings { backend_url, public_url: public_url.clone(), program })?;
        let access = Access::new(&kernel).await?;
        let notifier = Notifier::new(&kernel, &public_url)?;
        let mut link_token = identity::bootstrap(&kernel, bootstrap_token).await?;
        if admin_link {
            link_token = Some(identity::restore_admin(&kernel).await?);
        }
        prepare(&kernel, &infra).await?;
        let mut handlers = Handlers::default();
        access.register(&mut handlers);
        infra.register(&mut handlers);
        notifier.register(&mut handlers, super::buttons::decide);
        let jobs = Runner::new(&kernel, handlers).await?;
        infra.recover().await?;
        access.reconcile().await?;

        let (mut front, mut back) = (Stage::default(), Stage::default());
        let app = App::new(AppSettings {
            kernel: kernel.clone(),
            infra: infra.clone(),
            access: access.clone(),
            notifier,
            public_url,
            stylesheet: STYLESHEET,
            demo_accounts,
            shutdown: front.stop.clone(),
        })?;
        let (maintained, runner, worker) = (kernel.clone(), jobs.clone(), infra.clone());
        back.start(|stop| async move { maintained.maintain(stop).await });
        back.start(|stop| async move { runner.run(stop).await });
        back.start(|stop| lockhouse_web::serve_backend(app.clone(), backend_listener, stop));
        front.start(|stop| async move { worker.work(stop).await });
        let watcher = app.clone();
        front.start(|stop| async move {
            stop.run_until_cancelled(resources::control(&watcher.access, &watcher.public_url)).await;
        });
        front.start(|_| lockhouse_web::serve(app.clone(), listener, tls));

        let sign_in_link = link_token.map(|token| app.link_url(&token));
        let server = Self { address, url, kernel, infra, access, jobs, sign_in_link, app, front, back };
        server.warn_of_weaknesses();
        Ok(server)
    }

    fn warn_of_weaknesses(&self) {
        match self.infra.isolation() {
            Isolation::Full => {}
            Isolation::Partial(why) => tracing::warn!("runs are only partly isolated: {why}"),
            Isolation::Unavailable(why) => tracing::warn!("runs are not isolated and can read the data folder: {why}"),
        }
        let is_encrypted = self.url.starts_with("https://") || self.app.public_url.starts_with("https://");
        if !self.address.ip().is_loopback() && !is_encrypted {
            tracing::warn!(
                "tokens and state cross the network unencrypted: set [tls], or an https public_url behind a proxy"
            );
        }
    }

    /// Prints the address, and the one-time link if there is one. The link is a secret, so it is not logged.
    pub fn announce(&self) {
        let (version, database) = (env!("CARGO_PKG_VERSION"), self.kernel.db().kind());
        tracing::info!(version, database, url = self.url, "ready");
        let mut text = format!("Lockhouse is listening on {}\n", self.url);
        if let Some(link) = &self.sign_in_link {
            text += &format!("Sign in as {} with this one-time link: {link}\n", identity::FIRST_ADMIN);
        }
        // A closed stdout is no reason to stop serving.
        let _ = io::stdout().write_all(text.as_bytes());
    }

    /// Announces the server, and stops it in good order at a signal. A second signal stops it at once.
    pub async fn run_until_signal(self) {
        let signal = wait_for_signal();
        self.announce();
        signal.await;
        let second_signal = wait_for_signal();
        tracing::info!("stopping once runs have saved their state; a second signal stops at once");
        tokio::select! {
            () = self.shutdown() => tracing::info!("stopped"),
            () = second_signal => tracing::warn!("stopped without waiting"),
        }
    }

    pub async fn shutdown(self) {
        self.front.finish().await;
        self.back.finish().await;
        let close = async {
            self.app.requests_ended().await;
            self.kernel.close().await;
        };
        if timeout(TIME_TO_CLOSE, close).await.is_err() {
            tracing::warn!("gave up waiting for the last requests");
        }
    }
}

pub async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind(address).await.map_err(|cause| {
        Error::unavailable(format!("cannot listen on {address}: {cause}")).hint("give --listen another address")
    })?;
    let bound = listener.local_addr()?;
    Ok((listener, bound))
}

fn url_of(mut address: SocketAddr, is_tls: bool) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("{}://{address}", if is_tls { "https" } else { "http" })
}
