//! The systems where access is granted.

mod built_in;
mod cluster;
mod kubernetes;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use async_trait::async_trait;
use lockhouse_domain::{Error, GrantId, RequestId, ServiceId, Time, UserId, UserName, text::shortened};
use lockhouse_kernel::{
    Config, Kernel, Permission,
    catalogue::{BUILT_IN_TARGET, Role},
    config::TargetKind,
};
use serde_json::Value;

use crate::{grants::Grant, requests::Request};

const LONGEST_CAUSE: usize = 600;

/// Every call is safe to repeat, and touches only what this installation made for that one grant.
#[async_trait]
pub(crate) trait Target: Send + Sync {
    fn kind(&self) -> &'static str;

    /// Succeeds only once the target holds exactly this binding.
    async fn put(&self, binding: &Binding) -> Result<(), Fault>;

    /// Succeeds only once the target says that the binding is gone.
    async fn remove(&self, binding: &Binding) -> Result<(), Fault>;

    /// All that this installation holds on the target. `scopes` says where to look if it may not look everywhere.
    async fn list(&self, scopes: &BTreeSet<String>) -> Result<Vec<Entry>, Fault>;

    /// The [`Entry::content`] that this binding has while it is intact.
    fn content(&self, binding: &Binding) -> Value;

    async fn remove_entry(&self, entry: &Entry) -> Result<(), Fault>;
}

/// What a target needs to know about a grant.
pub(crate) struct Binding {
    pub grant: GrantId,
    pub request: RequestId,
    pub service: ServiceId,
    pub holder_id: UserId,
    pub holder: UserName,
    pub role: Role,
    pub expires_at: Time,
}

impl Binding {
    /// `None` unless the request was approved.
    pub fn of(request: &Request, grant: &Grant) -> Option<Self> {
        Some(Self {
            grant: grant.id.clone(),
            request: request.id.clone(),
            service: request.service.clone(),
            holder_id: request.requester_id.clone(),
            holder: request.requester.clone(),
            role: grant.role.clone(),
            expires_at: request.expires_at?,
        })
    }
}

/// Something found on a target that bears this installation's mark.
pub(crate) struct Entry {
    pub name: String,
    pub scope: Option<String>,
    pub grant: Option<GrantId>,
    pub service: Option<ServiceId>,
    /// Who gets what, and until when.
    pub content: Value,
}

/// A failed call. The cause is shown to the requester, so it holds no secret.
#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub cause: String,
    pub may_have_written: bool,
    pub timed_out: bool,
}

impl Fault {
    /// A failure that certainly gave no access.
    fn new(cause: impl AsRef<str>) -> Self {
        let cause = shortened(&cause.as_ref().replace(char::is_control, " "), LONGEST_CAUSE);
        Self { cause, may_have_written: false, timed_out: false }
    }

    fn in_doubt(self) -> Self {
        Self { may_have_written: true, ..self }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        tracing::error!(%error, "a target could not use the database");
        Self::new("Lockhouse could not use its database; the server's log has the cause")
    }
}

#[derive(Clone)]
pub(crate) struct Targets(Arc<BTreeMap<String, Box<dyn Target>>>);

impl Targets {
    pub fn new(kernel: &Kernel) -> Self {
        let mut targets = BTreeMap::<String, Box<dyn Target>>::new();
        targets.insert(BUILT_IN_TARGET.to_owned(), Box::new(built_in::BuiltIn { db: kernel.db().clone() }));
        for config in &kernel.config().targets {
            let target = match config.kind {
                TargetKind::Kubernetes => Box::new(kubernetes::Kubernetes::new(kernel.db(), config)),
            };
            targets.insert(config.name.clone(), target);
        }
        Self(targets.into())
    }

    pub fn get(&self, name: &str) -> Result<&dyn Target, Fault> {
        self.0.get(name).map(Box::as_ref).ok_or_else(|| {
            Fault::new(format!("{name} is no longer in the server's configuration; an admin must put it back"))
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &dyn Target)> {
        self.0.iter().map(|(name, target)| (name, target.as_ref()))
    }
}

/// None, for a target that is not configured.
pub(crate) fn allowed_roles(config: &Config, target: &str) -> Vec<String> {
    if target == BUILT_IN_TARGET {
        return Permission::GRANTABLE.iter().map(Permission::to_string).collect();
    }
    config.target(target).map(|target| target.allowed_roles.clone()).unwrap_or_default()
}
