//! Unmanaged and managed mode. The switch-over itself is a command, since the server is stopped for it.

use axum::{Json, extract::State};
use lockhouse_api::switch_over as wire;
use lockhouse_domain::{Error, UserName};
use lockhouse_infra::switch_over;
use lockhouse_kernel::identity::{
    User,
    managed::{self, Standing},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Reply, extract::Input};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_switch_over)).routes(routes!(link_identity))
}

fn account(user: User, is_managed: bool) -> wire::LocalAccount {
    let standing = Standing::of(&user, is_managed).to_string();
    wire::LocalAccount { name: user.name.to_string(), standing, identity: user.awaited_name }
}

/// Show the mode and the local accounts, with a draft of the plan for the switch-over (admins)
#[utoipa::path(get, path = "/api/v1/switch-over", tag = "system", responses((status = OK, body = wire::SwitchOver)))]
async fn get_switch_over(Caller(ctx): Caller, State(app): State<App>) -> Reply<wire::SwitchOver> {
    let switch_over::Standing { is_managed, local_accounts, draft } = switch_over::standing(&ctx, &app.infra).await?;
    Ok(Json(wire::SwitchOver {
        mode: if is_managed { "managed" } else { "unmanaged" }.to_owned(),
        local_accounts: local_accounts.into_iter().map(|user| account(user, is_managed)).collect(),
        draft,
    }))
}

/// In managed mode, give a local account to whoever signs in under a name (admins)
#[utoipa::path(put, path = "/api/v1/users/{name}/identity", tag = "people", params(("name" = String, Path)),
    request_body = wire::AccountIdentity, responses((status = OK, body = wire::LocalAccount)))]
async fn link_identity(
    Caller(ctx): Caller,
    Param(name): Param<UserName>,
    Input(given): Input<wire::AccountIdentity>,
) -> Reply<wire::LocalAccount> {
    let identity = given.identity.parse().map_err(|error: Error| error.field("identity"))?;
    Ok(Json(account(managed::link(&ctx, &name, &identity).await?, true)))
}
