use lockhouse_domain::{Period, Principal, ServiceId, Time};
use serde::{Deserialize, Serialize};

use crate::{Permission, jobs::Event};

/// The target whose roles are permissions in Lockhouse itself.
pub const BUILT_IN_TARGET: &str = "lockhouse";

/// A service file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServiceSpec {
    pub id: ServiceId,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    pub owners: Vec<Principal>,
    /// People who may see workspaces and runs, and nothing more.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readers: Vec<Principal>,
    #[serde(default)]
    pub runs: RunsSpec,
    #[serde(default)]
    pub access: AccessSpec,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunsSpec {
    /// Whether a plan that destroys or replaces anything waits for a one-time code.
    pub destroy_code: bool,
}

impl Default for RunsSpec {
    fn default() -> Self {
        Self { destroy_code: true }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AccessSpec {
    pub reviewers: Vec<Principal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requesters: Option<Vec<Principal>>,
    pub max_period: Period,
    pub enable_breakglass: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<Role>,
}

impl Default for AccessSpec {
    fn default() -> Self {
        Self {
            reviewers: Vec::new(),
            requesters: None,
            max_period: Period::hours(8),
            enable_breakglass: false,
            roles: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub name: String,
    pub target: String,
    /// The role's name on the target.
    pub role: String,
    /// The namespace, project or database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
}

impl Role {
    /// What the role gives, if it is on the built-in target.
    pub fn permission(&self) -> Option<Permission> {
        let permission = Permission::GRANTABLE.iter().copied().find(|permission| permission.as_str() == self.role);
        permission.filter(|_| self.target == BUILT_IN_TARGET)
    }

    /// Whether both give the same access, whatever they are called.
    pub fn same_reach(&self, other: &Self) -> bool {
        (&self.target, &self.role, &self.scope) == (&other.target, &other.role, &other.scope)
    }
}

impl ServiceSpec {
    pub fn requesters(&self) -> &[Principal] {
        self.access.requesters.as_deref().unwrap_or(&self.owners)
    }

    pub fn role(&self, name: &str) -> Option<&Role> {
        self.access.roles.iter().find(|role| role.name == name)
    }

    /// A file that applies as this very spec.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a spec has only strings, lists and tables")
    }

    pub(super) fn principals(&self) -> impl Iterator<Item = &Principal> {
        self.owners.iter().chain(&self.readers).chain(&self.access.reviewers).chain(self.requesters())
    }
}

#[derive(Debug, Clone)]
pub struct Service {
    pub spec: ServiceSpec,
    pub updated_by: String,
    pub updated_at: Time,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ServiceChanged {
    pub service: ServiceId,
}

impl Event for ServiceChanged {
    const TOPIC: &'static str = "service.changed";
}
