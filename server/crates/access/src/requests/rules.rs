//! What must hold for a request to be made, approved, and kept in force.

use lockhouse_domain::{Error, Period, Result};
use lockhouse_kernel::{
    Config, Ctx, Permission,
    catalogue::{Role, ServiceSpec},
    identity::User,
};

use super::Request;
use crate::targets;

pub(super) fn check_period(period: Period, spec: &ServiceSpec) -> Result<()> {
    let longest = spec.access.max_period;
    if period > longest {
        let message = format!("{period} is longer than the {longest} that {} allows", spec.id);
        return Err(Error::invalid("period", message).hint(format!("choose {longest} or less")));
    }
    Ok(())
}

/// Why the server's configuration forbids a role that the service offers, if it does.
pub(super) fn forbidden_by_config(role: &Role, config: &Config) -> Option<String> {
    (!targets::allowed_roles(config, &role.target).contains(&role.role))
        .then(|| format!("the server's configuration no longer allows {} on {}", role.role, role.target))
}

/// Why the requester may no longer have what they asked for, if that is so.
pub(super) fn lapse(request: &Request, holder: &User, spec: &ServiceSpec, config: &Config) -> Option<String> {
    let name = &request.requester;
    if holder.disabled {
        return Some(format!("the account {name} is disabled"));
    }
    // Targets know people by name, and the old one is free for somebody else to take.
    if holder.name != *name {
        return Some(format!("the account {name} is now named {}", holder.name));
    }
    if !holder.admin && !holder.is_any_of(spec.requesters()) {
        return Some(format!("{name} may no longer request access to {}", spec.id));
    }
    request.grants.iter().map(|grant| &grant.role).find_map(|asked| match spec.role(&asked.name) {
        None => Some(format!("{} no longer offers the role {}", spec.id, asked.name)),
        Some(role) if !role.same_reach(asked) => {
            Some(format!("the role {} changed after it was asked for", asked.name))
        }
        Some(role) => forbidden_by_config(role, config),
    })
}

pub(super) fn may_review(ctx: &Ctx, request: &Request, requester: &User) -> Result<()> {
    if ctx.user()?.is_same_person(requester) {
        return Err(Error::forbidden("nobody may review their own request")
            .hint("ask another reviewer of the service, or another admin"));
    }
    ctx.check(Permission::Review, &request.service)
        .map_err(|error| error.hint(format!("ask a reviewer of {}, or an admin", request.service)))
}

pub(super) fn may_release(ctx: &Ctx, request: &Request) -> Result<()> {
    if is_own(ctx, request) {
        return Ok(());
    }
    Err(Error::forbidden("only the requester may release a request")
        .hint(format!("reviewers, owners and admins end it with: lockhouse access revoke {}", request.id)))
}

pub(super) fn may_revoke(ctx: &Ctx, request: &Request) -> Result<()> {
    if ctx.can(Permission::Review, &request.service) || ctx.can(Permission::Manage, &request.service) {
        return Ok(());
    }
    Err(Error::forbidden(format!("only reviewers and owners of {}, and admins, may revoke access", request.service))
        .hint(format!("the requester ends it with: lockhouse access release {}", request.id)))
}

pub(super) fn is_own(ctx: &Ctx, request: &Request) -> bool {
    ctx.person().is_some_and(|user| user.id == request.requester_id)
}
