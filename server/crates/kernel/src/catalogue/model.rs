use lockhouse_domain::{Period, Principal, ServiceId, Time, WorkspaceName};
use serde::{Deserialize, Serialize};

use crate::{Permission, jobs::Event, notices::Mention};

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
    #[serde(default, skip_serializing_if = "OperationsSpec::is_default")]
    pub operations: OperationsSpec,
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
    /// How many different people must approve.
    pub quorum: u8,
    /// Whom notices of requests and of break-glass call on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mention: Vec<Mention>,
    /// The workspace whose `lockhouse` output sets what owners may set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings_workspace: Option<WorkspaceName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_call: Option<OnCall>,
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
            quorum: 1,
            mention: Vec::new(),
            settings_workspace: None,
            on_call: None,
            roles: Vec::new(),
        }
    }
}

/// Who needs no review while PagerDuty says that they are on call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OnCall {
    pub roles: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub schedules: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub escalation_policies: Vec<String>,
    #[serde(default = "first_level")]
    pub max_level: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_period: Option<Period>,
}

fn first_level() -> u8 {
    1
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OperationsSpec {
    /// Workflows by name, or `*` for all.
    pub require_review: Vec<String>,
    pub max_replicas: u16,
    pub namespaces: Vec<Namespace>,
}

impl Default for OperationsSpec {
    fn default() -> Self {
        Self { require_review: Vec::new(), max_replicas: 100, namespaces: Vec::new() }
    }
}

impl OperationsSpec {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn needs_review(&self, workflow: &str) -> bool {
        self.require_review.iter().any(|named| named == "*" || named == workflow)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Namespace {
    pub target: String,
    pub name: String,
}

/// A key that is left out follows the service's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewers: Option<Vec<Principal>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quorum: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_period: Option<Period>,
    /// False keeps the role out of break-glass. True does nothing until the service opts in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_breakglass: Option<bool>,
}

impl AccessSpec {
    pub fn reviewers_of<'a>(&'a self, role: &'a Role) -> &'a [Principal] {
        role.reviewers.as_deref().unwrap_or(&self.reviewers)
    }

    pub fn quorum_of(&self, role: &Role) -> u8 {
        role.quorum.unwrap_or(self.quorum)
    }

    pub fn max_period_of(&self, role: &Role) -> Period {
        role.max_period.map_or(self.max_period, |own| own.min(self.max_period))
    }

    pub fn is_given_on_call(&self, role: &Role) -> bool {
        self.on_call.as_ref().is_some_and(|rule| rule.roles.contains(&role.name))
    }

    pub fn allows_breakglass(&self, role: &Role) -> bool {
        self.enable_breakglass && role.enable_breakglass != Some(false)
    }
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

    /// Those of the service, and those of each role.
    pub fn all_reviewers(&self) -> Vec<Principal> {
        let of_roles = self.access.roles.iter().flat_map(|role| role.reviewers.iter().flatten());
        self.access.reviewers.iter().chain(of_roles).cloned().collect()
    }

    /// A file that applies as this very spec.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a spec has only strings, lists and tables")
    }

    pub fn principals(&self) -> impl Iterator<Item = &Principal> {
        let of_roles = self.access.roles.iter().flat_map(|role| role.reviewers.iter().flatten());
        self.owners.iter().chain(&self.readers).chain(&self.access.reviewers).chain(self.requesters()).chain(of_roles)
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
