//! Approval without a review, for whoever PagerDuty says is on call. Any doubt leaves the request to a person.

use std::time::Duration;

use lockhouse_domain::{Secret, text::shortened};
use lockhouse_kernel::{
    Ctx,
    catalogue::{OnCall, ServiceSpec},
    config::PagerDuty,
    outbound::{self, Silence},
};
use reqwest::Method;
use serde_json::Value;

use super::Request;

const TIME_LIMIT: Duration = Duration::from_secs(8);
const PAGE: usize = 100;

/// `None` where the service has no such rule for these roles. Otherwise the shift, or why it does not count.
pub(super) async fn verdict(ctx: &Ctx, spec: &ServiceSpec, request: &Request) -> Option<Result<String, String>> {
    let (rule, pagerduty) = (spec.access.on_call.as_ref()?, ctx.kernel().config().pagerduty.as_ref()?);
    let (covered, uncovered): (Vec<_>, Vec<_>) =
        request.role_names().into_iter().partition(|name| rule.roles.contains(name));
    if covered.is_empty() || request.break_glass {
        return None;
    }
    Some(match (uncovered.first(), rule.max_period, ctx.person()?.address()) {
        (Some(role), ..) => Err(format!("being on call does not cover {role}")),
        (_, Some(longest), _) if request.period > longest => Err(format!("being on call covers {longest} at most")),
        _ if request.asked_start.is_some() => Err("being on call covers only access that starts now".to_owned()),
        (.., None) => Err("the account has no e-mail address to look up in PagerDuty".to_owned()),
        (.., Some(address)) => {
            let found = tokio::time::timeout(TIME_LIMIT, shift_of(pagerduty, rule, address)).await;
            match found.unwrap_or_else(|_| Err("it took too long".to_owned())) {
                Ok(shift) => {
                    shift.ok_or_else(|| format!("PagerDuty does not list {address} as on call for this service"))
                }
                Err(cause) => {
                    tracing::warn!(cause, "cannot ask PagerDuty who is on call");
                    Err(format!("PagerDuty could not be asked: {cause}"))
                }
            }
        }
    })
}

/// PagerDuty combines filters with "and", so schedules and policies are asked for apart.
async fn shift_of(pagerduty: &PagerDuty, rule: &OnCall, address: &str) -> Result<Option<String>, String> {
    for (kind, ids) in [("schedule", &rule.schedules), ("escalation_policy", &rule.escalation_policies)] {
        let counts = |shift: &&Value| {
            shift["user"]["email"].as_str().is_some_and(|email| email.to_lowercase() == address.to_lowercase())
                && shift["escalation_level"].as_u64().is_some_and(|level| level <= rule.max_level.into())
                && ids.iter().any(|id| shift[kind]["id"] == id.as_str())
        };
        let (mut offset, mut has_more) = (0, !ids.is_empty());
        while has_more {
            let page = page(pagerduty, kind, ids, offset).await?;
            let shifts = page["oncalls"].as_array().ok_or("its answer lists no shifts")?;
            if let Some(shift) = shifts.iter().find(counts) {
                let name = shift[kind]["summary"].as_str().or(shift[kind]["id"].as_str()).unwrap_or_default();
                return Ok(Some(format!(
                    "on call for {} at level {}",
                    shortened(&name.replace(char::is_control, " "), 100),
                    shift["escalation_level"]
                )));
            }
            (offset, has_more) = (offset + shifts.len(), page["more"] == true && !shifts.is_empty());
        }
    }
    Ok(None)
}

async fn page(pagerduty: &PagerDuty, kind: &str, ids: &[String], offset: usize) -> Result<Value, String> {
    let cause = |silence: Silence| silence.cause;
    let filter: Vec<_> = ids.iter().map(|id| (format!("{kind}_ids[]"), id)).collect();
    let request =
        outbound::request(Method::GET, &format!("{}/oncalls", pagerduty.url.trim_end_matches('/'))).map_err(cause)?;
    let request = request
        .header("Authorization", format!("Token token={}", pagerduty.token.as_ref().map_or("", Secret::expose)))
        .header("Accept", "application/vnd.pagerduty+json;version=2")
        .query(&filter)
        .query(&[("include[]", "users")])
        .query(&[("limit", PAGE), ("offset", offset)]);
    let answer = outbound::send(request).await.map_err(cause)?;
    if answer.is_success() { Ok(answer.json()) } else { Err(format!("it answered with status {}", answer.status)) }
}
