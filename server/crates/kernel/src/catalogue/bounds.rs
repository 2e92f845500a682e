//! Owners configure their service inside the bounds of the file that an admin last applied.

use lockhouse_domain::{Error, Period, Principal, Result};
use serde::{Deserialize, Serialize};

use super::{AccessSpec, OperationsSpec, Role, ServiceSpec};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Bounds {
    access: AccessSpec,
    operations: OperationsSpec,
}

/// `what` completes "only an admin may …".
fn refuse_if(is_beyond: bool, key: &str, what: impl FnOnce() -> String) -> Result<()> {
    match is_beyond {
        true => Err(Error::forbidden(format!("only an admin may {}", what()))
            .field(key)
            .hint("ask an admin to make this change")),
        false => Ok(()),
    }
}

/// Where an admin has named no reviewer, owners choose.
fn adds_to(named: &[Principal], asked: &[Principal]) -> bool {
    !named.is_empty() && asked.iter().any(|reviewer| !named.contains(reviewer))
}

impl Bounds {
    pub fn set_by(spec: &ServiceSpec) -> Self {
        Self { access: spec.access.clone(), operations: spec.operations.clone() }
    }

    pub fn max_period(&self) -> Period {
        self.access.max_period
    }

    pub fn check(&self, before: &ServiceSpec, after: &ServiceSpec) -> Result<()> {
        let (allowed, asked) = (&self.access, &after.access);
        refuse_if(asked.max_period > allowed.max_period, "access.max_period", || {
            format!("raise the longest period above {}", allowed.max_period)
        })?;
        refuse_if(adds_to(&allowed.reviewers, &asked.reviewers), "access.reviewers", || "add a reviewer".to_owned())?;
        for (index, role) in asked.roles.iter().enumerate() {
            self.check_role(role, asked, &format!("access.roles[{index}]"))?;
        }
        let names_another =
            asked.settings_workspace.is_some() && asked.settings_workspace != allowed.settings_workspace;
        refuse_if(names_another, "access.settings_workspace", || {
            "name the workspace that configures a service".to_owned()
        })?;
        self.check_on_call(after)?;
        self.check_operations(&after.operations)?;
        check_gates(before, after)
    }

    /// A role may be renamed, so it is matched by what it gives.
    fn check_role(&self, role: &Role, asked: &AccessSpec, key: &str) -> Result<()> {
        let (allowed, name) = (&self.access, &role.name);
        let within = |bound: &Role| {
            let (quorum, longest) = (allowed.quorum_of(bound), allowed.max_period_of(bound));
            refuse_if(asked.quorum_of(role) < quorum, &format!("{key}.quorum"), || {
                format!("let fewer than {quorum} approve {name}")
            })?;
            refuse_if(asked.max_period_of(role) > longest, &format!("{key}.max_period"), || {
                format!("let {name} last longer than {longest}")
            })?;
            let has_other_reviewers = adds_to(allowed.reviewers_of(bound), asked.reviewers_of(role));
            refuse_if(has_other_reviewers, &format!("{key}.reviewers"), || format!("change who reviews {name}"))?;
            let opens_glass = bound.enable_breakglass == Some(false) && role.enable_breakglass != Some(false);
            refuse_if(opens_glass, &format!("{key}.enable_breakglass"), || format!("allow break-glass for {name}"))
        };
        let verdicts = allowed.roles.iter().filter(|bound| bound.same_reach(role)).map(within);
        verdicts.reduce(Result::or).unwrap_or_else(|| {
            let scope = role.scope.as_ref().map(|scope| format!(" in {scope}")).unwrap_or_default();
            refuse_if(true, key, || format!("let this service reach {} on {}{scope}", role.role, role.target))
        })
    }

    fn check_on_call(&self, after: &ServiceSpec) -> Result<()> {
        let Some(asked) = &after.access.on_call else { return Ok(()) };
        let is_the_same_role = |name: &String| {
            let bound = self.access.roles.iter().find(|bound| bound.name == *name);
            bound.zip(after.role(name)).is_some_and(|(bound, role)| {
                bound.same_reach(role) && after.access.max_period_of(role) <= self.access.max_period_of(bound)
            })
        };
        let is_as_set = self.access.on_call.as_ref() == Some(asked) && asked.roles.iter().all(is_the_same_role);
        refuse_if(!is_as_set, "access.on_call", || "change what people on call get without a review".to_owned())
    }

    fn check_operations(&self, asked: &OperationsSpec) -> Result<()> {
        let allowed = &self.operations;
        for (index, namespace) in asked.namespaces.iter().enumerate() {
            let key = format!("operations.namespaces[{index}]");
            refuse_if(!allowed.namespaces.contains(namespace), &key, || {
                format!("allow operations in {} on {}", namespace.name, namespace.target)
            })?;
        }
        let drops_review =
            !asked.namespaces.is_empty() && allowed.require_review.iter().any(|name| !asked.needs_review(name));
        refuse_if(drops_review, "operations.require_review", || "drop the review of an operation".to_owned())?;
        let is_larger = !asked.namespaces.is_empty() && asked.max_replicas > allowed.max_replicas;
        refuse_if(is_larger, "operations.max_replicas", || format!("allow more than {} replicas", allowed.max_replicas))
    }
}

/// Owners hold a built-in permission outright unless they can request it, so these edits would hand it out for good.
fn check_gates(before: &ServiceSpec, after: &ServiceSpec) -> Result<()> {
    for role in before.access.roles.iter().filter(|role| role.permission().is_some()) {
        let (name, is_kept) = (&role.name, after.access.roles.iter().any(|kept| kept.same_reach(role)));
        refuse_if(!is_kept, "access.roles", || {
            format!("remove the role {name}, which owners would then hold for good")
        })?;
        refuse_if(before.access.requesters != after.access.requesters, "access.requesters", || {
            format!("change who may request the role {name}")
        })?;
        let is_exempt = |owner| !before.owners.contains(owner) && !after.requesters().contains(owner);
        refuse_if(after.owners.iter().any(is_exempt), "owners", || {
            format!("add an owner who would hold {name} without asking for it")
        })?;
    }
    Ok(())
}
