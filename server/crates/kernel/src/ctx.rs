use std::sync::{Arc, Mutex, PoisonError};

use lockhouse_domain::{Error, Result, ServiceId, Time, random_word};

use crate::{
    Audit, Kernel, Permission, Scope, Tx,
    authz::{self, Rights},
    db::Db,
    identity::{self, User},
};

/// The actor of background work in the audit trail. No user name has a colon.
const SYSTEM_ACTOR: &str = "system:lockhouse";

/// Who is acting, and what they may do. Every operation takes one and authorizes with it.
#[derive(Clone)]
pub struct Ctx {
    kernel: Kernel,
    actor: Arc<Actor>,
    request_id: Arc<str>,
    refusals: Arc<Mutex<Vec<Audit>>>,
    /// When the API token that proved the actor expires.
    pub(crate) token_expires_at: Option<Time>,
    via: Option<Arc<str>>,
}

enum Actor {
    Person { user: Box<User>, rights: Rights },
    System { caused_by: Option<String> },
}

impl Ctx {
    /// For background work, which may do anything. `caused_by` names the person who set it off.
    pub fn system(kernel: &Kernel, caused_by: Option<String>) -> Self {
        Self::new(kernel, Actor::System { caused_by: caused_by.filter(|name| name != SYSTEM_ACTOR) })
    }

    /// For a person whose identity is already proven.
    pub async fn for_user(kernel: &Kernel, user: User) -> Result<Self> {
        if user.disabled {
            return Err(Error::unauthenticated(format!("the account {} is disabled", user.name)).hint("ask an admin"));
        }
        let rights = Rights::load(kernel.db(), &user).await?;
        Ok(Self::new(kernel, Actor::Person { user: user.into(), rights }))
    }

    fn new(kernel: &Kernel, actor: Actor) -> Self {
        Self {
            kernel: kernel.clone(),
            actor: actor.into(),
            request_id: random_word(12).into(),
            refusals: Arc::default(),
            token_expires_at: None,
            via: None,
        }
    }

    #[must_use]
    pub fn with_request_id(mut self, id: &str) -> Self {
        self.request_id = id.into();
        self
    }

    /// Names the outside door, such as Slack, by which the actor came. Each audit event records it.
    #[must_use]
    pub fn through(mut self, door: &str) -> Self {
        self.via = Some(door.into());
        self
    }

    pub fn via(&self) -> Option<&str> {
        self.via.as_deref()
    }

    /// The same actor with their rights read again, for a stream that stays open.
    pub async fn refreshed(&self) -> Result<Self> {
        let Some(user) = self.person() else { return Ok(self.clone()) };
        let user = identity::user_by_id(self.db(), &user.id).await?;
        Ok(Self::for_user(&self.kernel, user).await?.with_request_id(&self.request_id))
    }

    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    pub fn db(&self) -> &Db {
        self.kernel.db()
    }

    pub fn now(&self) -> Time {
        self.kernel.now()
    }

    pub fn request_id(&self) -> &str {
        &self.request_id
    }

    pub fn person(&self) -> Option<&User> {
        match &*self.actor {
            Actor::Person { user, .. } => Some(user),
            Actor::System { .. } => None,
        }
    }

    /// For operations that only a person can do.
    pub fn user(&self) -> Result<&User> {
        self.person().ok_or_else(|| Error::internal("background work tried to act as a person"))
    }

    pub fn actor_name(&self) -> &str {
        self.person().map_or(SYSTEM_ACTOR, |user| user.name.as_str())
    }

    /// The person behind background work, if any.
    pub(crate) fn caused_by(&self) -> Option<&str> {
        match &*self.actor {
            Actor::System { caused_by } => caused_by.as_deref(),
            Actor::Person { .. } => None,
        }
    }

    pub async fn begin(&self) -> Result<Tx> {
        Tx::begin(self).await
    }

    pub fn is_admin(&self) -> bool {
        self.person().is_none_or(|user| user.admin)
    }

    /// Asks without refusing, for a page that shows what is allowed.
    pub fn can(&self, permission: Permission, service: &ServiceId) -> bool {
        match &*self.actor {
            Actor::Person { user, rights } => user.admin || rights.allow(permission, service, self.now()),
            Actor::System { .. } => true,
        }
    }

    /// The services on which the actor holds `permission`, for filtering a list.
    pub fn scope(&self, permission: Permission) -> Scope {
        match &*self.actor {
            Actor::Person { user, rights } if !user.admin => Scope::Only(rights.services(permission, self.now())),
            _ => Scope::All,
        }
    }

    /// Like [`Ctx::authorize`] with nothing audited, for a page that says why an action is blocked.
    pub fn check(&self, permission: Permission, service: &ServiceId) -> Result<()> {
        match &*self.actor {
            Actor::Person { rights, .. } if !self.can(permission, service) => {
                Err(authz::refusal(rights, permission, service))
            }
            _ => Ok(()),
        }
    }

    pub fn authorize(&self, permission: Permission, service: &ServiceId) -> Result<()> {
        self.check(permission, service).map_err(|error| {
            self.refuse(
                error,
                Audit::new("permission.refused", service).service(service).with("permission", permission),
            )
        })
    }

    /// `what` completes "only an admin may …".
    pub fn authorize_admin(&self, what: &str) -> Result<()> {
        if self.is_admin() {
            return Ok(());
        }
        let error = Error::forbidden(format!("only an admin may {what}")).hint("ask an admin of this Lockhouse");
        Err(self.refuse(error, Audit::new("permission.refused", "lockhouse").with("permission", "admin")))
    }

    /// Notes a refusal for [`Ctx::record_refusals`], since the caller's transaction is about to roll back.
    pub fn refuse(&self, error: Error, entry: Audit) -> Error {
        self.refusals.lock().unwrap_or_else(PoisonError::into_inner).push(entry.refused(&error));
        error
    }

    /// Writes the noted refusals to the audit trail. Each door calls this after the operation.
    pub async fn record_refusals(&self) -> Result<()> {
        let refusals = std::mem::take(&mut *self.refusals.lock().unwrap_or_else(PoisonError::into_inner));
        if refusals.is_empty() {
            return Ok(());
        }
        let mut tx = self.begin().await?;
        for entry in refusals {
            tx.audit(entry);
        }
        tx.commit_bookkeeping().await
    }
}
