//! Temporary access: what people request, the grants that an approval makes, and the targets that hold them.
//!
//! The database says what should be in force. Jobs make each target match it, and a request's status follows only
//! what the targets have confirmed.

mod cluster;
#[doc(hidden)]
pub mod fuzzing;
pub mod grants;
pub mod health;
pub mod operations;
mod parties;
pub mod reports;
pub mod requests;
pub mod resources;
pub mod sweeper;
mod targets;

use std::{collections::BTreeMap, sync::Arc};

use lockhouse_domain::{Error, Result};
use lockhouse_kernel::{Ctx, Kernel, catalogue, config::TargetKind, jobs::Handlers};
pub use targets::{Probe, Usage, usage};

use crate::{cluster::Cluster, targets::Targets};

/// This server's connections to the targets. Cheap to clone.
#[derive(Clone)]
pub struct Access {
    kernel: Kernel,
    targets: Targets,
    /// For operations and custom resources, whose calls do not queue behind those of grants.
    clusters: Arc<BTreeMap<String, Cluster>>,
}

impl Access {
    /// Calls no target, so one that is down does not stop the start.
    pub async fn new(kernel: &Kernel) -> Result<Self> {
        catalogue::WORKFLOWS.get_or_init(|| operations::WORKFLOWS.iter().map(|workflow| workflow.name).collect());
        let clusters = kernel.config().targets.iter().filter(|target| target.kind == TargetKind::Kubernetes);
        Ok(Self {
            kernel: kernel.clone(),
            targets: Targets::new(kernel.config(), kernel.db()).await?,
            clusters: Arc::new(clusters.map(|target| (target.name.clone(), Cluster::new(target))).collect()),
        })
    }

    pub fn register(&self, handlers: &mut Handlers) {
        requests::register(handlers);
        grants::register(handlers, &self.targets);
        operations::register(handlers, self);
    }

    /// Queues a comparison of every target with the grants. Each comparison queues the next.
    pub async fn reconcile(&self) -> Result<()> {
        grants::reconcile(&Ctx::system(&self.kernel, None), &self.targets).await
    }

    fn cluster(&self, name: &str) -> Result<&Cluster> {
        self.clusters
            .get(name)
            .ok_or_else(|| Error::not_found(format_args!("the cluster {}", lockhouse_domain::text::quoted(name))))
    }
}
