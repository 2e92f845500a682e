//! A draft policy, tried on past plans.

use lockhouse_domain::{Error, ErrorKind, Result, ServiceId};
use lockhouse_kernel::{Audit, Ctx, Permission, blobs};
use lockhouse_policy::Files;

use super::check;
use crate::{
    Infra,
    runs::{self, Run},
    workspaces,
};

const MOST_PLANS: i64 = 20;
const LARGEST_DRAFT: usize = 256 * 1024;

pub struct Tried {
    pub run: Run,
    pub denials: Vec<String>,
    pub warnings: Vec<String>,
    pub error: Option<String>,
}

/// A policy can read all of a plan, so this takes only the plans of services whose state the caller may read. It stops
/// at the first that gives an error.
pub async fn trial(ctx: &Ctx, infra: &Infra, draft: &str, service: Option<&ServiceId>) -> Result<Vec<Tried>> {
    service.iter().try_for_each(|service| ctx.authorize(Permission::ReadState, service))?;
    if draft.len() > LARGEST_DRAFT {
        return Err(Error::new(ErrorKind::TooLarge, "the policy is larger than the limit of 256 KiB").field("policy"));
    }
    let (kernel, files) = (ctx.kernel(), Files::from([("draft.rego".to_owned(), draft.to_owned())]));
    infra
        .evaluator
        .evaluate(files.clone(), b"{}", serde_json::json!({}))
        .await
        .map_err(|cause| Error::invalid("policy", lockhouse_domain::text::shortened(&cause, 2_000)))?;
    let mut all = Vec::<Tried>::new();
    for run in runs::with_plan_json(ctx, service, MOST_PLANS).await? {
        let Some(blob) = run.json_blob.as_ref().filter(|_| all.iter().all(|tried| tried.error.is_none())) else {
            break;
        };
        let (workspace, plan) =
            (workspaces::store::by_id(ctx.db(), &run.workspace_id).await?, blobs::read(kernel, blob).await?);
        ctx.begin().await?.commit(Audit::new("policy.tried", &run.id).service(&run.service)).await?;
        let facts = check::facts(kernel, &run, &workspace, run.plan_ended_at.unwrap_or(run.created_at)).await?;
        let outcome = infra.evaluator.evaluate(files.clone(), &plan, facts).await;
        let (findings, error) = check::shown(kernel, &workspace, &plan, outcome).await?;
        all.push(Tried { run, denials: findings.denials, warnings: findings.warnings, error });
    }
    Ok(all)
}
