//! The process: it stands for election, and while it leads, gives each resource its passes.

use std::{
    collections::HashMap,
    convert::Infallible,
    env,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures_util::StreamExt;
use kube::{
    Api, ResourceExt,
    api::DynamicObject,
    runtime::{
        Controller,
        controller::{self, Action},
        watcher,
    },
};
use lockhouse_domain::Error;
use tokio::{net::TcpListener, time::timeout};

use crate::{
    Settings,
    credentials::Connection,
    decision::back_off,
    fingerprints::Fingerprints,
    health,
    lease::Election,
    pass::Pass,
    resource::{self, Resource},
    secrets::Folders,
    trouble::{Result, Trouble},
};

const AT_ONCE: u16 = 8;
const LONGEST_PASS: Duration = Duration::from_secs(120);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// The pod's service account, and this process's own environment.
const ALWAYS_CLOSED: [&str; 2] = ["/var/run/secrets/kubernetes.io", "/proc"];

pub struct Operator {
    pub settings: Settings,
    pub cluster: kube::Client,
    pub secrets: Folders,
    pub fingerprints: Fingerprints,
    connection: Connection,
    /// Failed passes in a row, by resource.
    failures: Mutex<HashMap<String, u32>>,
}

/// Runs until `stop` resolves.
pub async fn run(settings: Settings, stop: impl Future<Output = ()>) -> lockhouse_api::Result<()> {
    let connection = Connection::new(&settings);
    let client = connection.client()?;
    if client.is_exposed() {
        tracing::warn!("the token and the sensitive variables go to {} unencrypted", client.url());
    }
    let (cluster, namespace) = (connect().await?, &settings.namespace);
    let mut listener = None;
    if let Some(address) = settings.health_listen {
        let refuse = |cause| Error::unavailable(format!("cannot listen on {address}: {cause}"));
        let bound = TcpListener::bind(address).await.map_err(refuse)?;
        tracing::info!(address = %bound.local_addr().map_err(refuse)?, "answering probes");
        listener = Some(bound);
    }
    tracing::info!(namespace, lockhouse = client.url(), "starting");

    let mut election = Election::new(Api::namespaced(cluster.clone(), namespace), settings.lease);
    let probes = health::serve(listener, election.is_in_touch.clone());
    let operator = Arc::new(Operator {
        secrets: Folders::new(&settings.secrets_dirs, own_credentials(&settings)),
        fingerprints: Fingerprints::new(Api::namespaced(cluster.clone(), namespace)),
        failures: Mutex::default(),
        settings,
        cluster,
        connection,
    });
    tokio::select! {
        () = stop => {}
        never = probes => match never {},
        never = lead_when_elected(&operator, &mut election) => match never {},
    }
    election.resign().await;
    tracing::info!("stopped");
    Ok(())
}

/// The causes are left out, since they can quote the kubeconfig.
async fn connect() -> Result<kube::Client, Error> {
    let config = match env::var_os("KUBECONFIG").filter(|files| !files.is_empty()) {
        Some(_) => kube::Config::from_kubeconfig(&Default::default()).await.ok(),
        None => kube::Config::incluster().ok(),
    };
    config.and_then(|config| kube::Client::try_from(config).ok()).ok_or_else(|| {
        Error::unavailable("there are no usable credentials for Kubernetes")
            .hint("run the operator in a pod, or set KUBECONFIG to a file that kubectl accepts")
    })
}

fn own_credentials(settings: &Settings) -> Vec<PathBuf> {
    let kubeconfigs = env::var_os("KUBECONFIG").unwrap_or_default();
    let fixed = ALWAYS_CLOSED.map(PathBuf::from);
    env::split_paths(&kubeconfigs).chain(fixed).chain([settings.credentials_file.clone()]).collect()
}

async fn lead_when_elected(operator: &Arc<Operator>, election: &mut Election) -> Infallible {
    loop {
        let since = election.win().await;
        tokio::select! {
            () = election.keep(since) => {}
            () = control(operator) => {}
        }
    }
}

async fn control(operator: &Arc<Operator>) {
    let kind = resource::kind();
    let api = Api::<DynamicObject>::namespaced_with(operator.cluster.clone(), &operator.settings.namespace, &kind);
    Controller::new_with(api, watcher::Config::default(), kind)
        .with_config(controller::Config::default().concurrency(AT_ONCE))
        .run(
            |object, operator| async move { Ok::<_, Infallible>(operator.reconcile(object.name_any()).await) },
            |_, never, _| match *never {},
            operator.clone(),
        )
        .for_each(|outcome| async {
            if let Err(controller::Error::QueueError(cause)) = outcome {
                tracing::warn!(%cause, "cannot watch Workspaces; `lockhouse crds` prints their definition");
            }
        })
        .await;
}

impl Operator {
    async fn reconcile(&self, name: String) -> Action {
        let late = |_| Err(Trouble::new(Trouble::UNAVAILABLE, "the pass took too long"));
        let outcome = timeout(LONGEST_PASS, self.look_at(&name)).await.unwrap_or_else(late);
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        match outcome {
            Ok(again) => {
                failures.remove(&name);
                again.map_or_else(Action::await_change, Action::requeue)
            }
            Err(Trouble { reason, message }) => {
                let count = failures.entry(name.clone()).or_default();
                *count = count.saturating_add(1);
                let pause = back_off(FIRST_RETRY, *count, LONGEST_RETRY);
                if reason != Trouble::OUTRUN {
                    tracing::warn!(resource = name, reason, cause = message, ?pause, "trying again");
                }
                Action::requeue(pause)
            }
        }
    }

    async fn look_at(&self, name: &str) -> Result<Option<Duration>> {
        let found = Resource::read(&self.cluster, &self.settings.namespace, name).await?;
        let Some(mut resource) = found.filter(|it| !it.is_deleted() || it.has_finalizer()) else { return Ok(None) };
        let outcome = match self.connection.client() {
            Ok(client) => Pass { operator: self, client, resource: &mut resource }.run().await,
            Err(problem) => Err(problem.into()),
        };
        if let Some(trouble) = outcome.as_ref().err().filter(|trouble| trouble.reason != Trouble::OUTRUN) {
            resource.report(&trouble.clone().into()).await?;
        }
        outcome
    }
}
