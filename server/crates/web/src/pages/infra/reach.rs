//! The fields that say which workspaces a variable set or a policy set reaches.

use lockhouse_app::{Permit, Reaches};
use lockhouse_domain::Result;
use lockhouse_infra::Reach;
use lockhouse_kernel::{Ctx, Permission};

use super::settings::environment_names;
use crate::{Fields, pages::services_with};

/// Also says whether the caller can make a set at all.
pub(super) async fn choices(ctx: &Ctx) -> Result<(Reaches, Permit)> {
    let reaches = Reaches {
        services: services_with(ctx, Permission::Manage).await?,
        environments: environment_names(ctx).await?,
        all_services: ctx.is_admin(),
    };
    let is_allowed = reaches.all_services || !reaches.services.is_empty();
    Ok((
        reaches,
        if is_allowed {
            Permit::Allowed
        } else {
            Permit::Blocked("Only admins and the owners of a service can do this.".to_owned())
        },
    ))
}

pub(super) fn from(form: &Fields) -> Result<Reach> {
    Ok(Reach { service: form.optional("service")?, environment: form.filled("environment").map(str::to_owned) })
}
