//! The access settings that owners change one at a time: on the page, by a command, or from their own Terraform.

use lockhouse_domain::{Error, Period, Result, ServiceId, WorkspaceName};
use serde::Deserialize;

use super::{
    Applied, service,
    store::{self, Stored},
    validate,
};
use crate::{Audit, Ctx, Permission, Tx, notices::Mention};

/// What is left out stays as it is.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Lets an output say which service it means.
    pub service: Option<ServiceId>,
    pub enable_breakglass: Option<bool>,
    pub max_period: Option<Period>,
    pub mention: Option<Vec<Mention>>,
}

pub async fn configure(ctx: &Ctx, id: &ServiceId, settings: Settings) -> Result<Applied> {
    let mut tx = ctx.begin().await?;
    let before = store::get(&mut tx, id).await?;
    ctx.authorize(Permission::Manage, id)?;
    change(tx, before, settings).await
}

/// Takes the `lockhouse` output of a workspace of the service `owner`.
pub async fn configure_from_output(
    ctx: &Ctx,
    owner: &ServiceId,
    workspace: &WorkspaceName,
    output: serde_json::Value,
) -> Result<Applied> {
    let refuse = |error| ctx.refuse(error, Audit::new("service.updated", owner).service(owner));
    let settings: Settings = serde_path_to_error::deserialize(output)
        .map_err(|cause| refuse(Error::invalid("lockhouse", format!("the output is not valid: {cause}"))))?;
    if let Some(other) = settings.service.as_ref().filter(|named| *named != owner) {
        return Err(refuse(Error::forbidden(format!(
            "{workspace} belongs to {owner}, so it cannot configure {other}"
        ))));
    }
    let mut tx = ctx.begin().await?;
    let before = store::get(&mut tx, owner).await?;
    if before.spec.access.settings_workspace.as_ref() != Some(workspace) {
        let error = Error::forbidden(format!("{workspace} is not the workspace that configures {owner}"));
        return Err(refuse(error.hint("an admin names it as access.settings_workspace in the service's file")));
    }
    change(tx, before, settings).await
}

/// The bounds hold for admins here too: only a whole file moves them.
async fn change(tx: Tx, before: Stored, settings: Settings) -> Result<Applied> {
    let (ctx, mut spec, bounds) = (tx.ctx().clone(), before.spec.0.clone(), before.bounds.0.clone());
    let access = &mut spec.access;
    access.enable_breakglass = settings.enable_breakglass.unwrap_or(access.enable_breakglass);
    access.max_period = settings.max_period.unwrap_or(access.max_period);
    access.mention = settings.mention.unwrap_or(access.mention.clone());
    let plain_key = |error: Error| Error {
        field: error.field.as_deref().map(|key| key.trim_start_matches("access.").to_owned()),
        ..error
    };
    validate::check(&spec, ctx.kernel().config()).map_err(plain_key)?;
    bounds.check(&before.spec, &spec).map_err(|error| {
        let error = plain_key(error).hint("an admin moves that bound by applying the service's whole file");
        ctx.refuse(error, Audit::new("service.updated", &spec.id).service(&spec.id))
    })?;
    service::save(tx, Some(before), spec, bounds).await
}
