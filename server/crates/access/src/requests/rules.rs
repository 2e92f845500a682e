//! What must hold for a request to be made, approved, and kept in force.

use lockhouse_domain::{Error, Period, Result};
use lockhouse_kernel::{
    Config, Ctx, Permission,
    catalogue::{Role, ServiceSpec},
    identity::User,
};

use super::{Decision, Request};
use crate::targets;

/// The request's roles as the service has them now. One that it no longer offers follows the service's own settings.
pub(super) fn roles<'a>(request: &'a Request, spec: &'a ServiceSpec) -> impl Iterator<Item = &'a Role> {
    request.grants.iter().map(|grant| spec.role(&grant.role.name).unwrap_or(&grant.role))
}

/// The limit on the request's whole life: the lowest of its roles'.
pub(super) fn longest(request: &Request, spec: &ServiceSpec) -> Period {
    let on_call = request.review(Decision::OnCall).and_then(|_| spec.access.on_call.as_ref()?.max_period);
    roles(request, spec)
        .map(|role| spec.access.max_period_of(role))
        .chain(on_call)
        .chain(request.cap)
        .fold(spec.access.max_period, Period::min)
}

pub(super) fn check_period(request: &Request, spec: &ServiceSpec) -> Result<()> {
    let (period, longest) = (request.total_period(), longest(request, spec));
    if period > longest {
        let role = roles(request, spec)
            .find(|role| role.max_period == Some(longest))
            .map(|role| format!(" for {}", role.name));
        let message =
            format!("{period} is longer than the {longest} that {} allows{}", spec.id, role.unwrap_or_default());
        return Err(Error::invalid("period", message).hint(format!("choose {longest} or less")));
    }
    Ok(())
}

pub(super) fn check_break_glass(request: &Request, spec: &ServiceSpec) -> Result<()> {
    let error = match roles(request, spec).find(|role| !spec.access.allows_breakglass(role)) {
        None => return Ok(()),
        Some(role) if spec.access.enable_breakglass => {
            Error::forbidden(format!("the role {} cannot be taken by break-glass", role.name))
                .hint("ask for it with a review")
        }
        Some(_) => Error::forbidden(format!("{} has not turned break-glass on", spec.id)).hint(format!(
            "ask with a review, or have an owner run: lockhouse service configure {} --break-glass on",
            spec.id
        )),
    };
    Err(error.field("break_glass"))
}

pub(super) fn room_to_extend(request: &Request, spec: &ServiceSpec) -> Result<Period> {
    request.check_active()?;
    if request.break_glass {
        check_break_glass(request, spec)?;
    }
    let longest = longest(request, spec);
    match longest.as_secs() - request.total_period().as_secs() {
        room if room > 0 => Ok(Period::seconds(room)),
        _ => Err(Error::conflict(format!("this access has reached its limit of {longest}, extensions included"))
            .hint(format!("ask again: lockhouse access again {}", request.id))),
    }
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

pub(super) fn may_review(ctx: &Ctx, request: &Request, requester: &User, spec: &ServiceSpec) -> Result<()> {
    let user = ctx.user()?;
    if user.is_same_person(requester) {
        return Err(Error::forbidden("nobody may review their own request")
            .hint("ask another reviewer of the service, or another admin"));
    }
    let hint = format!("ask a reviewer of {}, or an admin", request.service);
    ctx.check(Permission::Review, &request.service).map_err(|error| error.hint(&hint))?;
    if user.admin || roles(request, spec).any(|role| user.is_any_of(spec.access.reviewers_of(role))) {
        return Ok(());
    }
    Err(Error::forbidden(format!("you are not a reviewer of {}", request.role_names().join(" or "))).hint(hint))
}

/// Otherwise an owner could choose who signs off, by renaming the role afterwards.
pub(super) fn may_sign_off(ctx: &Ctx, request: &Request, spec: &ServiceSpec) -> Result<()> {
    let is_offered = |asked: &Role| spec.role(&asked.name).is_some_and(|role| role.same_reach(asked));
    match request.grants.iter().find(|grant| !is_offered(&grant.role)) {
        Some(gone) if !ctx.is_admin() => Err(Error::forbidden(format!(
            "the role {} has changed since, so only an admin may sign this off",
            gone.role.name
        ))),
        _ => Ok(()),
    }
}

pub(super) fn may_extend(ctx: &Ctx, request: &Request) -> Result<()> {
    if is_own(ctx, request) { Ok(()) } else { Err(Error::forbidden("only the requester may extend a request")) }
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
