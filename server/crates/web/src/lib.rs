//! Lockhouse's HTTP doors: pages, the JSON API and the state backend.
//!
//! A request passes through `observe` (its id, headers, log line and metrics), then `routing` (which admits only what
//! is in the route table), then for a page `auth::door` (session and CSRF), and reaches its handler.

mod admission;
mod app;
mod assets;
mod auth;
mod doctor;
mod download;
mod error;
mod fields;
#[doc(hidden)]
pub mod fuzzing;
mod headers;
mod hooks;
mod insights;
mod json;
mod listen;
mod metrics;
mod observe;
mod pages;
mod param;
mod registry;
mod routing;
mod search;
mod state_body;
mod terraform;
mod tls;
mod well_known;
mod workers;

pub use admission::serve_admission;
pub use app::{App, AppSettings, link_url};
pub use auth::{Caller, Guest, Visitor};
pub use error::{ApiError, PageError, PageResult, status_of};
pub use fields::{Asked, Fields, Posted, Upload};
pub use json::checkup;
pub use lockhouse_app::DemoAccount;
pub use param::Param;
pub use routing::{Door, Route, Routes};
pub use tls::Tls;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

fn all_routes() -> Routes {
    Routes::new()
        .merge(assets::router())
        .merge(Routes::documented(json::router(), &json::document()))
        .merge(hooks::router())
        .merge(metrics::router())
        .merge(well_known::router())
        .merge(registry::router())
        .merge(pages::router())
        .merge(terraform::cloud::router())
        .merge(terraform::http_backend::router())
        .merge(terraform::login::router())
        .merge(workers::router())
        .merge(backend_routes())
}

fn backend_routes() -> Routes {
    let for_state = terraform::router().merge(terraform::cloud::gateway::router()).behind(Door::Backend);
    for_state.merge(registry::modules::for_runs())
}

/// Everything that the server answers.
pub fn routes() -> Vec<Route> {
    all_routes().into_table()
}

/// Serves every route, until `app.shutdown` is cancelled and open requests have ended.
pub async fn serve(app: App, listener: TcpListener, tls: Option<Tls>) {
    listen::serve(listener, tls, all_routes().into_router(&app), app.shutdown.clone()).await;
}

/// Serves the state backend alone. Runs need it after the public listener has closed, to save their state.
pub async fn serve_backend(app: App, listener: TcpListener, stop: CancellationToken) {
    listen::serve(listener, None, backend_routes().into_router(&app), stop).await;
}
