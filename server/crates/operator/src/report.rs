//! What a resource's conditions and events say.

use lockhouse_api::runs::RunDetail;
use lockhouse_domain::text::{counted, shortened};

use crate::{
    decision::Rest,
    observe::Observed,
    resource::{ABANDON, ADOPT, RUN, Resource},
    status::Condition,
    trouble::Trouble,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Ready,
    Progressing,
    NeedsPerson,
    Failed,
    Unknown,
}

pub struct Report {
    pub tone: Tone,
    pub reason: &'static str,
    pub message: String,
}

impl From<Trouble> for Report {
    fn from(Trouble { reason, message }: Trouble) -> Self {
        Self { tone: if reason == Trouble::UNAVAILABLE { Tone::Unknown } else { Tone::Failed }, reason, message }
    }
}

impl Report {
    /// `Ready` comes first.
    pub fn conditions(&self, generation: i64, before: &[Condition]) -> Vec<Condition> {
        let kinds = [("Ready", Tone::Ready), ("Progressing", Tone::Progressing), ("NeedsPerson", Tone::NeedsPerson)];
        let condition = |(kind, tone): (&str, Tone)| {
            let status = match self.tone {
                Tone::Unknown => "Unknown",
                own if own == tone => "True",
                _ => "False",
            };
            let since = before.iter().find(|old| old.kind == kind && old.status == status);
            let is_told = tone == Tone::Ready || tone == self.tone;
            Condition {
                kind: kind.to_owned(),
                status: status.to_owned(),
                reason: self.reason.to_owned(),
                message: if is_told { shortened(&self.message, 4_000) } else { String::new() },
                observed_generation: generation,
                last_transition_time: since
                    .map_or_else(|| format!("{:.0}", jiff::Timestamp::now()), |old| old.last_transition_time.clone()),
            }
        };
        kinds.map(condition).into()
    }

    /// `url` is Lockhouse's.
    pub fn of_rest(rest: Rest, resource: &Resource, seen: &Observed, url: &str) -> Self {
        let (id, status) = (&resource.status.run_id, &resource.status.run_status);
        let (name, other) = (resource.workspace_name(), seen.other_run.as_deref().unwrap_or_default());
        let again = resource.annotate(RUN, "\"$(date +%s)\"");
        let abandon = format!("To leave the resources as they are: {}", resource.annotate(ABANDON, "true"));
        let (run, is_deleted) = (seen.run.as_ref(), resource.is_deleted());
        let failure = run.and_then(|it| it.run.failure.as_ref()).map(|it| format!("{} {}", it.message, it.next_step));
        let failure = failure.unwrap_or_else(|| "The state still lists resources.".to_owned());
        let (tone, reason, message) = match rest {
            Rest::Done if status == "no_changes" => {
                (Tone::Ready, "Applied", format!("Run {id} found nothing to change."))
            }
            Rest::Done => (Tone::Ready, "Applied", format!("Run {id} is applied.")),
            Rest::Following => {
                (Tone::Progressing, if is_deleted { "Destroying" } else { "Running" }, format!("Run {id} is {status}."))
            }
            Rest::Busy => (Tone::Progressing, "Busy", format!("Waiting for run {other}, which someone else started.")),
            Rest::Held => (
                Tone::NeedsPerson,
                "Interrupted",
                format!(
                    "The apply of run {other} was interrupted, and is never repeated. A person must look at \
                     {url}/runs/{other}, then: lockhouse run resolve {other}"
                ),
            ),
            Rest::Unconfirmed => (
                Tone::NeedsPerson,
                "NeedsConfirmation",
                format!(
                    "Run {id} waits for a person to confirm it, at {url}/runs/{id} or with `lockhouse run confirm {id}`. {}",
                    run.map(why_unconfirmed).unwrap_or_default()
                ),
            ),
            Rest::Failed => {
                (Tone::Failed, "RunFailed", format!("Run {id} failed. {failure} To run the same spec again: {again}"))
            }
            Rest::RetryIn(_) => (
                Tone::Failed,
                "DestroyFailed",
                format!("Run {id} could not destroy everything, and is tried again after a pause. {failure} {abandon}"),
            ),
            Rest::Stopped => {
                let or_else = if is_deleted { format!("\n{abandon}") } else { String::new() };
                (Tone::NeedsPerson, "RunStopped", format!("Run {id} was {status}. To start another: {again}{or_else}"))
            }
            Rest::Gone => (
                Tone::NeedsPerson,
                "WorkspaceGone",
                format!(
                    "The workspace {name} was deleted in Lockhouse, with its state. To start from nothing: {again}"
                ),
            ),
            Rest::Foreign => (Tone::Failed, "NotOwned", whose(resource, seen)),
            Rest::Refused => (Tone::Failed, "InvalidSpec", "The spec cannot be used.".to_owned()),
        };
        Self { tone, reason, message }
    }
}

fn why_unconfirmed(RunDetail { run, confirm_blocked, .. }: &RunDetail) -> String {
    let destroyed = counted(run.changes.destroy as usize, "resource");
    let code = if run.needs_destroy_code { " Add --code, with the code that is shown with the plan." } else { "" };
    match confirm_blocked {
        Some(why) => format!("The operator may not: {why}{code}"),
        None if run.changes.destroy > 0 => {
            format!("It destroys {destroyed}, which the operator confirms only with CONFIRM_DESTROY=1.{code}")
        }
        None => "The state has a recovery copy that nobody has used.".to_owned(),
    }
}

fn whose(resource: &Resource, seen: &Observed) -> String {
    let (name, mark) = (resource.workspace_name(), seen.workspace.as_ref().and_then(|it| it.managed_by.as_ref()));
    let service = seen.workspace.as_ref().map_or("", |it| &it.service);
    match mark {
        Some(mark) if (&mark.namespace, &mark.name) != (&resource.namespace, &resource.name) => {
            format!(
                "The workspace {name} belongs to {}/{}. Give this resource another name.",
                mark.namespace, mark.name
            )
        }
        Some(_) if service != resource.spec.organization => {
            format!("The workspace {name} belongs to another resource, in the organization {service}.")
        }
        Some(mark) => format!(
            "The workspace {name} belongs to another resource of this name. If that one is gone, as after a rebuild of \
             the cluster, take it over: {}",
            resource.annotate(ADOPT, &mark.uid)
        ),
        None => {
            format!("The workspace {name} exists, and is not managed from Kubernetes. Give this resource another name.")
        }
    }
}
