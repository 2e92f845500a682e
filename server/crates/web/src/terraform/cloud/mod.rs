//! HCP Terraform's API under `/api/v2`, as far as the `cloud` block, the `remote` backend and API clients need it.
//!
//! A service is an organization. Handlers translate to the same operations as every other door.

pub mod gateway;
pub mod ids;
mod logs;
mod organizations;
mod outputs;
mod plans;
mod run_view;
mod runs;
mod state;
pub mod tags;
mod uploads;
mod variables;
pub mod wire;
mod workspace_edit;
mod workspaces;

use crate::Routes;

pub const PATH: &str = "/api/v2/";

pub fn router() -> Routes {
    let areas = [
        organizations::router(),
        workspaces::router(),
        tags::router(),
        variables::router(),
        uploads::router(),
        runs::router(),
        plans::router(),
        logs::router(),
        state::router(),
        outputs::router(),
    ];
    areas.into_iter().fold(Routes::new(), Routes::merge).around(wire::dialect)
}
