//! The Infrastructure section: workspaces, with their runs, variables, settings and state.

mod console;
mod contracts;
pub(super) mod drift;
mod fabrics;
mod failures;
mod onboarding;
mod policies;
mod proposals;
mod pulls;
mod queue;
mod reach;
mod registry;
mod run;
mod run_actions;
mod run_log;
mod runs;
mod sandboxes;
mod settings;
mod state;
mod state_versions;
mod upgrades;
mod variable_sets;
mod variables;
pub(super) mod views;
mod workspaces;

use axum::{
    http::header,
    response::{IntoResponse, Redirect, Response},
};
use lockhouse_app::Paging;
use lockhouse_domain::{Error, Result, WorkspaceName, text::quoted};

pub(super) use self::workspaces::rows as workspace_rows;
use crate::{Fields, Routes};

const PAGE: i64 = 50;

pub fn router() -> Routes {
    let areas = [
        workspaces::router(),
        settings::router(),
        variables::router(),
        runs::router(),
        run::router(),
        run_actions::router(),
        run_log::router(),
        variable_sets::router(),
        policies::router(),
        failures::router(),
        queue::router(),
        sandboxes::router(),
        drift::router(),
        proposals::router(),
        contracts::router(),
        fabrics::router(),
        upgrades::router(),
        registry::router(),
        console::router(),
        pulls::router(),
        onboarding::router(),
        state::router(),
        state_versions::router(),
    ];
    areas.into_iter().fold(Routes::new(), Routes::merge)
}

fn workspace_path(name: &WorkspaceName, tail: &str) -> String {
    format!("/workspaces/{name}{tail}")
}

/// Pages link only inside the portal. A stored address outside it is reached through here.
fn lead_to(address: Option<&str>) -> crate::PageResult {
    let url = address
        .and_then(|address| url::Url::parse(address).ok())
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    Ok(Redirect::to(url.ok_or_else(|| Error::not_found("that link"))?.as_str()).into_response())
}

fn number(fields: &Fields, name: &str) -> Result<Option<i64>> {
    let parse = |text: &str| {
        text.parse().map_err(|_| Error::invalid(name, format!("{name} must be a number, not {}", quoted(text))))
    };
    fields.filled(name).map(parse).transpose()
}

/// Cuts a list that was loaded with one item more than a page, and says where the next page starts.
fn paged<T>(items: &mut Vec<T>, before: Option<i64>, cursor: impl Fn(&T) -> i64) -> Paging {
    let has_older = items.len() > PAGE as usize;
    items.truncate(PAGE as usize);
    Paging {
        older: items.last().filter(|_| has_older).map(|last| cursor(last).to_string()),
        has_newer: before.is_some(),
    }
}

/// `file_name` is made of validated names and ids only.
fn download(file_name: &str, content_type: &str, body: impl IntoResponse) -> Response {
    let disposition = format!("attachment; filename=\"{file_name}\"");
    ([(header::CONTENT_TYPE, content_type), (header::CONTENT_DISPOSITION, &disposition)], body).into_response()
}
