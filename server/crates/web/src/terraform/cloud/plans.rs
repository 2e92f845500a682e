//! A run's plan and apply, and the plan as JSON.

use axum::{extract::Path, http::header, response::IntoResponse};
use lockhouse_domain::{Error, Result, RunId};
use lockhouse_infra::runs;
use serde_json::{Map, Value, json};

use super::{
    ids,
    logs::Phase,
    run_view,
    wire::{Origin, Reply, one},
};
use crate::{Caller, Param, Routes};

pub fn router() -> Routes {
    Routes::new()
        .get("/api/v2/plans/{plan}", plan)
        .get("/api/v2/applies/{apply}", apply)
        .get("/api/v2/plans/{plan}/json-output", json_of_plan)
        .get("/api/v2/plans/{plan}/json-output-redacted", json_to_render)
        .get("/api/v2/runs/{run}/plan/json-output", json_of_run)
}

async fn plan(Caller(ctx): Caller, Path(id): Path<String>, origin: Origin) -> Reply {
    one(run_view::phase(&ctx, &origin, &runs::get(&ctx, &ids::run_of("plan", &id)?).await?, Phase::Plan)?)
}

async fn apply(Caller(ctx): Caller, Path(id): Path<String>, origin: Origin) -> Reply {
    one(run_view::phase(&ctx, &origin, &runs::get(&ctx, &ids::run_of("apply", &id)?).await?, Phase::Apply)?)
}

fn as_json(bytes: Vec<u8>) -> Reply {
    Ok(([(header::CONTENT_TYPE, "application/json")], bytes).into_response())
}

async fn json_of_plan(Caller(ctx): Caller, Path(id): Path<String>) -> Reply {
    as_json(runs::plan_json(&ctx, &ids::run_of("plan", &id)?).await?)
}

async fn json_of_run(Caller(ctx): Caller, Param(id): Param<RunId>) -> Reply {
    as_json(runs::plan_json(&ctx, &id).await?)
}

/// What `show PLAN` draws. The CLI hides the sensitive values, so this needs the same right as the plan's own JSON.
async fn json_to_render(Caller(ctx): Caller, Path(id): Path<String>) -> Reply {
    let plan = runs::plan_json(&ctx, &ids::run_of("plan", &id)?).await?;
    as_json(tokio::task::spawn_blocking(move || renderable(&plan)).await.map_err(Error::internal)??)
}

/// The providers' schemas are not kept, so each attribute is declared as of any type, and is drawn by its value.
fn renderable(plan: &[u8]) -> Result<Vec<u8>> {
    let mut plan: Value = serde_json::from_slice(plan).map_err(|_| Error::internal("a stored plan is not JSON"))?;
    let mut schemas = json!({});
    for resource in ["resource_changes", "resource_drift"].iter().filter_map(|list| plan[list].as_array()).flatten() {
        let text = |name: &str| resource[name].as_str().unwrap_or_default();
        let group = if text("mode") == "data" { "data_source_schemas" } else { "resource_schemas" };
        let attributes = &mut schemas[text("provider_name")][group][text("type")]["block"]["attributes"];
        let sides = ["before", "after", "after_unknown"].map(|side| resource["change"][side].as_object());
        for name in sides.into_iter().flatten().flat_map(Map::keys) {
            attributes[name] = json!({ "type": "dynamic" });
        }
    }
    let mut drawn = json!({
        "plan_format_version": plan["format_version"], "provider_format_version": "1.0", "provider_schemas": schemas,
    });
    for part in ["resource_changes", "resource_drift", "output_changes", "relevant_attributes"] {
        drawn[part] = plan[part].take();
    }
    Ok(drawn.to_string().into_bytes())
}
