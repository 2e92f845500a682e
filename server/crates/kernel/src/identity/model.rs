use lockhouse_domain::{Principal, Time, UserId, UserName};
use serde::{Deserialize, Serialize};

use crate::{Json, jobs::Event};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct User {
    pub id: UserId,
    pub name: UserName,
    /// The OIDC provider and its id for this person; both are `None` for a local account.
    pub issuer: Option<String>,
    pub subject: Option<String>,
    pub email: Option<String>,
    #[sqlx(rename = "group_names")]
    pub groups: Json<Vec<String>>,
    pub admin: bool,
    pub disabled: bool,
    /// Sessions carry this number; raising it ends them all.
    pub session_epoch: i64,
    pub created_at: Time,
    pub signed_in_at: Option<Time>,
    /// The one local account that can sign in in managed mode.
    pub emergency: bool,
    /// Whoever the provider gives this name takes the local account over. In lower case.
    pub awaited_name: Option<String>,
    /// Its name as a local account, in lower case. Service files may go on using that, so nobody else can have it.
    pub former_name: Option<String>,
}

impl User {
    pub fn local(name: UserName, groups: Vec<String>, admin: bool, now: Time) -> Self {
        Self {
            id: UserId::random(),
            name,
            issuer: None,
            subject: None,
            email: None,
            groups: Json(groups),
            admin,
            disabled: false,
            session_epoch: 0,
            created_at: now,
            signed_in_at: None,
            emergency: false,
            awaited_name: None,
            former_name: None,
        }
    }

    pub fn is_local(&self) -> bool {
        self.issuer.is_none()
    }

    /// Where mail for this person goes, and what Slack and PagerDuty know them by.
    pub fn address(&self) -> Option<&str> {
        // A provider's name may be chosen by its holder, so only an admin's choice of name counts as an address.
        self.email.as_deref().or(Some(self.name.as_str()).filter(|name| self.is_local() && name.contains('@')))
    }

    pub fn is_any_of(&self, principals: &[Principal]) -> bool {
        let own = self.principal_keys();
        principals.iter().any(|principal| own.contains(&principal_key(principal)))
    }

    /// Every way in which a service file can name this person. `email` is stored only when it can be trusted.
    pub(crate) fn principal_keys(&self) -> Vec<String> {
        let names = [Some(self.name.folded()), self.email.as_deref().map(str::to_lowercase), self.former_name.clone()];
        let users = names.into_iter().flatten().map(|name| format!("user:{name}"));
        users.chain(self.groups.iter().map(|group| format!("group:{group}"))).collect()
    }

    /// Two accounts can be one person: a local one named by an address, and the OIDC one with that address.
    pub fn is_same_person(&self, other: &Self) -> bool {
        let others = other.principal_keys();
        self.id == other.id || self.principal_keys().iter().any(|key| key.starts_with("user:") && others.contains(key))
    }
}

/// User names compare without regard to case; group names compare exactly.
pub(crate) fn principal_key(principal: &Principal) -> String {
    match principal {
        Principal::User(name) => format!("user:{}", name.folded()),
        Principal::Group(_) => principal.to_string(),
    }
}

/// An account was disabled, or its name, groups or admin flag changed.
#[derive(Debug, Serialize, Deserialize)]
pub struct UserChanged {
    pub user: UserId,
}

impl Event for UserChanged {
    const TOPIC: &'static str = "user.changed";
}
