//! Owners configure their service inside the bounds of the file that an admin last applied.

use lockhouse_domain::{Error, Period, Result};
use serde::{Deserialize, Serialize};

use super::{Role, ServiceSpec};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Bounds {
    roles: Vec<Role>,
    max_period: Period,
}

impl Bounds {
    pub fn set_by(spec: &ServiceSpec) -> Self {
        Self { roles: spec.access.roles.clone(), max_period: spec.access.max_period }
    }

    pub fn check(&self, before: &ServiceSpec, after: &ServiceSpec) -> Result<()> {
        let refuse = |key: String, what: String| {
            Err(Error::forbidden(format!("only an admin may {what}"))
                .field(key)
                .hint("ask an admin to apply this file"))
        };
        for (index, role) in after.access.roles.iter().enumerate() {
            if !self.roles.iter().any(|allowed| allowed.same_reach(role)) {
                let scope = role.scope.as_ref().map(|scope| format!(" in {scope}")).unwrap_or_default();
                let what = format!("let this service reach {} on {}{scope}", role.role, role.target);
                return refuse(format!("access.roles[{index}]"), what);
            }
        }
        if after.access.max_period > self.max_period {
            return refuse("access.max_period".into(), format!("raise the longest period above {}", self.max_period));
        }
        // Owners hold a built-in permission outright unless they can request it, so these edits would hand it back.
        for role in before.access.roles.iter().filter(|role| role.permission().is_some()) {
            if !after.access.roles.iter().any(|kept| kept.same_reach(role)) {
                return refuse(
                    "access.roles".into(),
                    format!("remove the role {}, which owners would then hold for good", role.name),
                );
            }
            if before.access.requesters != after.access.requesters {
                return refuse("access.requesters".into(), format!("change who may request the role {}", role.name));
            }
        }
        Ok(())
    }
}
