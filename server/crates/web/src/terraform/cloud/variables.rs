//! A workspace's variables.

use axum::extract::Path;
use lockhouse_api::SecretText;
use lockhouse_domain::{Error, Result, Secret, text::quoted};
use lockhouse_infra::variables::{self, NewVariable, Variable, VariableKind};
use lockhouse_kernel::Permission;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    ids,
    wire::{Data, Reply, Resource, created, no_content, one, whole},
    workspaces::Found,
};
use crate::{Routes, json::extract::optional};

pub fn router() -> Routes {
    let (all, single) = ("/api/v2/workspaces/{workspace_id}/vars", "/api/v2/workspaces/{workspace_id}/vars/{variable}");
    Routes::new()
        .get(all, list)
        .post(all, create)
        .get(single, show)
        .patch(single, update)
        .delete(single, delete)
        .get("/api/v2/workspaces/{workspace_id}/all-vars", list_with_sets)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attributes {
    key: Option<String>,
    value: Option<SecretText>,
    category: Option<String>,
    hcl: Option<bool>,
    sensitive: Option<bool>,
}

type Named = Path<(String, String)>;

fn resource(Variable { key, kind, value, hcl, sensitive, .. }: Variable) -> Value {
    let attributes =
        json!({ "key": key, "value": value, "category": kind.as_str(), "hcl": hcl, "sensitive": sensitive });
    json!({ "type": "vars", "id": ids::variable(kind, &key), "attributes": attributes })
}

async fn find(Found(ctx, workspace): &Found, kind: VariableKind, key: &str) -> Result<Option<Variable>> {
    Ok(variables::list(ctx, &workspace.name).await?.into_iter().find(|it| it.kind == kind && it.key == key))
}

async fn by_id(found: &Found, id: &str) -> Result<Variable> {
    let (kind, key) = ids::variable_of(id)?;
    find(found, kind, &key).await?.ok_or_else(|| Error::not_found(format_args!("variable {}", quoted(&key))))
}

async fn check_free(found: &Found, kind: VariableKind, key: &str) -> Result<()> {
    let taken = || {
        Error::invalid("key", format!("{} has a variable {} already", found.1.name, quoted(key)))
            .hint("change that one")
    };
    find(found, kind, key).await?.map_or(Ok(()), |_| Err(taken()))
}

async fn list(Found(ctx, workspace): Found) -> Reply {
    whole(variables::list(&ctx, &workspace.name).await?.into_iter().map(resource).collect())
}

async fn list_with_sets(Found(ctx, workspace): Found) -> Reply {
    whole(
        variables::resolved(&ctx, &workspace.name).await?.into_iter().map(|it| resource(it.winner.variable)).collect(),
    )
}

async fn show(found: Found, Path((_, id)): Named) -> Reply {
    one(resource(by_id(&found, &id).await?))
}

async fn create(found: Found, Data(Resource { attributes: sent, .. }): Data<Resource<Attributes>>) -> Reply {
    let Found(ctx, workspace) = &found;
    ctx.authorize(Permission::Manage, &workspace.service)?;
    let new = NewVariable {
        key: sent.key.unwrap_or_default(),
        kind: optional("category", sent.category)?.unwrap_or(VariableKind::Terraform),
        value: sent.value.map_or_else(|| Secret::new(""), |value| value.0),
        hcl: sent.hcl.unwrap_or_default(),
        sensitive: sent.sensitive.unwrap_or_default(),
    };
    check_free(&found, new.kind, &new.key).await?;
    created(resource(variables::set(ctx, &workspace.name, new).await?))
}

async fn update(
    found: Found,
    Path((_, id)): Named,
    Data(Resource { attributes: sent, .. }): Data<Resource<Attributes>>,
) -> Reply {
    let Found(ctx, workspace) = &found;
    ctx.authorize(Permission::Manage, &workspace.service)?;
    let old = by_id(&found, &id).await?;
    let value = sent.value.map(|value| value.0).or(old.value.map(Secret::new));
    let new = NewVariable {
        key: sent.key.unwrap_or_else(|| old.key.clone()),
        kind: optional("category", sent.category)?.unwrap_or(old.kind),
        value: value
            .ok_or_else(|| Error::invalid("value", "a change to a sensitive variable needs its value again"))?,
        hcl: sent.hcl.unwrap_or(old.hcl),
        sensitive: old.sensitive || sent.sensitive.unwrap_or_default(),
    };
    let is_renamed = (new.kind, &new.key) != (old.kind, &old.key);
    if is_renamed {
        check_free(&found, new.kind, &new.key).await?;
    }
    let changed = variables::set(ctx, &workspace.name, new).await?;
    if is_renamed {
        variables::delete(ctx, &workspace.name, old.kind, &old.key).await?;
    }
    one(resource(changed))
}

async fn delete(Found(ctx, workspace): Found, Path((_, id)): Named) -> Reply {
    let (kind, key) = ids::variable_of(&id)?;
    variables::delete(&ctx, &workspace.name, kind, &key).await?;
    no_content()
}
