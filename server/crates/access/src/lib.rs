//! Temporary access: what people request, the grants that an approval makes, and the targets that hold them.
//!
//! The database says what should be in force. Jobs make each target match it, and a request's status follows only
//! what the targets have confirmed.

pub mod grants;
pub mod requests;
mod targets;

use lockhouse_domain::{Result, Time};
use lockhouse_kernel::{Ctx, Kernel, jobs::Handlers};

use crate::targets::Targets;

#[derive(Clone)]
pub struct Access {
    kernel: Kernel,
    targets: Targets,
}

/// A target as the admin page shows it.
#[derive(Debug, Clone)]
pub struct TargetInfo {
    pub name: String,
    pub kind: &'static str,
    pub allowed_roles: Vec<String>,
    /// When it was last compared with the grants, and why that failed if it did.
    pub checked_at: Option<Time>,
    pub error: Option<String>,
}

impl Access {
    /// Calls no target, so one that is down does not stop the start.
    pub fn new(kernel: &Kernel) -> Result<Self> {
        Ok(Self { kernel: kernel.clone(), targets: Targets::new(kernel) })
    }

    pub fn register(&self, handlers: &mut Handlers) {
        requests::register(handlers);
        grants::register(handlers, &self.targets);
    }

    /// Queues a comparison of every target with the grants. Each comparison queues the next.
    pub async fn reconcile(&self) -> Result<()> {
        grants::reconcile(&Ctx::system(&self.kernel, None), &self.targets).await
    }

    pub async fn targets(&self, ctx: &Ctx) -> Result<Vec<TargetInfo>> {
        ctx.authorize_admin("see the targets")?;
        let mut infos = Vec::new();
        for (name, target) in self.targets.iter() {
            let (checked_at, error) = grants::last_check(ctx.db(), name).await?.unwrap_or_default();
            let (kind, allowed_roles) = (target.kind(), targets::allowed_roles(ctx.kernel().config(), name));
            infos.push(TargetInfo { name: name.clone(), kind, allowed_roles, checked_at, error });
        }
        Ok(infos)
    }
}
