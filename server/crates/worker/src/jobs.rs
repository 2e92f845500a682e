//! Starts a Kubernetes Job for each plan and apply. The pod gets a ticket for that alone, and never the pool's token.

use std::{
    env,
    fs::File,
    io::Read,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use k8s_openapi::{
    api::{
        batch::v1::Job,
        core::v1::{EnvVar, EnvVarSource, Secret, SecretKeySelector},
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use kube::{
    Api, Resource,
    api::{DeleteParams, PostParams},
};
use lockhouse_api::Result;
use lockhouse_domain::{Error, RunId, random_word, text::without_bom};
use lockhouse_execution::{
    Failure, class,
    remote::{Begun, Offer},
};
use tokio_util::sync::CancellationToken;

use crate::line::{Line, is_refusal};

const LARGEST_TEMPLATE: u64 = 256 << 10;
/// Long enough for a cluster to add a node and pull the image.
const LONGEST_START: Duration = Duration::from_secs(600);
const LOOK_EVERY: Duration = Duration::from_secs(2);
const TICKET: &str = "ticket";

pub struct Launcher {
    line: Line,
    template: Job,
    jobs: Api<Job>,
    secrets: Api<Secret>,
}

fn cause_of(error: kube::Error) -> String {
    match error {
        kube::Error::Api(refusal) => refusal.message.clone(),
        other => other.to_string(),
    }
}

/// The answer to an earlier attempt was lost.
fn is_repeat(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(refusal) if refusal.reason == "AlreadyExists")
}

fn may_pass(error: &kube::Error) -> bool {
    let kube::Error::Api(refusal) = error else { return true };
    matches!(refusal.code, 409 | 429 | 500..) || refusal.message.contains("exceeded quota")
}

fn read_template(file: &Path) -> Result<Job, String> {
    let mut text = String::new();
    File::open(file)
        .and_then(|it| it.take(LARGEST_TEMPLATE + 1).read_to_string(&mut text))
        .map_err(|it| it.to_string())?;
    if text.len() as u64 > LARGEST_TEMPLATE {
        return Err(format!("it is larger than the limit of {} KiB", LARGEST_TEMPLATE >> 10));
    }
    let first_line = |cause: serde_saphyr::Error| cause.to_string().lines().next().unwrap_or_default().to_owned();
    serde_saphyr::from_str(without_bom(&text)).map_err(first_line)
}

impl Launcher {
    /// Has the API server try the Job and its Secret, so that a wrong file or role shows now and not in a run.
    pub async fn connect(file: &Path, line: Line) -> Result<Self> {
        let unusable = |cause: String| {
            Error::invalid("kubernetes_job", format!("cannot use the Job in {}: {cause}", file.display()))
                .hint("give a batch/v1 Job whose first container runs `lockhouse worker`, and a role to create Jobs and Secrets")
        };
        let template = read_template(file).map_err(unusable)?;
        let config = match env::var_os("KUBECONFIG").filter(|files| !files.is_empty()) {
            Some(_) => kube::Config::from_kubeconfig(&Default::default()).await.ok(),
            None => kube::Config::incluster().ok(),
        };
        let client = config.and_then(|config| kube::Client::try_from(config).ok()).ok_or_else(|| {
            Error::unavailable("there are no usable credentials for Kubernetes")
                .hint("run this worker in a pod, or set KUBECONFIG to a file that kubectl accepts")
        })?;
        let namespace = template.metadata.namespace.clone().unwrap_or_else(|| client.default_namespace().to_owned());
        let (jobs, secrets) = (Api::namespaced(client.clone(), &namespace), Api::namespaced(client, &namespace));
        let launcher = Self { line, template, jobs, secrets };
        let trial = PostParams { dry_run: true, ..Default::default() };
        launcher.create(&trial, "lockhouse-trial", &RunId::random(), "").await.map_err(cause_of).map_err(unusable)?;
        Ok(launcher)
    }

    fn job(&self, name: &str, run: &RunId) -> Job {
        let mut job = self.template.clone();
        (job.metadata.name, job.metadata.generate_name) = (Some(name.to_owned()), None);
        let spec = job.spec.get_or_insert_default();
        // Lockhouse decides whether a plan is tried again. An apply never is.
        (spec.backoff_limit, spec.completions, spec.parallelism) = (Some(0), None, None);
        spec.ttl_seconds_after_finished.get_or_insert(600);
        for metadata in [&mut job.metadata, spec.template.metadata.get_or_insert_default()] {
            metadata.labels.get_or_insert_default().insert("lockhouse-run".to_owned(), run.to_string());
        }
        let pod = spec.template.spec.get_or_insert_default();
        pod.restart_policy = Some("Never".to_owned());
        pod.automount_service_account_token.get_or_insert(false);
        if let Some(container) = pod.containers.first_mut() {
            let env = container.env.get_or_insert_default();
            if env.iter().all(|it| it.name != "LOCKHOUSE_URL") {
                env.push(EnvVar {
                    name: "LOCKHOUSE_URL".to_owned(),
                    value: Some(self.line.url().to_owned()),
                    value_from: None,
                });
            }
            let ticket = SecretKeySelector { name: name.to_owned(), key: TICKET.to_owned(), optional: None };
            let value_from = Some(EnvVarSource { secret_key_ref: Some(ticket), ..Default::default() });
            env.retain(|it| it.name != "LOCKHOUSE_TOKEN");
            env.push(EnvVar { name: "LOCKHOUSE_TOKEN".to_owned(), value: None, value_from });
        }
        job
    }

    /// The Job comes first so that it can own the Secret, which then goes with it.
    async fn create(&self, how: &PostParams, name: &str, run: &RunId, ticket: &str) -> kube::Result<()> {
        let job = match self.jobs.create(how, &self.job(name, run)).await {
            Err(error) if is_repeat(&error) => self.jobs.get(name).await?,
            made => made?,
        };
        let owner_references = Some(job.owner_ref(&()).into_iter().collect());
        let secret = Secret {
            metadata: ObjectMeta { name: Some(name.to_owned()), owner_references, ..Default::default() },
            string_data: Some([(TICKET.to_owned(), ticket.to_owned())].into()),
            immutable: Some(true),
            ..Default::default()
        };
        self.secrets
            .create(how, &secret)
            .await
            .map(drop)
            .or_else(|error| if is_repeat(&error) { Ok(()) } else { Err(error) })
    }

    /// Otherwise one short outage of the API server would fail every run in the queue.
    async fn create_patiently(&self, name: &str, run: &RunId, ticket: &str) -> Result<(), String> {
        let deadline = Instant::now() + LONGEST_START;
        loop {
            match self.create(&PostParams::default(), name, run, ticket).await {
                Err(error) if may_pass(&error) && Instant::now() < deadline => tokio::time::sleep(LOOK_EVERY).await,
                outcome => return outcome.map_err(cause_of),
            }
        }
    }

    /// Returns when the Job has ended, which frees the slot. A Job needs no watching, so `drain` ends that at once.
    pub async fn launch(self: Arc<Self>, Offer { run, ticket }: Offer, drain: CancellationToken) {
        let name = format!("lockhouse-{run}-{}", random_word(4));
        let Ok(line) = self.line.with(&ticket) else { return };
        let watch = async {
            let trouble = match self.create_patiently(&name, &run, ticket.expose()).await {
                Err(cause) => format!("Kubernetes did not take the Job {name}: {cause}"),
                Ok(()) => {
                    tracing::info!(%run, job = name, "started a Job");
                    match self.ends_by(&name, Some(Instant::now() + LONGEST_START)).await {
                        true => format!("The Job {name} ended before it began the run."),
                        false => format!(
                            "The pod of the Job {name} did not start in {} minutes.",
                            LONGEST_START.as_secs() / 60
                        ),
                    }
                }
            };
            let next_step = format!("Ask an admin to look at the Job: kubectl describe job {name}");
            // The server fails the run only if no pod has begun it.
            match line.patiently("decline", &Failure::new(class::INTERNAL, trouble, next_step)).await {
                Ok(Begun { run: None }) => self.stop_if_pending(&name).await,
                Ok(Begun { run: Some(_) }) => drop(self.ends_by(&name, None).await),
                Err(problem) if is_refusal(&problem) => self.stop_if_pending(&name).await,
                Err(problem) => tracing::warn!(%run, %problem, "cannot report on a Job"),
            }
        };
        drain.run_until_cancelled(watch).await;
    }

    async fn ends_by(&self, name: &str, deadline: Option<Instant>) -> bool {
        while deadline.is_none_or(|deadline| Instant::now() < deadline) {
            if self.jobs.get_opt(name).await.is_ok_and(|job| job.is_none_or(|job| has_ended(&job))) {
                return true;
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        false
    }

    /// A Job that has ended stays for its time, with its log. One whose pod never starts would stay for ever.
    async fn stop_if_pending(&self, name: &str) {
        let is_pending = |job: Job| !has_ended(&job) && job.status.is_none_or(|it| it.ready.unwrap_or_default() == 0);
        if self.jobs.get_opt(name).await.is_ok_and(|job| job.is_some_and(is_pending))
            && let Err(error) = self.jobs.delete(name, &DeleteParams::background()).await
        {
            tracing::warn!(job = name, cause = cause_of(error), "cannot delete a Job that is not needed");
        }
    }
}

fn has_ended(job: &Job) -> bool {
    job.status.as_ref().is_some_and(|status| status.succeeded.max(status.failed) > Some(0))
}
