//! Checks a plan against the contracts, when it is made and again before it is applied.

use lockhouse_domain::{Error, Result};
use lockhouse_execution::{Failure, Planned};
use lockhouse_kernel::{Kernel, Tx, db::Conn};

use super::{
    CLASS,
    assessment::{Assessment, Update, assess},
    declared::{self, Findings, Note},
    locks, mirror,
    model::{Change, Contract},
    outputs::Outputs,
    store,
};
use crate::{
    runs::Run,
    workspaces::{self, Workspace},
};

const MOST_FAULTS: usize = 10;

/// What contracts make of a plan.
#[derive(Default)]
pub(crate) struct Review {
    pub failure: Option<Failure>,
    pub log: String,
    findings: Option<Findings>,
}

impl Review {
    /// That takes a confirmation, even if the engine has nothing to do.
    pub fn changes_contracts(&self) -> bool {
        self.findings.as_ref().is_some_and(|findings| !findings.touched.is_empty())
    }

    pub async fn keep(&self, tx: &mut Tx, run: &Run) -> Result<()> {
        let Some(findings) = &self.findings else { return Ok(()) };
        declared::save_findings(tx, &run.id, findings).await
    }
}

pub(crate) async fn review(kernel: &Kernel, run: &Run, planned: &Planned) -> Result<Review> {
    let found = declared::load(kernel.db().into(), kernel.vault(), &run.id).await?;
    let Some((declared, mut findings)) = found.filter(|_| !run.cause.is_errand()) else { return Ok(Review::default()) };
    let workspace = workspaces::store::by_id(kernel.db(), &run.workspace_id).await?;
    let assessment = assess(kernel, run, declared.offers, Outputs::of_plan(&planned.json)?, None).await?;
    (findings.breaks, findings.touched) = (assessment.breaks.clone(), assessment.touched());
    let is_quiet = assessment.updates.is_empty() && assessment.breaks.is_empty();
    let unseen = if is_quiet { Ok(()) } else { mirror::look_for_locks(kernel, &workspace).await };

    let refusal = match refusal(kernel.db().into(), &workspace, &assessment, &findings, kernel).await? {
        None => unseen.err().filter(|_| !findings.breaks.is_empty()),
        refusal => refusal,
    };
    let notes = effects(kernel, &assessment).await?;
    let log = if notes.is_empty() { String::new() } else { format!("\n{}", Note::lines(&notes)) };
    findings.notes.extend(notes);
    Ok(Review { failure: refusal.map(failure), log, findings: Some(findings) })
}

pub(crate) fn failure(error: Error) -> Failure {
    let next_step = error.hint.unwrap_or_else(|| "correct the code, then start a new run".to_owned());
    Failure::new(CLASS, error.message, next_step)
}

/// Why this cannot be published and read, if there is a reason.
pub(super) async fn refusal(
    mut conn: Conn<'_>,
    workspace: &Workspace,
    assessment: &Assessment,
    findings: &Findings,
    kernel: &Kernel,
) -> Result<Option<Error>> {
    let mut faults: Vec<_> = assessment.faults.iter().take(MOST_FAULTS).cloned().collect();
    for Update { offer, .. } in assessment.updates.iter().filter(|update| update.before.is_none()) {
        if let Some(other) = store::namesake(conn.lend(), workspace, &offer.name).await? {
            faults.push(format!("{} is already published by {}", offer.name, other.producer));
        }
    }
    faults.extend(assessment.updates.iter().filter_map(|it| mirror::misfit(kernel.config(), workspace, it)));
    faults.extend(locks::cycle(conn.lend(), &workspace.id, findings).await?);
    let locked = locks::refusal(conn, kernel.now(), "this plan", &findings.breaks).await?;
    Ok(match locked {
        Some(mut error) => {
            faults.insert(0, error.message);
            error.message = faults.join("; ");
            Some(error)
        }
        None => (!faults.is_empty()).then(|| Error::conflict(faults.join("; "))),
    })
}

/// What the plan does to each contract, and to whom.
async fn effects(kernel: &Kernel, assessment: &Assessment) -> Result<Vec<Note>> {
    let read_by = async |contract: &Contract| {
        let fresh = store::find(kernel.db().into(), &contract.id).await?;
        let names = locks::holder_names(kernel.db().into(), fresh.as_ref().unwrap_or(contract), &[]).await?;
        Ok::<_, Error>(match names.is_empty() {
            true => "Nobody reads it.".to_owned(),
            false => format!("Consumers affected: {}.", locks::listed(names)),
        })
    };
    let mut notes = Vec::new();
    for Update { offer, before, changes, .. } in &assessment.updates {
        let name = &offer.name;
        let Some(before) = before else {
            notes.push(Note::plain(format!("publishes {name}.")));
            continue;
        };
        let what = match changes[..] {
            [Change::Deprecation] if offer.deprecated.is_some() => format!("deprecates {name}"),
            _ => format!("changes the {} of {name}", locks::listed(changes.iter().map(Change::to_string))),
        };
        notes.push(Note::plain(format!("{what}. {}", read_by(before).await?)));
    }
    for contract in &assessment.removed {
        notes.push(Note::plain(format!("removes {}. {}", contract.name, read_by(contract).await?)));
    }
    let broken = assessment.removed.iter().chain(assessment.updates.iter().flat_map(|update| &update.before));
    for contract in broken.filter(|it| assessment.breaks.iter().any(|broken| broken.contract == it.id)) {
        if let Some(waiver) = contract.waiver.as_ref().filter(|waiver| kernel.now() < waiver.expires_at) {
            let (by, name, reason) = (&waiver.by, &contract.name, &waiver.reason);
            notes.push(Note::warning(format!("{by} has overridden the locks on {name}: {reason}")));
        }
    }
    Ok(notes)
}

/// Why a plan that passed can no longer be applied.
pub(crate) async fn obstacle(mut conn: Conn<'_>, run: &Run) -> Result<Option<Error>> {
    let Some(findings) = declared::findings(conn.lend(), &run.id).await? else { return Ok(None) };
    let moved = match locks::outdated(conn.lend(), &findings).await? {
        None => locks::unavailable(conn.lend(), &run.workspace_id, &findings).await?,
        moved => moved,
    };
    if let Some(moved) = moved {
        let stale = Error::conflict(format!("the plan is stale: {moved} since it was made"));
        return Ok(Some(stale.hint(format!("plan again: lockhouse apply {}", run.workspace))));
    }
    if let Some(cycle) = locks::cycle(conn.lend(), &run.workspace_id, &findings).await? {
        return Ok(Some(Error::conflict(cycle)));
    }
    locked(conn, run, &findings).await
}

/// Just before an apply: an outside reader may have left a lock since the plan.
pub(crate) async fn last_look(kernel: &Kernel, run: &Run, workspace: &Workspace) -> Result<Option<Failure>> {
    let findings = declared::findings(kernel.db().into(), &run.id).await?;
    let Some(findings) = findings.filter(|findings| !findings.breaks.is_empty()) else { return Ok(None) };
    match mirror::look_for_locks(kernel, workspace).await {
        Ok(()) => Ok(locked(kernel.db().into(), run, &findings).await?.map(failure)),
        Err(unseen) => Ok(Some(failure(unseen))),
    }
}

async fn locked(conn: Conn<'_>, run: &Run, findings: &Findings) -> Result<Option<Error>> {
    // An override that held for the plan holds for its apply.
    locks::refusal(conn, run.plan_ended_at.unwrap_or(run.created_at), "this plan", &findings.breaks).await
}
