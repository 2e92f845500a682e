//! The systems where access is granted.

mod aws;
mod built_in;
mod config_connector;
mod fault;
mod gcp;
mod google_token;
mod kubernetes;
mod postgres;
mod usage;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use async_trait::async_trait;
pub(crate) use fault::Fault;
use lockhouse_domain::{GrantId, RequestId, Result, Secret, ServiceId, Time, UserId, UserName};
use lockhouse_kernel::{
    Config, Permission,
    catalogue::{BUILT_IN_TARGET, Role},
    config::TargetKind,
    db::Db,
    sql,
};
use serde_json::Value;
pub use usage::{Usage, usage};

use crate::{grants::Grant, requests::Request};

/// Starts the name of whatever is made for a grant.
const NAME_PREFIX: &str = "lockhouse-";

/// Every call is safe to repeat, and touches only what this installation made for that one grant.
#[async_trait]
pub(crate) trait Target: Send + Sync {
    /// Succeeds only once the target holds exactly this binding. A new end time leaves no gap in access.
    async fn put(&self, binding: &Binding) -> Result<(), Fault>;

    /// Succeeds only once the target says that the binding is gone.
    async fn remove(&self, binding: &Binding) -> Result<(), Fault>;

    /// More than one only where each grant is an object of its own.
    fn removals_at_once(&self) -> i64 {
        1
    }

    /// All that this installation holds on the target. `scopes` says where to look if it may not look everywhere.
    /// A place that cannot be read goes to `unseen`, so that it does not hide the others.
    async fn list(&self, scopes: &BTreeSet<String>, unseen: &mut Vec<Fault>) -> Result<Vec<Entry>, Fault>;

    /// The [`Entry::content`] that this binding has while it is intact.
    fn content(&self, binding: &Binding) -> Value;

    async fn remove_entry(&self, entry: &Entry) -> Result<(), Fault>;

    /// Tries the credentials, and what they allow in `scopes`, without changing anything.
    async fn probe(&self, scopes: &BTreeSet<String>) -> Result<Vec<Probe>, Fault>;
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
    /// For a target that makes a login of its own.
    pub password: Option<Secret>,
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
            password: None,
        })
    }

    /// It holds the grant's random id, so a thing of this name is the grant's even if its labels were edited.
    fn name(&self) -> String {
        format!("{NAME_PREFIX}{}", self.grant)
    }

    fn scope(&self) -> &str {
        self.role.scope.as_deref().unwrap_or_default()
    }
}

/// Something found on a target that bears this installation's mark.
pub(crate) struct Entry {
    pub name: String,
    pub scope: Option<String>,
    pub grant: Option<GrantId>,
    pub service: Option<ServiceId>,
    pub expires_at: Option<Time>,
    /// Who gets what, and until when.
    pub content: Value,
}

/// One thing that a target's account must be able to do.
#[derive(Debug, Clone)]
pub struct Probe {
    pub what: String,
    pub problem: Option<String>,
}

impl Probe {
    pub(crate) fn new<T>(what: impl Into<String>, outcome: Result<T, Fault>) -> Self {
        Self { what: what.into(), problem: outcome.err().map(|fault| fault.cause) }
    }

    pub(crate) fn allowed(what: impl Into<String>, is_allowed: bool) -> Self {
        Self { what: what.into(), problem: (!is_allowed).then(|| "the account may not".to_owned()) }
    }
}

/// Tells this installation's work from another's. A sweeper without the database has no id, and sees that of all.
#[derive(Clone)]
pub(crate) struct Mark(pub Option<String>);

impl Mark {
    fn id(&self) -> &str {
        self.0.as_deref().unwrap_or_default()
    }

    /// For a target that has only a line of free text to keep it in.
    fn line(&self, binding: &Binding) -> String {
        format!("lockhouse installation={} service={} grant={}", self.id(), binding.service, binding.grant)
    }

    /// The grant and service of such a line, if it is this installation's.
    pub fn read(&self, line: &str) -> Option<(Option<GrantId>, Option<ServiceId>)> {
        let words: BTreeMap<_, _> =
            line.strip_prefix("lockhouse ")?.split(' ').filter_map(|word| word.split_once('=')).collect();
        let installation = words.get("installation")?;
        let parsed =
            (words.get("grant").and_then(|id| id.parse().ok()), words.get("service").and_then(|id| id.parse().ok()));
        self.0.as_ref().is_none_or(|own| own == installation).then_some(parsed)
    }
}

#[derive(Clone)]
pub(crate) struct Targets(Arc<BTreeMap<String, Box<dyn Target>>>);

impl Targets {
    pub async fn new(config: &Config, db: &Db) -> Result<Self> {
        Ok(Self::marked(config, Some(db), Mark(Some(sql("SELECT id FROM access_installation").scalar(db).await?))))
    }

    /// Leaves out the targets that keep their record there.
    pub fn without_database(config: &Config) -> Self {
        Self::marked(config, None, Mark(None))
    }

    fn marked(config: &Config, db: Option<&Db>, mark: Mark) -> Self {
        let mut targets = BTreeMap::<String, Box<dyn Target>>::new();
        if let Some(db) = db {
            targets.insert(BUILT_IN_TARGET.to_owned(), Box::new(built_in::BuiltIn { db: db.clone() }));
        }
        for config in &config.targets {
            let target: Box<dyn Target> = match (config.kind, db) {
                (TargetKind::Kubernetes, _) => Box::new(kubernetes::Kubernetes::new(config, mark.clone())),
                (TargetKind::ConfigConnector, _) => {
                    Box::new(config_connector::ConfigConnector::new(config, mark.clone()))
                }
                (TargetKind::Gcp, _) => Box::new(gcp::Gcp::new(config, mark.clone())),
                (TargetKind::Postgres, _) => {
                    Box::new(postgres::Postgres { config: config.clone(), mark: mark.clone() })
                }
                (TargetKind::AwsIam, _) => Box::new(aws::Iam::new(config, mark.clone())),
                (TargetKind::AwsIdentityCenter, Some(db)) => Box::new(aws::IdentityCenter::new(config, db)),
                (TargetKind::AwsIdentityCenter, None) => continue,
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

pub(crate) fn needs_password(config: &Config, target: &str) -> bool {
    config.target(target).is_some_and(|target| target.kind == TargetKind::Postgres)
}

/// For waiting on other systems, which do not follow the clock that tests move.
fn real_time() -> Time {
    lockhouse_kernel::Clock::default().now()
}
