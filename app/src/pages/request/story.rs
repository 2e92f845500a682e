//! What has happened to a request: in one sentence, as steps, and in full.

use super::{Alert, Decision, GrantState, Model, Review};
use crate::ui::*;
use crate::{Act, RequestStatus};

fn by(act: Option<&Act>) -> String {
    act.and_then(|act| filled(&act.by)).map(|by| format!(" by {by}")).unwrap_or_default()
}

pub(super) fn lead(model: &Model, is_own: bool) -> String {
    let request = &model.request;
    let (who, period, ended) = (&request.requester, time::duration(request.period), by(model.ended.as_ref()));
    let holder = if is_own { "You hold".to_owned() } else { format!("{who} holds") };
    let gone = if model.grants.iter().any(|grant| grant.state == GrantState::Removed) {
        "The access is gone."
    } else {
        "Nothing was granted."
    };
    let from = request.starts_at.map(|at| format!(" from {}", time::absolute(at))).unwrap_or_default();
    match request.status {
        _ if request.ending => {
            "This access is over, but a target has not confirmed its removal. Lockhouse tries until it does.".into()
        }
        RequestStatus::Pending if model.decide.is_allowed() => {
            format!("{who} asks for {period} of access{from}, and is waiting for your decision.")
        }
        RequestStatus::Pending => {
            format!("Waiting for {} to approve {period} of access{from}.", words::any_of(&model.approvers, "an admin"))
        }
        RequestStatus::Approved if request.starts_at.is_some() => {
            format!("Approved for {period}{from}. Nothing is granted before then.")
        }
        RequestStatus::Approved if model.is_failing() => partly_in_force(model),
        RequestStatus::Approved => "Approved. Lockhouse is putting it in force.".into(),
        RequestStatus::Active if model.is_failing() => {
            format!("{holder} this access, but a target has not confirmed its latest change. Lockhouse keeps trying.")
        }
        RequestStatus::Active => format!("{holder} this access now. It ends by itself."),
        RequestStatus::Denied => {
            format!("Denied{}. {gone}", by(model.review(Decision::Denied).map(|review| &review.act)))
        }
        RequestStatus::Expired if request.expires_at.is_none() && model.activated_at.is_none() => {
            format!("Nobody reviewed this request in time. {gone}")
        }
        RequestStatus::Expired => "The time ran out, and the access is gone.".into(),
        RequestStatus::Released if model.activated_at.is_none() => format!("Canceled{ended}. {gone}"),
        RequestStatus::Released => format!("Given back early{ended}. {gone}"),
        RequestStatus::Revoked => format!("Revoked{ended}. {gone}"),
        RequestStatus::Failed => {
            "This access could not be put in force in full. Fix the cause below, then ask again.".into()
        }
    }
}

fn partly_in_force(model: &Model) -> String {
    let (held, missing): (Vec<_>, Vec<_>) =
        model.grants.iter().partition(|grant| matches!(grant.state, GrantState::InForce | GrantState::Updating));
    let [held, missing] = [held, missing]
        .map(|grants| words::join(&grants.iter().map(|grant| grant.role.name.clone()).collect::<Vec<_>>(), "and"));
    match held.as_str() {
        "" => "Approved, but not in force: a target has not accepted it. Lockhouse keeps trying.".into(),
        held => format!("Only partly in force: {held}, but not {missing}. Lockhouse keeps trying."),
    }
}

