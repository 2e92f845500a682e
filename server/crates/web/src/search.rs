//! Looks in every feature for a name or an id, for the page and for the API.

use std::fmt::Display;

use lockhouse_access::requests;
use lockhouse_api::search::{SearchHit, SearchResults};
use lockhouse_domain::{ErrorKind, Result, WorkspaceName};
use lockhouse_infra::{registry, runs, state, workspaces};
use lockhouse_kernel::{Ctx, catalogue};
use url::form_urlencoded::byte_serialize;

const MOST_HITS: usize = 50;
const LONGEST_QUERY: usize = 200;
const LONGEST_DETAIL: usize = 120;

/// As much of what was typed as counts.
pub fn query(typed: &str) -> String {
    typed.trim().chars().take(LONGEST_QUERY).collect()
}

fn hit(kind: &str, folder: &str, name: String, detail: String) -> SearchHit {
    SearchHit { kind: kind.to_owned(), path: format!("/{folder}/{name}"), name, workspace: None, detail }
}

pub async fn find(ctx: &Ctx, typed: &str) -> Result<SearchResults> {
    let query = &query(typed).to_lowercase();
    if query.is_empty() {
        return Ok(SearchResults::default());
    }
    let mut hits = [by_id(ctx, query).await?, by_name(ctx, query).await?].concat();
    let found = if hits.len() > MOST_HITS { Default::default() } else { state::search(ctx, query, MOST_HITS).await? };
    hits.extend(found.resources.into_iter().map(resource));
    if hits.len() <= MOST_HITS {
        hits.extend(by_what_people_wrote(ctx, query).await?);
    }
    let cut_short = hits.len() > MOST_HITS || found.is_partial;
    hits.truncate(MOST_HITS);
    Ok(SearchResults { hits, cut_short })
}

async fn by_name(ctx: &Ctx, query: &str) -> Result<Vec<SearchHit>> {
    let mut hits = Vec::new();
    for (name, description) in workspaces::search(ctx, query, MOST_HITS + 1).await? {
        hits.push(hit("workspace", "workspaces", name.to_string(), description));
    }
    for listed in registry::list(ctx).await? {
        let latest = listed.latest().map(|it| format!("Version {}", it.version)).unwrap_or_default();
        if listed.module.address.to_lowercase().contains(query) {
            hits.push(hit("module", "modules", listed.module.address, latest));
        }
    }
    for spec in catalogue::search(ctx, query).await? {
        hits.push(hit("service", "services", spec.id.to_string(), spec.description));
    }
    // Shorter first, so that a service is not lost behind the many workspaces that are named after it.
    hits.sort_by_key(|hit| (!hit.name.to_lowercase().starts_with(query), hit.name.len()));
    Ok(hits)
}

async fn by_what_people_wrote(ctx: &Ctx, query: &str) -> Result<Vec<SearchHit>> {
    let about = |place: &dyn Display, text: &str| format!("{place}: {}", opening(text));
    let requests = requests::search(ctx, query, MOST_HITS + 1).await?.into_iter();
    let requests =
        requests.map(|(id, service, reason)| hit("request", "access", id.to_string(), about(&service, &reason)));
    let runs = runs::search(ctx, query, MOST_HITS + 1).await?.into_iter().map(|(id, workspace, message)| SearchHit {
        workspace: Some(workspace.to_string()),
        ..hit("run", "runs", id.to_string(), about(&workspace, &message))
    });
    Ok(requests.chain(runs).collect())
}

fn opening(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().chars().take(LONGEST_DETAIL).collect()
}

fn resource((workspace, address): (WorkspaceName, String)) -> SearchHit {
    // The state's page has the keys of modules in its addresses, so only the type and the name are sure to match.
    let filter: String = byte_serialize(state::type_and_name(&address).as_bytes()).collect();
    SearchHit {
        kind: "resource".to_owned(),
        path: format!("/workspaces/{workspace}/state?q={filter}#resources"),
        name: address,
        detail: format!("In {workspace}"),
        workspace: Some(workspace.to_string()),
    }
}

async fn by_id(ctx: &Ctx, query: &str) -> Result<Vec<SearchHit>> {
    let run = if_visible(async { runs::get(ctx, &query.parse()?).await }.await)?.map(|run| SearchHit {
        workspace: Some(run.workspace.to_string()),
        ..hit("run", "runs", run.id.to_string(), format!("{}, by {}", run.workspace, run.author))
    });
    let request = if_visible(async { requests::get(ctx, &query.parse()?).await }.await)?.map(|it| it.request);
    let request =
        request.map(|it| hit("request", "access", it.id.to_string(), format!("{}, by {}", it.service, it.requester)));
    Ok(run.into_iter().chain(request).collect())
}

fn if_visible<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Forbidden) => Ok(None),
        found => found.map(Some),
    }
}
