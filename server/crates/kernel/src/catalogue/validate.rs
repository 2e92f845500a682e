//! Checks a service file against itself and the configured targets. Each error's field is the key at fault.

use lockhouse_domain::{
    Error, Result, check_label,
    text::{prose, quoted},
};

use super::{BUILT_IN_TARGET, Role, ServiceSpec};
use crate::{Config, Permission, config::TargetKind};

const MOST_ROLES: usize = 100;
const MOST_PRINCIPALS: usize = 500;
const LONGEST_DESCRIPTION: usize = 500;

pub(super) fn check(spec: &ServiceSpec, config: &Config) -> Result<()> {
    if spec.id.as_str() == "new" {
        return Err(Error::invalid("id", "\"new\" is reserved: choose another id"));
    }
    if spec.owners.is_empty() {
        return Err(Error::invalid("owners", "a service needs at least one owner"));
    }
    if spec.principals().count() > MOST_PRINCIPALS {
        return Err(Error::invalid("owners", format!("a service can name at most {MOST_PRINCIPALS} users and groups")));
    }
    prose("description", &spec.description, LONGEST_DESCRIPTION)?;
    if spec.access.roles.len() > MOST_ROLES {
        return Err(Error::invalid("access.roles", format!("a service can offer at most {MOST_ROLES} roles")));
    }
    for (index, role) in spec.access.roles.iter().enumerate() {
        let earlier = &spec.access.roles[..index];
        check_role(role, earlier, config).map_err(|error| {
            let key = format!("access.roles[{index}].{}", error.field.as_deref().unwrap_or_default());
            error.field(key)
        })?;
    }
    Ok(())
}

fn check_role(role: &Role, earlier: &[Role], config: &Config) -> Result<()> {
    check_label("name", &role.name)?;
    if earlier.iter().any(|other| other.name == role.name) {
        return Err(Error::invalid("name", format!("there is already a role named {}", role.name)));
    }
    prose("description", &role.description, LONGEST_DESCRIPTION)?;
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
    match (target.kind, &role.scope) {
        (TargetKind::Kubernetes, None) => {
            Err(Error::invalid("scope", "a Kubernetes role needs its namespace as scope"))
        }
        (TargetKind::Kubernetes, Some(scope)) if !is_namespace(scope) => {
            Err(Error::invalid("scope", format!("{} is not a valid namespace name", quoted(scope))))
        }
        (TargetKind::Kubernetes, Some(_)) => Ok(()),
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

fn is_namespace(name: &str) -> bool {
    check_label("scope", name).is_ok() && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}
