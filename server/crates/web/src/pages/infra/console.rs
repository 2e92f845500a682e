//! The demo's stand-in for a cloud's console. It edits the inputs of `terraform_data`, which exist only in state.

use lockhouse_app::{Form, Section, pages::console as page};
use lockhouse_domain::{Error, Result, WorkspaceName, text};
use lockhouse_infra::{state, workspaces};
use lockhouse_kernel::Permission;
use serde_json::Value;

use super::{views, workspace_path};
use crate::{PageResult, Param, Posted, Routes, Visitor, pages::permit};

pub fn router() -> Routes {
    Routes::new().page("/workspaces/{workspace}/console", show).form("/workspaces/{workspace}/console", change)
}

/// The name of each, and a pointer to its instance's attributes, and its key.
fn settings(state: &Value) -> Vec<(String, String, String)> {
    let mut found = Vec::new();
    for (r, resource) in state["resources"].as_array().into_iter().flatten().enumerate() {
        for (i, instance) in resource["instances"].as_array().into_iter().flatten().enumerate() {
            let parts =
                [&resource["module"], &resource["name"], &instance["index_key"]].into_iter().filter_map(Value::as_str);
            let name = parts.collect::<Vec<_>>().join(".");
            let inputs = instance["attributes"]["input"]["value"].as_object().into_iter().flatten();
            let numbers = inputs.filter(|(_, value)| value.is_number());
            found.extend(numbers.map(|(key, _)| {
                (format!("{name}: {key}"), format!("/resources/{r}/instances/{i}/attributes"), key.clone())
            }));
        }
    }
    found
}

async fn read_state(visitor: &Visitor, name: &WorkspaceName) -> Result<Value> {
    serde_json::from_slice(&state::pull(&visitor.ctx, name, None).await?.whole().await?).map_err(Error::internal)
}

fn only_in_demo(visitor: &Visitor) -> Result<()> {
    if visitor.demo_accounts().is_empty() { Err(Error::not_found("that page")) } else { Ok(()) }
}

async fn model(visitor: &Visitor, name: &WorkspaceName, form: Form) -> Result<page::Model> {
    let workspace = workspaces::get(&visitor.ctx, name).await?;
    only_in_demo(visitor)?;
    let change = permit(visitor.ctx.check(Permission::WriteState, &workspace.service));
    let state = if change.is_allowed() { read_state(visitor, name).await? } else { Value::Null };
    let now = |(name, pointer, key): (String, String, String)| {
        Some((name, state.pointer(&pointer)?["input"]["value"][key].to_string()))
    };
    Ok(page::Model {
        head: views::head(&workspace),
        settings: settings(&state).into_iter().filter_map(now).collect(),
        form,
        change,
    })
}

async fn show(visitor: Visitor, Param(name): Param<WorkspaceName>) -> PageResult {
    visitor.show(Section::Infrastructure, page::render, &model(&visitor, &name, Form::default()).await?).await
}

async fn change(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    state::authorize_push(&visitor.ctx, &name).await?;
    only_in_demo(&visitor)?;
    let outcome = async {
        let mut state = read_state(&visitor, &name).await?;
        let chosen = settings(&state).into_iter().find(|(name, ..)| name == form.get("setting"));
        let (_, pointer, key) = chosen.ok_or_else(|| Error::invalid("setting", "choose a setting"))?;
        let value: u32 = form.get("value").trim().parse().map_err(|_| {
            Error::invalid("value", format!("{} is not a whole number", text::quoted(form.get("value"))))
        })?;
        for side in ["input", "output"] {
            if let Some(place) = state.pointer_mut(&format!("{pointer}/{side}/value/{key}")) {
                *place = value.into();
            }
        }
        state["serial"] = (state["serial"].as_i64().unwrap_or_default() + 1).into();
        state::push(&visitor.ctx, &name, state.to_string().into_bytes().into(), false).await
    };
    match outcome.await {
        Ok(_) => {
            visitor
                .done(
                    &workspace_path(&name, "/drift"),
                    "Changed it. A check will find it once you open your access from the inbox and release it. Or check at once.",
                )
                .await
        }
        Err(error) => {
            visitor
                .show_refused(
                    &error,
                    Section::Infrastructure,
                    page::render,
                    &model(&visitor, &name, form.refused(&error)).await?,
                )
                .await
        }
    }
}
