//! The connection to a Kubernetes API server: made on first use, with a time limit on every call.

use std::{
    error::Error,
    iter,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use kube::{
    Client,
    client::AuthError,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
    core::Status,
};
use lockhouse_kernel::config;

use super::Fault;

const CALL_LIMIT: Duration = Duration::from_secs(5);
/// A kubeconfig can name a program that fetches the credential.
const CONNECT_LIMIT: Duration = Duration::from_secs(15);

pub(super) struct Cluster {
    pub config: config::Target,
    client: Mutex<Option<Client>>,
}

/// What the API server said, once it has said anything.
pub(super) type Answer<T> = Result<T, Box<Status>>;

impl Cluster {
    pub fn new(config: &config::Target) -> Self {
        Self { config: config.clone(), client: Mutex::default() }
    }

    pub async fn client(&self) -> Result<Client, Fault> {
        if let Some(client) = self.client.lock().unwrap_or_else(PoisonError::into_inner).clone() {
            return Ok(client);
        }
        let connected = tokio::time::timeout(CONNECT_LIMIT, self.connect()).await;
        let client = connected.map_err(|_| self.timeout(CONNECT_LIMIT))?.map_err(|cause| {
            Fault::new(format!(
                "cannot use the credentials of {}: {cause}; an admin must correct them",
                self.config.name
            ))
        })?;
        self.keep(Some(client.clone()));
        Ok(client)
    }

    pub async fn call<T>(&self, call: impl Future<Output = kube::Result<T>>) -> Result<Answer<T>, Fault> {
        let answer = match tokio::time::timeout(CALL_LIMIT, call).await {
            Ok(Ok(value)) => return Ok(Ok(value)),
            Ok(Err(kube::Error::Api(status))) if !matches!(status.code, 401 | 403) => return Ok(Err(status)),
            Ok(Err(kube::Error::Api(status))) => Ok(Err(status)),
            Ok(Err(error)) => Err(Fault::new(format!("cannot reach {}: {}", self.config.name, root_cause(&error)))),
            Err(_) => Err(self.timeout(CALL_LIMIT)),
        };
        // The next call reads the kubeconfig again, so a renewed one works without a restart.
        self.keep(None);
        answer
    }

    /// `deed` completes "refused to …".
    pub fn refusal(&self, deed: &str, status: &Status) -> Fault {
        let next_step = match status.code {
            401 => "; an admin must renew the credentials in its kubeconfig",
            403 => "; an admin must check what Lockhouse's account on the cluster may do",
            _ => "",
        };
        let said = lockhouse_domain::text::shortened(status.message.trim(), 350);
        Fault::new(format!("{} refused to {deed} ({}): {said}{next_step}", self.config.name, status.code))
    }

    fn timeout(&self, limit: Duration) -> Fault {
        let cause = format!("{} did not answer in {} seconds", self.config.name, limit.as_secs());
        Fault { timed_out: true, ..Fault::new(cause) }
    }

    fn keep(&self, client: Option<Client>) {
        *self.client.lock().unwrap_or_else(PoisonError::into_inner) = client;
    }

    /// Never falls back on `KUBECONFIG` or the home folder: that could be another cluster.
    async fn connect(&self) -> Result<Client, String> {
        let mut config = match &self.config.kubeconfig {
            Some(path) => {
                let options = KubeConfigOptions { context: self.config.context.clone(), ..Default::default() };
                let file = Kubeconfig::read_from(path).map_err(|error| root_cause(&error))?;
                kube::Config::from_custom_kubeconfig(file, &options).await.map_err(|error| root_cause(&error))?
            }
            None => kube::Config::incluster().map_err(|_| "it has no kubeconfig, and Lockhouse is not in a pod")?,
        };
        // A hidden retry would turn one write into several whose outcomes nobody recorded.
        config.default_retry = false;
        let built = tokio::task::spawn_blocking(|| Client::try_from(config).map_err(|error| root_cause(&error))).await;
        built.map_err(|_| "the client could not be set up")?
    }
}

/// Errors that can quote a kubeconfig or a credential program's output are described instead.
fn root_cause(error: &(dyn Error + 'static)) -> String {
    let mut cause = String::new();
    for error in iter::successors(Some(error), |&error| error.source()) {
        if error.is::<AuthError>() {
            return "the credential that the kubeconfig names could not be read or fetched".to_owned();
        }
        if matches!(error.downcast_ref(), Some(KubeconfigError::Parse(_))) {
            return "the kubeconfig is not valid".to_owned();
        }
        cause = error.to_string();
    }
    cause
}