pub(super) fn steps(now: i64, model: &Model) -> Html {
    let (request, status) = (&model.request, model.request.status);
    let unreached = |name| {
        if request.is_open() {
            Step::new(name, Tone::Idle, "Not yet")
        } else {
            Step::new(name, Tone::Closed, "Not reached")
        }
    };
    let at = |step: Step, at: Option<i64>| step.timing(at.map(|at| time::relative(now, at)));
    let asked = at(Step::new("Requested", Tone::Ok, format!("By {}", request.requester)), Some(request.created_at));
    let approvers: Vec<_> = model
        .reviews
        .iter()
        .filter(|review| review.decision == Decision::Approved)
        .map(|review| review.act.by.clone())
        .collect();
    let decisive =
        model.reviews.iter().rfind(|review| !matches!(review.decision, Decision::Extended | Decision::SignedOff));
    let review = match decisive.map(|review| (review.decision, &review.act)) {
        _ if status == RequestStatus::Pending => Step::new("Review", Tone::Gate, "Waiting"),
        Some((Decision::Denied, act)) => {
            at(Step::new("Review", Tone::Danger, format!("Denied by {}", act.by)), Some(act.at))
        }
        Some((Decision::BreakGlass, _)) => Step::new("Review", Tone::Glass, "Skipped by break-glass"),
        Some((Decision::OnCall, _)) => Step::new("Review", Tone::Ok, "Not needed while on call"),
        Some((_, act)) if request.expires_at.is_some() => {
            at(Step::new("Review", Tone::Ok, format!("Approved by {}", words::join(&approvers, "and"))), Some(act.at))
        }
        _ => unreached("Review"),
    };
    let granted = match status {
        RequestStatus::Approved if request.starts_at.is_some() => {
            at(Step::new("Grant", Tone::Idle, "Scheduled"), request.starts_at)
        }
        RequestStatus::Approved => Step::new("Grant", Tone::Running, "Under way"),
        RequestStatus::Failed => Step::new("Grant", Tone::Danger, "Failed"),
        _ if model.activated_at.is_some() => at(Step::new("Grant", Tone::Ok, "Granted"), model.activated_at),
        _ => unreached("Grant"),
    };
    let ended = match status {
        _ if request.ending => Step::new("End", Tone::Warning, "Removal not confirmed"),
        RequestStatus::Expired | RequestStatus::Released | RequestStatus::Revoked => {
            let outcome = format!("{}{}", access::look(status).1, by(model.ended.as_ref()));
            at(Step::new("End", Tone::Ok, outcome), model.ended.as_ref().map(|act| act.at))
        }
        _ => unreached("End"),
    };
    let signed = request.break_glass.then(|| match model.review(Decision::SignedOff) {
        Some(review) => at(Step::new("Sign-off", Tone::Ok, format!("By {}", review.act.by)), Some(review.act.at)),
        None if model.awaits_sign_off() => Step::new("Sign-off", Tone::Gate, "Waiting"),
        None => unreached("Sign-off"),
    });
    timeline([asked, review, granted, ended].into_iter().chain(signed).collect())
}

pub(super) fn history(now: i64, model: &Model) -> Option<Html> {
    let end = model
        .ended
        .as_ref()
        .map(|act| (act.at, entry(now, Tone::Closed, format!("Ended{}", by(Some(act))), act, None)));
    let mut entries: Vec<_> = model.reviews.iter().map(|it| (it.act.at, review(now, it))).chain(end).collect();
    entries.extend(model.alerts.iter().map(|it| (it.delivered_at.unwrap_or(now), alert(now, it))));
    entries.sort_by_key(|(at, _)| *at);
    (!entries.is_empty()).then(|| section("History", list("rows", entries.into_iter().map(|(_, entry)| entry))))
}

fn review(now: i64, review: &Review) -> Html {
    let (who, period) = (&review.act.by, review.period.map(time::duration));
    let (tone, title) = match review.decision {
        Decision::Approved => (Tone::Ok, format!("{who} approved {}", period.as_deref().unwrap_or("it"))),
        Decision::Denied => (Tone::Danger, format!("{who} denied it")),
        Decision::Extended => (Tone::Ok, format!("{who} extended it by {}", period.unwrap_or_default())),
        Decision::BreakGlass => (Tone::Glass, format!("{who} broke glass")),
        Decision::OnCall => (Tone::Ok, format!("PagerDuty vouched for {who}")),
        Decision::SignedOff => (Tone::Ok, format!("{who} signed it off")),
    };
    entry(now, tone, title, &review.act, review.via.as_deref())
}

fn entry(now: i64, tone: Tone, title: String, act: &Act, via: Option<&str>) -> Html {
    let about = parts![
        time::relative(now, act.at),
        via.map(|via| format!(" · through {via}")),
        filled(&act.comment).map(|text| div("written", text))
    ];
    row(tone, title, about, nothing())
}

fn alert(now: i64, alert: &Alert) -> Html {
    let (what, channel) =
        (if alert.is_of_extension { "The alert of an extension" } else { "The alert" }, &alert.channel);
    match (alert.delivered_at, &alert.error) {
        (Some(at), _) => row(Tone::Ok, format!("{what} reached {channel}"), time::relative(now, at), nothing()),
        (None, Some(error)) => {
            row(Tone::Danger, format!("{what} has not reached {channel}"), words::sentence(error), nothing())
        }
        (None, None) => row(Tone::Running, format!("{what} is on its way to {channel}"), nothing(), nothing()),
    }
}
