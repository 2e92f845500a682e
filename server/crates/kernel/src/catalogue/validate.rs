//! Checks a service file against itself and the configured targets. Each error's field is the key at fault.

use std::{collections::BTreeSet, sync::OnceLock};

use lockhouse_domain::{
    Error, Result, check_label,
    text::{prose, quoted},
};

use super::{BUILT_IN_TARGET, Namespace, OnCall, OperationsSpec, Role, ServiceSpec};
use crate::{Config, Permission, config::TargetKind, identity::principal_key, toml_file::within};

const MOST_ROLES: usize = 100;
const MOST_PRINCIPALS: usize = 500;
const LONGEST_DESCRIPTION: usize = 500;
const MOST_NAMED: usize = 20;

/// The names of the guided operations. The crate that has them sets this at start.
pub static WORKFLOWS: OnceLock<Vec<&str>> = OnceLock::new();

pub(super) fn check(spec: &ServiceSpec, config: &Config) -> Result<()> {
    if spec.id.as_str() == "new" {
        return Err(Error::invalid("id", "\"new\" is reserved: choose another id"));
    }
    if spec.owners.is_empty() {
        return Err(Error::invalid("owners", "a service needs at least one owner"));
    }
    if spec.principals().map(principal_key).collect::<BTreeSet<_>>().len() > MOST_PRINCIPALS {
        return Err(Error::invalid("owners", format!("a service can name at most {MOST_PRINCIPALS} users and groups")));
    }
    prose("description", &spec.description, LONGEST_DESCRIPTION)?;
    if spec.access.roles.len() > MOST_ROLES {
        return Err(Error::invalid("access.roles", format!("a service can offer at most {MOST_ROLES} roles")));
    }
    for (index, role) in spec.access.roles.iter().enumerate() {
        check_role(role, &spec.access.roles[..index], config)
            .map_err(|error| within(&format!("access.roles[{index}]"), error))?;
    }
    check_quorum(spec.access.quorum).map_err(|error| within("access", error))?;
    if spec.access.mention.len() > MOST_NAMED {
        return Err(Error::invalid("access.mention", format!("at most {MOST_NAMED} can be mentioned")));
    }
    if let Some(on_call) = &spec.access.on_call {
        check_on_call(on_call, spec, config).map_err(|error| within("access.on_call", error))?;
    }
    check_operations(&spec.operations, config).map_err(|error| within("operations", error))
}

fn check_quorum(quorum: u8) -> Result<()> {
    if (1..=10).contains(&quorum) { Ok(()) } else { Err(Error::invalid("quorum", "must be from 1 to 10")) }
}

fn check_on_call(on_call: &OnCall, spec: &ServiceSpec, config: &Config) -> Result<()> {
    if config.pagerduty.is_none() {
        return Err(Error::invalid("roles", "the server has no [pagerduty] in its configuration")
            .hint("ask an admin to add it"));
    }
    if let Some(index) = on_call.roles.iter().position(|name| spec.role(name).is_none()) {
        return Err(Error::invalid(
            format!("roles[{index}]"),
            format!("{} is not a role of this service", quoted(&on_call.roles[index])),
        ));
    }
    if !(1..=MOST_NAMED).contains(&(on_call.schedules.len() + on_call.escalation_policies.len())) {
        return Err(Error::invalid(
            "schedules",
            format!("name from 1 to {MOST_NAMED} schedules and escalation_policies, by their ids"),
        ));
    }
    on_call.schedules.iter().try_for_each(|id| check_label("schedules", id))?;
    on_call.escalation_policies.iter().try_for_each(|id| check_label("escalation_policies", id))?;
    if on_call.max_level == 0 { Err(Error::invalid("max_level", "levels count from 1")) } else { Ok(()) }
}

fn check_operations(operations: &OperationsSpec, config: &Config) -> Result<()> {
    let known = WORKFLOWS.get().map_or(&[][..], Vec::as_slice);
    if let Some(index) =
        operations.require_review.iter().position(|name| name != "*" && !known.contains(&name.as_str()))
    {
        let message =
            format!("{} is not \"*\" or one of: {}", quoted(&operations.require_review[index]), known.join(", "));
        return Err(Error::invalid(format!("require_review[{index}]"), message));
    }
    if operations.namespaces.len() > MOST_ROLES {
        return Err(Error::invalid("namespaces", format!("a service can name at most {MOST_ROLES} namespaces")));
    }
    for (index, Namespace { target, name }) in operations.namespaces.iter().enumerate() {
        if config.target(target).is_none_or(|target| target.kind != TargetKind::Kubernetes) {
            return Err(Error::invalid(
                format!("namespaces[{index}].target"),
                format!("{} is not a Kubernetes target", quoted(target)),
            ));
        }
        if !TargetKind::Kubernetes.is_valid_scope(name) {
            return Err(Error::invalid(
                format!("namespaces[{index}].name"),
                format!("{} is not a valid namespace", quoted(name)),
            ));
        }
    }
    Ok(())
}

fn check_role(role: &Role, earlier: &[Role], config: &Config) -> Result<()> {
    check_label("name", &role.name)?;
    if earlier.iter().any(|other| other.name == role.name) {
        return Err(Error::invalid("name", format!("there is already a role named {}", role.name)));
    }
    prose("description", &role.description, LONGEST_DESCRIPTION)?;
    role.quorum.map(check_quorum).transpose()?;
    if role.target == BUILT_IN_TARGET {
        return check_built_in(role);
    }
    let target = config.target(&role.target).ok_or_else(|| {
        let known: Vec<_> =
            [BUILT_IN_TARGET].into_iter().chain(config.targets.iter().map(|t| t.name.as_str())).collect();
        Error::invalid("target", format!("{} is not a target; there are: {}", quoted(&role.target), known.join(", ")))
            .hint("an admin adds targets under [[targets]] in the server's configuration")
    })?;
    if !target.allowed_roles.contains(&role.role) {
        let message = format!(
            "{} is not among the allowed_roles of {}: {:?}",
            quoted(&role.role),
            target.name,
            target.allowed_roles
        );
        return Err(Error::invalid("role", message).hint("choose one of those, or ask an admin to allow it"));
    }
    match (target.kind.scope(), &role.scope) {
        (Some(noun), None) => Err(Error::invalid("scope", format!("a {} role needs its {noun} as scope", target.kind))),
        (Some(noun), Some(scope)) if !target.kind.is_valid_scope(scope) => {
            Err(Error::invalid("scope", format!("{} is not a valid {noun}", quoted(scope))))
        }
        (None, Some(_)) => Err(Error::invalid("scope", format!("an {} role takes no scope", target.kind))),
        _ => Ok(()),
    }
}

fn check_built_in(role: &Role) -> Result<()> {
    if role.permission().is_none() {
        let known: Vec<_> = Permission::GRANTABLE.iter().map(|permission| permission.as_str()).collect();
        return Err(Error::invalid("role", format!("{} is not one of: {}", quoted(&role.role), known.join(", "))));
    }
    match role.scope {
        Some(_) => {
            Err(Error::invalid("scope", "a role on the lockhouse target covers this service and takes no scope"))
        }
        None => Ok(()),
    }
}
