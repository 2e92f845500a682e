//! The JSON API under `/api/v1`. Handlers read a wire type, call one service, and map the result by hand.

mod access;
mod audit;
mod changes;
mod connections;
mod contracts;
mod document;
mod drift;
pub mod extract;
mod fabrics;
mod failures;
mod insights;
mod issuer;
mod mesh;
mod modules;
mod operations;
mod people;
mod policies;
mod pools;
mod proposals;
mod providers;
mod pulls;
mod reports;
mod repositories;
mod runs;
mod sandboxes;
mod search;
mod services;
mod state;
mod status;
mod switch_over;
mod upgrades;
mod variable_sets;
mod workspaces;

use axum::Router;
pub use document::document;
pub use status::checkup;
use utoipa_axum::router::OpenApiRouter;

use crate::{ApiError, App};

type Reply<T> = Result<axum::Json<T>, ApiError>;
type Done = Result<axum::http::StatusCode, ApiError>;
type Created<T> = Result<(axum::http::StatusCode, axum::Json<T>), ApiError>;

fn created<T>(value: T) -> Created<T> {
    Ok((axum::http::StatusCode::CREATED, axum::Json(value)))
}

fn operations() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .merge(document::routes())
        .merge(people::routes())
        .merge(services::routes())
        .merge(workspaces::routes())
        .merge(runs::routes())
        .merge(state::routes())
        .merge(pools::routes())
        .merge(variable_sets::routes())
        .merge(issuer::routes())
        .merge(failures::routes())
        .merge(policies::routes())
        .merge(sandboxes::routes())
        .merge(drift::routes())
        .merge(proposals::routes())
        .merge(contracts::routes())
        .merge(fabrics::routes())
        .merge(upgrades::routes())
        .merge(mesh::routes())
        .merge(modules::routes())
        .merge(providers::routes())
        .merge(pulls::routes())
        .merge(repositories::routes())
        .merge(access::routes())
        .merge(operations::routes())
        .merge(audit::routes())
        .merge(reports::routes())
        .merge(insights::routes())
        .merge(search::routes())
        .merge(connections::routes())
        .merge(status::routes())
        .merge(switch_over::routes())
}

pub fn router() -> Router<App> {
    operations().into()
}
