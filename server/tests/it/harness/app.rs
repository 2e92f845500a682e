use std::{net::SocketAddr, ops::Deref};

use lockhouse::serve::{Server, Settings};
use lockhouse_access::Access;
use lockhouse_domain::Secret;
use lockhouse_infra::Infra;
use lockhouse_kernel::{
    Clock, Config, Ctx, Kernel, catalogue,
    identity::{self, users},
};

use super::{BOOTSTRAP_TOKEN, Browser, Output, PATIENCE, Person, Site, cli, person::Reach};

/// A server in the test's own process, with a clock that the test moves.
pub struct TestApp {
    pub url: String,
    pub clock: Clock,
    server: Option<Server>,
    address: SocketAddr,
    reach: Reach,
    site: Site,
}

impl Deref for TestApp {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl TestApp {
    pub async fn start() -> Self {
        Self::start_with("").await
    }

    pub async fn start_with(config: &str) -> Self {
        Self::start_on(Site::new(config).await, |_| {}).await
    }

    /// `adjust` applies to this start only.
    pub async fn start_on(site: Site, adjust: impl FnOnce(&mut Settings)) -> Self {
        let clock = Clock::default();
        let mut settings = settings(&site, ([127, 0, 0, 1], 0).into(), &clock);
        adjust(&mut settings);
        let server = Server::start(settings).await.unwrap();
        let reach = Reach::default();
        reach.set(Some(server.kernel.clone()));
        Self { url: server.url.clone(), clock, address: server.address, server: Some(server), reach, site }
    }

    /// What the next start would use.
    pub fn settings(&self) -> Settings {
        settings(&self.site, self.address, &self.clock)
    }

    pub async fn stop(&mut self) {
        self.reach.set(None);
        if let Some(server) = self.server.take() {
            server.shutdown().await;
        }
    }

    /// Stops in good order, and starts again on the same address, data and clock.
    pub async fn restart(&mut self) {
        self.stop().await;
        let server = Server::start(self.settings()).await.unwrap();
        self.reach.set(Some(server.kernel.clone()));
        self.server = Some(server);
    }

    /// Drops every task where it stands, jobs in the middle of a call included, and starts again.
    pub async fn crash_and_restart(&mut self) {
        self.reach.set(None);
        let kernel = self.server.take().expect("the server is running").kernel;
        kernel.close().await;
        super::eventually("the port", || async { tokio::net::TcpListener::bind(self.address).await.ok().map(drop) })
            .await;
        self.restart().await;
    }

    pub fn server(&self) -> &Server {
        self.server.as_ref().expect("the server is running")
    }

    pub fn kernel(&self) -> &Kernel {
        &self.server().kernel
    }

    pub fn infra(&self) -> &Infra {
        &self.server().infra
    }

    pub fn access(&self) -> &Access {
        &self.server().access
    }

    /// Waits until no job is due or running.
    pub async fn jobs_idle(&self) {
        tokio::time::timeout(PATIENCE, self.server().jobs.idle()).await.expect("the jobs come to rest").unwrap();
    }

    /// Moves the clock while nothing is running, and waits for what that sets off.
    pub async fn pass(&self, period: lockhouse_domain::Period) {
        self.jobs_idle().await;
        self.clock.advance(period);
        self.jobs_idle().await;
    }

    pub fn admin(&self) -> Person {
        self.with_token(identity::FIRST_ADMIN, BOOTSTRAP_TOKEN)
    }

    /// Sends no credentials.
    pub fn anonymous(&self) -> Person {
        self.with_token("", "")
    }

    pub fn with_token(&self, name: &str, token: &str) -> Person {
        Person::new(&self.url, name, token, self.reach.clone())
    }

    /// A browser that is not signed in.
    pub fn browser(&self) -> Browser {
        Browser::new(&self.url)
    }

    pub async fn user(&self, name: &str, groups: &[&str]) -> Person {
        let groups = groups.iter().map(ToString::to_string).collect();
        let new = users::NewUser { name: name.parse().unwrap(), groups, admin: false };
        self.with_token(name, users::add(&self.admin_ctx().await, new).await.unwrap().token.expose())
    }

    /// Applies a service file as the admin.
    pub async fn service(&self, toml: &str) {
        catalogue::apply(&self.admin_ctx().await, "service.toml", toml).await.unwrap();
    }

    pub async fn cli(&self, person: &Person, args: &[&str]) -> Output {
        cli(self.dir(), person, args).await
    }

    async fn admin_ctx(&self) -> Ctx {
        self.admin().ctx().await
    }
}

fn settings(site: &Site, listen: SocketAddr, clock: &Clock) -> Settings {
    Settings {
        data_dir: site.data_dir(),
        listen,
        config: Config::load(&site.config_file()).unwrap(),
        master_key: None,
        bootstrap_token: Some(Secret::new(BOOTSTRAP_TOKEN)),
        admin_link: false,
        clock: clock.clone(),
        program: env!("CARGO_BIN_EXE_lockhouse").into(),
        demo_accounts: Vec::new(),
    }
}
