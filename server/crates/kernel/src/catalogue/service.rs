use lockhouse_domain::{Error, Period, Result, ServiceId, text::shortened};

use super::{
    Service, ServiceChanged, ServiceSpec,
    bounds::Bounds,
    differences,
    store::{self, Stored},
    validate,
};
use crate::{Audit, Ctx, Permission, Tx, toml_file::TomlFile};

pub struct Applied {
    pub service: Service,
    pub created: bool,
    pub changed: bool,
    /// What differs from before, a line for each key.
    pub differences: Vec<String>,
}

/// Creates or updates a service from its TOML file. `file_name` is only for messages.
pub async fn apply(ctx: &Ctx, file_name: &str, text: &str) -> Result<Applied> {
    let file_name = shortened(&file_name.replace(char::is_control, " "), 200);
    let file = TomlFile::new(&file_name, text);
    let spec: ServiceSpec = file.parse()?;

    let mut tx = ctx.begin().await?;
    let before = store::find(&mut tx, &spec.id).await?;
    match &before {
        Some(_) => ctx.authorize(Permission::Manage, &spec.id)?,
        None => ctx.authorize_admin("add a service")?,
    }
    if let Some(other) = store::namesake(&mut tx, &spec.id).await? {
        return Err(file.locate(Error::conflict(format!("differs only in case from the service {other}")).field("id")));
    }
    validate::check(&spec, ctx.kernel().config()).map_err(|error| file.locate(error))?;
    let bounds = match &before {
        Some(before) if !ctx.is_admin() => {
            let entry = Audit::new("service.updated", &spec.id).service(&spec.id);
            before.bounds.check(&before.spec, &spec).map_err(|error| ctx.refuse(file.locate(error), entry))?;
            before.bounds.0.clone()
        }
        _ => Bounds::set_by(&spec),
    };
    save(tx, before, spec, bounds).await
}

pub async fn set_destroy_code(ctx: &Ctx, id: &ServiceId, required: bool) -> Result<Service> {
    let mut tx = ctx.begin().await?;
    let before = store::get(&mut tx, id).await?;
    ctx.authorize(Permission::Manage, id)?;
    let (mut spec, bounds) = (before.spec.0.clone(), before.bounds.0.clone());
    spec.runs.destroy_code = required;
    Ok(save(tx, Some(before), spec, bounds).await?.service)
}

/// The most that owners may set `max_period` to.
pub async fn longest_period_allowed(ctx: &Ctx, id: &ServiceId) -> Result<Period> {
    Ok(store::get(ctx.db(), id).await?.bounds.max_period())
}

pub(super) async fn save(mut tx: Tx, before: Option<Stored>, spec: ServiceSpec, bounds: Bounds) -> Result<Applied> {
    let created = before.is_none();
    let code_was_required = before.as_ref().is_none_or(|before| before.spec.runs.destroy_code);
    let glass_was_on = before.as_ref().is_some_and(|before| before.spec.access.enable_breakglass);
    let differences = before.as_ref().map(|before| differences::between(&before.spec, &spec)).unwrap_or_default();
    if let Some(same) = before.filter(|before| *before.spec == spec && *before.bounds == bounds) {
        return Ok(Applied { service: same.into(), created, changed: false, differences });
    }
    let service = store::save(&mut tx, &spec, &bounds).await?;
    tx.publish(&ServiceChanged { service: spec.id.clone() }).await?;
    let action = if created { "service.created" } else { "service.updated" };
    tx.audit(Audit::new(action, &spec.id).service(&spec.id).with("spec", &spec));
    if code_was_required != spec.runs.destroy_code {
        let action = if code_was_required { "service.destroy_code_disabled" } else { "service.destroy_code_enabled" };
        tx.audit(Audit::new(action, &spec.id).service(&spec.id));
    }
    if glass_was_on != spec.access.enable_breakglass {
        let action = if glass_was_on { "service.breakglass_disabled" } else { "service.breakglass_enabled" };
        tx.audit(Audit::new(action, &spec.id).service(&spec.id));
    }
    tx.commit_bookkeeping().await?;
    Ok(Applied { service, created, changed: true, differences })
}

/// The catalogue is open to everyone who is signed in, so that they know whom to ask.
pub async fn get(ctx: &Ctx, id: &ServiceId) -> Result<Service> {
    Ok(store::get(ctx.db(), id).await?.into())
}
