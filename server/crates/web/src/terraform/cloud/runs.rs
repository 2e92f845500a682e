//! Queueing, reading and deciding runs.

use axum::{
    extract::{Request, State},
    http::StatusCode,
    response::IntoResponse,
};
use lockhouse_api::SecretText;
use lockhouse_domain::{Error, Result, RunId};
use lockhouse_execution::PlanMode;
use lockhouse_infra::{
    runs::{
        self, Extras, LARGEST_PAGE, NewRun, Options,
        uploads::{self, Purpose},
    },
    workspaces,
};
use serde::Deserialize;
use serde_json::json;

use super::{
    logs::{Phase, how_to_give_the_code},
    run_view,
    wire::{Data, Origin, Query, Reply, Resource, created, remark, reply, whole},
    workspace_edit::Client,
    workspaces::{Found, applies_by_itself, resource as workspace_resource},
};
use crate::{App, Caller, Param, Routes};

pub fn router() -> Routes {
    Routes::new()
        .post("/api/v2/runs", create)
        .get("/api/v2/workspaces/{workspace_id}/runs", list)
        .get("/api/v2/runs/{run}", show)
        .get("/api/v2/runs/{run}/run-events", events)
        .post("/api/v2/runs/{run}/actions/apply", apply)
        .post("/api/v2/runs/{run}/actions/discard", discard)
        .post("/api/v2/runs/{run}/actions/cancel", cancel)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Attributes {
    message: Option<String>,
    auto_apply: Option<bool>,
    plan_only: Option<bool>,
    save_plan: Option<bool>,
    is_destroy: Option<bool>,
    refresh: Option<bool>,
    refresh_only: Option<bool>,
    target_addrs: Option<Vec<String>>,
    replace_addrs: Option<Vec<String>>,
    variables: Option<Vec<RunVariable>>,
    allow_config_generation: Option<bool>,
    invoke_action_addrs: Option<Vec<String>>,
    terraform_version: Option<String>,
}

/// Older clients write these keys with a capital.
#[derive(Deserialize)]
struct RunVariable {
    #[serde(alias = "Key")]
    key: String,
    #[serde(alias = "Value")]
    value: SecretText,
}

impl Attributes {
    fn mode(&self) -> Result<PlanMode> {
        match (self.is_destroy, self.refresh_only) {
            (Some(true), Some(true)) => Err(Error::invalid("is-destroy", "a run either destroys or only refreshes")),
            (Some(true), _) => Ok(PlanMode::Destroy),
            (_, Some(true)) => Ok(PlanMode::RefreshOnly),
            _ => Ok(PlanMode::Normal),
        }
    }

    /// A run that passed one of these over would do something else than was asked.
    fn refuse_unsupported(&self) -> Result<()> {
        let refuse = |field, message, hint| Err(Error::invalid(field, message).hint(hint));
        if self.allow_config_generation == Some(true) {
            let hint = "Lockhouse writes and proves that code itself: lockhouse import WORKSPACE ADDRESS ID";
            return refuse("allow-config-generation", "a remote run cannot generate configuration", hint);
        }
        if self.invoke_action_addrs.as_ref().is_some_and(|addresses| !addresses.is_empty()) {
            return refuse("invoke-action-addrs", "a remote run cannot invoke actions", "trigger them from a resource");
        }
        if self.terraform_version.is_some() {
            let hint = "to try another: lockhouse upgrade WORKSPACE --to VERSION";
            return refuse("terraform-version", "a run uses its workspace's engine", hint);
        }
        Ok(())
    }
}

async fn create(Caller(ctx): Caller, Client(client): Client, Data(sent): Data<Resource<Attributes>>) -> Reply {
    let id = sent.related("workspace").ok_or_else(|| Error::invalid("workspace", "a run needs a workspace"))?;
    let workspace = workspaces::get_by_id(&ctx, &id.parse()?).await?;
    let upload = match sent.related("configuration-version") {
        Some(id) => Some(uploads::get(&ctx, &id.parse()?).await?),
        None => uploads::awaiting_run(&ctx, &workspace).await?,
    };
    let sent = sent.attributes;
    sent.refuse_unsupported()?;
    let plan_only = sent.plan_only == Some(true) || upload.as_ref().is_some_and(|it| it.purpose == Purpose::Plan);
    let upload = upload.map(|upload| upload.id);
    // A CLI makes one run of each upload, and repeats a request whose answer it has missed.
    let key = upload.as_ref().filter(|_| client.is_some()).map(ToString::to_string);
    let options = Options {
        mode: sent.mode()?,
        targets: sent.target_addrs.unwrap_or_default(),
        replace: sent.replace_addrs.unwrap_or_default(),
        message: sent.message.or(client.map(|client| format!("From the {client} CLI"))).unwrap_or_default(),
        auto_confirm: !plan_only && sent.auto_apply.unwrap_or(applies_by_itself(&workspace)),
        upload,
        skip_refresh: sent.refresh == Some(false),
        saved: !plan_only && sent.save_plan == Some(true),
        stock_cli: true,
        ..Options::default()
    };
    let variables = sent.variables.into_iter().flatten().map(|it| (it.key, it.value.expose().to_owned())).collect();
    let run =
        runs::create_with(&ctx, &workspace.name, NewRun { plan_only, options }, Extras { key, variables }).await?;
    created(run_view::run(&ctx, &run))
}

async fn list(Found(ctx, workspace): Found, query: Query) -> Reply {
    let newest = runs::list(&ctx, &workspace.name, None, LARGEST_PAGE).await?;
    let mut all: Vec<_> = newest.iter().map(|run| run_view::run(&ctx, run)).collect();
    if query.get("filter[status]").is_some() {
        all.retain(|run| query.list("filter[status]").any(|wanted| run["attributes"]["status"] == wanted));
    }
    let (page, shown) = query.page(all)?;
    page.reply(shown)
}

async fn show(Caller(ctx): Caller, Param(id): Param<RunId>, origin: Origin, query: Query) -> Reply {
    let (run, mut included) = (runs::get(&ctx, &id).await?, Vec::new());
    for wanted in ["plan", "apply", "workspace"].into_iter().filter(|name| query.list("include").any(|it| it == *name))
    {
        included.push(match wanted {
            "plan" => run_view::phase(&ctx, &origin, &run, Phase::Plan)?,
            "apply" => run_view::phase(&ctx, &origin, &run, Phase::Apply)?,
            _ => workspace_resource(&ctx, &workspaces::get(&ctx, &run.workspace).await?).await?,
        });
    }
    Ok(reply(StatusCode::OK, &json!({ "data": run_view::run(&ctx, &run), "included": included })))
}

/// The `cloud` backend looks here for warnings about run tasks, which Lockhouse does not have.
async fn events(Caller(ctx): Caller, Param(id): Param<RunId>) -> Reply {
    runs::get(&ctx, &id).await?;
    whole(Vec::new())
}

async fn apply(Caller(ctx): Caller, State(app): State<App>, Param(id): Param<RunId>, request: Request) -> Reply {
    runs::confirm(&ctx, &id, None, &remark(request, "comment").await?).await.map_err(|error| {
        if error.field.as_deref() == Some("code") { error.hint(how_to_give_the_code(&app, &id)) } else { error }
    })?;
    Ok(StatusCode::ACCEPTED.into_response())
}

async fn discard(Caller(ctx): Caller, Param(id): Param<RunId>, request: Request) -> Reply {
    runs::discard(&ctx, &id, &remark(request, "comment").await?).await?;
    Ok(StatusCode::ACCEPTED.into_response())
}

async fn cancel(Caller(ctx): Caller, Param(id): Param<RunId>, request: Request) -> Reply {
    runs::cancel(&ctx, &id, &remark(request, "comment").await?).await?;
    Ok(StatusCode::ACCEPTED.into_response())
}
