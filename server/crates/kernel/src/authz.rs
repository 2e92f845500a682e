//! Permissions. Each hangs on a service, and is either standing (from the service's file) or temporary (from a grant).

use std::collections::{BTreeMap, BTreeSet};

use lockhouse_domain::{Error, Result, ServiceId, Time, word_enum};

use crate::{
    catalogue::{self, ServiceSpec},
    db::{Db, Sql},
    identity::User,
    temporary_permissions::{self, Held},
};

word_enum! {
    pub enum Permission {
        /// See workspaces, runs, logs and requests.
        Read = "read",
        Plan = "plan",
        /// Queue and confirm runs that apply.
        Apply = "apply",
        /// Pull state, and see resource attributes and sensitive outputs.
        ReadState = "read-state",
        /// Push and roll back state, and force a lock open.
        WriteState = "write-state",
        /// Change the service, its workspaces and their variables, and revoke its grants.
        Manage = "manage",
        Request = "request",
        /// Run guided operations in the service's namespaces.
        Operate = "operate",
        Review = "review",
        ReadAudit = "read-audit",
    }
}

impl Permission {
    /// The roles of the built-in `lockhouse` target.
    pub const GRANTABLE: &[Self] = &[Self::Read, Self::Plan, Self::Apply, Self::ReadState, Self::WriteState];

    /// Whether a grant of `self` also gives `other`.
    fn covers(self, other: Self) -> bool {
        self == other
            || other == Self::Read
            || matches!((self, other), (Self::Apply, Self::Plan) | (Self::WriteState, Self::ReadState))
    }

    fn deed(self) -> &'static str {
        match self {
            Self::Read => "see the workspaces, runs and requests of",
            Self::Plan => "plan in",
            Self::Apply => "apply in",
            Self::ReadState => "read state or sensitive values in",
            Self::WriteState => "change or unlock state in",
            Self::Manage => "manage",
            Self::Request => "request access to",
            Self::Operate => "run operations on",
            Self::Review => "review requests for",
            Self::ReadAudit => "read the audit trail of",
        }
    }
}

/// The services that a list may show.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scope {
    All,
    Only(Vec<ServiceId>),
}

impl Scope {
    /// Appends a condition on `column` to a query that ends in `WHERE`, `AND` or `OR`.
    pub fn limit(&self, query: Sql, column: &'static str) -> Sql {
        match self {
            Self::All => query.push(" TRUE"),
            Self::Only(services) => query.push(" ").push_in(column, services),
        }
    }
}

/// What one person may do, read once per request.
pub(crate) struct Rights {
    standing: BTreeMap<ServiceId, Standing>,
    temporary: Vec<Held>,
}

#[derive(Default)]
struct Standing {
    held: BTreeSet<Permission>,
    /// The roles that this person may request on the `lockhouse` target, with what each gives.
    requestable: Vec<(String, Permission)>,
}

impl Standing {
    fn of(user: &User, spec: &ServiceSpec) -> Self {
        use Permission::*;
        let mut standing = Self::default();
        if user.is_any_of(spec.requesters()) {
            standing.held.insert(Request);
            standing.held.extend(spec.operations.namespaces.first().map(|_| Operate));
            standing.requestable =
                spec.access.roles.iter().filter_map(|role| Some((role.name.clone(), role.permission()?))).collect();
        }
        if user.is_any_of(&spec.owners) {
            // What an owner can request is not theirs until they do; otherwise offering the role would guard nothing.
            let offered = |permission: &Permission| standing.requestable.iter().any(|(_, given)| given == permission);
            let kept: Vec<_> = [Plan, Apply, ReadState, WriteState].into_iter().filter(|p| !offered(p)).collect();
            standing.held.extend(kept.into_iter().chain([Read, Manage, ReadAudit]));
        }
        if user.is_any_of(&spec.all_reviewers()) {
            standing.held.extend([Read, Review, ReadAudit]);
        }
        if user.is_any_of(&spec.readers) {
            standing.held.insert(Read);
        }
        standing
    }
}

impl Rights {
    pub async fn load(db: &Db, user: &User) -> Result<Self> {
        let services = catalogue::specs_naming(db, user).await?;
        let standing = services.iter().map(|spec| (spec.id.clone(), Standing::of(user, spec))).collect();
        Ok(Self { standing, temporary: temporary_permissions::held_by(db, &user.id).await? })
    }

    pub fn allow(&self, permission: Permission, service: &ServiceId, now: Time) -> bool {
        let granted =
            |held: &Held| held.service_id == *service && held.permission.covers(permission) && now < held.expires_at;
        self.standing.get(service).is_some_and(|standing| standing.held.contains(&permission))
            || self.temporary.iter().any(granted)
    }

    pub fn services(&self, permission: Permission, now: Time) -> Vec<ServiceId> {
        let known: BTreeSet<_> =
            self.standing.keys().chain(self.temporary.iter().map(|held| &held.service_id)).collect();
        known.into_iter().filter(|service| self.allow(permission, service, now)).cloned().collect()
    }
}

/// Whether `user` holds `permission` by the service's file alone.
pub fn is_standing(user: &User, permission: Permission, spec: &ServiceSpec) -> bool {
    Standing::of(user, spec).held.contains(&permission)
}

pub(crate) fn refusal(rights: &Rights, permission: Permission, service: &ServiceId) -> Error {
    let mut requestable = rights.standing.get(service).into_iter().flat_map(|standing| &standing.requestable);
    let hint =
        match requestable.find(|(_, given)| Permission::GRANTABLE.contains(&permission) && given.covers(permission)) {
            Some((role, _)) => {
                format!("ask for it: lockhouse access request --service {service} --role {role} --for 1h --reason TEXT")
            }
            None => format!("ask an owner of {service}, or an admin"),
        };
    Error::forbidden(format!("you may not {} the service {service}", permission.deed())).hint(hint)
}
