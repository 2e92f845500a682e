//! Tags, tag bindings and projects. Lockhouse keeps all three as tags: `NAME`, `KEY=VALUE` and `project=NAME`.

use axum::extract::State;
use lockhouse_domain::Result;
use lockhouse_infra::workspaces::{self, Edit, Workspace};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    ids,
    wire::{Data, Query, Reply, Resource, no_content, whole},
    workspaces::Found,
};
use crate::{App, Routes};

const PROJECT: &str = "project=";

pub fn router() -> Routes {
    let names = "/api/v2/workspaces/{workspace_id}/relationships/tags";
    let bindings = "/api/v2/workspaces/{workspace_id}/tag-bindings";
    Routes::new()
        .get(names, list_names)
        .post(names, add_names)
        .delete(names, remove_names)
        .get(bindings, async |Found(_, workspace): Found| list_bindings(&workspace))
        .patch(bindings, add_bindings)
}

/// A tag has a name, and a binding a key and perhaps a value.
#[derive(Default, Deserialize)]
struct Tag {
    #[serde(alias = "key")]
    name: Option<String>,
    value: Option<String>,
}

impl Tag {
    fn text(self) -> String {
        joined(&self.name.unwrap_or_default(), self.value.as_deref())
    }
}

fn joined(key: &str, value: Option<&str>) -> String {
    value.filter(|value| !value.is_empty()).map_or_else(|| key.to_owned(), |value| format!("{key}={value}"))
}

pub fn names(workspace: &Workspace) -> Vec<&str> {
    workspace.tags.iter().map(String::as_str).filter(|tag| !tag.contains('=')).collect()
}

pub fn project(workspace: &Workspace) -> Option<&str> {
    workspace.tags.iter().find_map(|tag| tag.strip_prefix(PROJECT))
}

/// A workspace's tags with those that a request to create or change it brings. `None` if it brings none.
pub fn after<A>(before: Option<&Workspace>, sent: &Resource<A>) -> Result<Option<Vec<String>>> {
    let related = ["tags", "tag-bindings"].into_iter().filter_map(|name| sent.relationships[name]["data"].as_array());
    let tag = |resource: &Value| Tag::deserialize(&resource["attributes"]).unwrap_or_default().text();
    let mut added: Vec<_> = related.flatten().map(tag).collect();
    added.extend(sent.related("project").map(ids::project_of).transpose()?.map(|name| format!("{PROJECT}{name}")));
    Ok((!added.is_empty()).then(|| [before.map(|it| it.tags.to_vec()).unwrap_or_default(), added].concat()))
}

/// A wanted tag with no value is met by any binding of that key.
pub fn filter(query: &Query) -> Result<impl Fn(&[String]) -> bool + use<>> {
    let mut wanted: Vec<_> = query.list("search[tags]").map(str::to_owned).collect();
    for (name, key) in query.0.iter().filter(|(name, _)| name.starts_with("filter[tagged][") && name.ends_with("[key]"))
    {
        wanted.push(joined(key, query.get(&name.replace("[key]", "[value]"))));
    }
    wanted.extend(
        query.get("filter[project][id]").map(ids::project_of).transpose()?.map(|name| format!("{PROJECT}{name}")),
    );
    let excluded: Vec<_> = query.list("search[exclude-tags]").map(str::to_owned).collect();
    Ok(move |tags: &[String]| {
        let has = |wanted: &String| {
            tags.iter().any(|tag| tag == wanted || tag.split_once('=').is_some_and(|(key, _)| key == wanted))
        };
        wanted.iter().all(has) && !excluded.iter().any(has)
    })
}

async fn list_names(Found(_, workspace): Found) -> Reply {
    let tag = |name| json!({ "type": "tags", "id": name, "attributes": { "name": name } });
    whole(names(&workspace).into_iter().map(tag).collect())
}

fn list_bindings(workspace: &Workspace) -> Reply {
    let binding = |tag: &String| {
        let (key, value) = tag.split_once('=').unwrap_or((tag, ""));
        json!({ "type": "tag-bindings", "id": tag, "attributes": { "key": key, "value": value } })
    };
    whole(workspace.tags.iter().map(binding).collect())
}

async fn set(Found(ctx, workspace): &Found, app: &App, tags: Vec<String>) -> Result<Workspace> {
    workspaces::update(ctx, &app.infra, &workspace.name, Edit { tags: Some(tags), ..Edit::default() }).await
}

async fn add(found: &Found, app: &App, sent: Vec<Resource<Tag>>) -> Result<Workspace> {
    set(found, app, found.1.tags.iter().cloned().chain(sent.into_iter().map(|tag| tag.attributes.text())).collect())
        .await
}

async fn add_names(found: Found, State(app): State<App>, Data(sent): Data<Vec<Resource<Tag>>>) -> Reply {
    add(&found, &app, sent).await?;
    no_content()
}

async fn add_bindings(found: Found, State(app): State<App>, Data(sent): Data<Vec<Resource<Tag>>>) -> Reply {
    list_bindings(&add(&found, &app, sent).await?)
}

async fn remove_names(found: Found, State(app): State<App>, Data(sent): Data<Vec<Value>>) -> Reply {
    let is_named = |tag: &String| sent.iter().any(|it| it["id"] == *tag || it["attributes"]["name"] == *tag);
    set(&found, &app, found.1.tags.iter().filter(|tag| !is_named(tag)).cloned().collect()).await?;
    no_content()
}
