//! The connection to a Kubernetes API server: made on first use, with a time limit on every call.

use std::{
    collections::BTreeSet,
    error::Error,
    fmt::Debug,
    iter,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use kube::{
    Api, Client,
    api::{ListParams, PostParams},
    client::AuthError,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
    core::Status,
};
use lockhouse_kernel::config;

use crate::targets::{Fault, Probe};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec};
use serde::de::DeserializeOwned;

const CALL_LIMIT: Duration = Duration::from_secs(5);
/// A kubeconfig can name a program that fetches the credential.
const CONNECT_LIMIT: Duration = Duration::from_secs(15);
const PAGE: u32 = 500;

pub(crate) struct Cluster {
    pub config: config::Target,
    client: Mutex<Option<Client>>,
}

/// What the API server said, once it has said anything.
pub(crate) type Answer<T> = Result<T, Box<Status>>;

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
        let fault = Fault::new(format!("{} refused to {deed} ({}): {said}{next_step}", self.config.name, status.code));
        let asked_for = status.details.as_ref().map_or(0, |details| details.retry_after_seconds);
        Fault {
            retry_after: (status.code == 429).then(|| lockhouse_domain::Period::seconds(asked_for.clamp(1, 60).into())),
            ..fault
        }
    }

    pub fn refused_write(&self, deed: &str, status: &Status) -> Fault {
        let wrote_nothing = (400..500).contains(&status.code) && !matches!(status.code, 408 | 409 | 499);
        Fault { may_have_written: !wrote_nothing, ..self.refusal(deed, status) }
    }

    pub async fn list<K: Clone + Debug + DeserializeOwned>(
        &self,
        api: &Api<K>,
        selector: &str,
    ) -> Result<Answer<Vec<K>>, Fault> {
        let (mut params, mut found) = (ListParams::default().labels(selector).limit(PAGE), Vec::new());
        loop {
            let page = match self.call(api.list(&params)).await? {
                Ok(page) => page,
                Err(status) => return Ok(Err(status)),
            };
            found.extend(page.items);
            match page.metadata.continue_.filter(|token| !token.is_empty()) {
                Some(token) => params = params.continue_token(&token),
                None => return Ok(Ok(found)),
            }
        }
    }

    /// Lists across the cluster or, for an account that is confined, in each of `namespaces` that it may see.
    pub async fn list_anywhere<K: Clone + Debug + DeserializeOwned>(
        &self,
        plural: &str,
        api: impl Fn(Client, Option<&str>) -> Api<K>,
        namespaces: &BTreeSet<String>,
        selector: &str,
        unseen: &mut Vec<Fault>,
    ) -> Result<Vec<K>, Fault> {
        let (client, deed) = (self.client().await?, format!("list {plural}"));
        let forbidden = match self.list(&api(client.clone(), None), selector).await? {
            Err(status) if status.code == 403 => status,
            answer => return answer.map_err(|status| self.refusal(&deed, &status)),
        };
        let (mut found, mut any_allowed) = (Vec::new(), namespaces.is_empty());
        unseen.extend(namespaces.is_empty().then(|| self.refusal(&deed, &forbidden)));
        for namespace in namespaces {
            match self.list(&api(client.clone(), Some(namespace)), selector).await? {
                Ok(some) => {
                    found.extend(some);
                    any_allowed = true;
                }
                Err(status) if status.code == 403 => unseen.push(self.refusal(&deed, &status)),
                Err(status) => return Err(self.refusal(&deed, &status)),
            }
        }
        if any_allowed { Ok(found) } else { Err(unseen.pop().unwrap_or_default()) }
    }

    /// Asks the API server whether this account may use every one of `verbs`.
    pub async fn probe(
        &self,
        verbs: &[&str],
        group: &str,
        resource: &str,
        name: Option<&str>,
        namespace: &str,
    ) -> Result<Probe, Fault> {
        let (api, mut refused) = (Api::all(self.client().await?), Vec::new());
        let what = format!(
            "{} {resource}{} in {namespace}",
            verbs.join(", "),
            name.map(|name| format!(" {name}")).unwrap_or_default()
        );
        let (resource, subresource) =
            resource.split_once('/').map_or((resource, None), |(resource, below)| (resource, Some(below)));
        for verb in verbs {
            let [verb, group, resource, subresource, name, namespace] =
                [Some(*verb), Some(group), Some(resource), subresource, name, Some(namespace)]
                    .map(|word| word.map(str::to_owned));
            let asked = ResourceAttributes {
                verb: verb.clone(),
                group,
                resource,
                subresource,
                name,
                namespace,
                ..Default::default()
            };
            let spec = SelfSubjectAccessReviewSpec { resource_attributes: Some(asked), ..Default::default() };
            let review = self
                .call(api.create(&PostParams::default(), &SelfSubjectAccessReview { spec, ..Default::default() }))
                .await?;
            let review = review.map_err(|status| self.refusal("say what the account may do", &status))?;
            refused.extend(verb.filter(|_| !review.status.is_some_and(|status| status.allowed)));
        }
        Ok(Probe {
            what,
            problem: (!refused.is_empty()).then(|| format!("the account may not {}", refused.join(", "))),
        })
    }

    pub fn watch_fault(&self, error: &kube::runtime::watcher::Error) -> Fault {
        Fault::new(format!("cannot watch {}: {}", self.config.name, root_cause(error)))
    }

    /// Has the next call read the kubeconfig again.
    pub fn reconnect(&self) {
        self.keep(None);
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

/// A bare 404 can come from a proxy or a wrong address, and proves nothing.
pub(crate) fn says_absent(status: &Status, name: &str) -> bool {
    status.code == 404 && status.details.as_ref().is_some_and(|details| details.name == name)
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
