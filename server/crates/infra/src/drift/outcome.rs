//! What the end of a run says about drift, and what follows from that.

use lockhouse_domain::{Result, sha256_hex, text::counted};
use lockhouse_execution::{Planned, rewrite::Finding};
use lockhouse_kernel::{
    Audit, Permission, Tx,
    notices::{Audience, Notice, Occasion},
};

use super::{
    Drift,
    acts::{check_unattended, may_undo_unasked, new_undo},
    is_drift, store,
};
use crate::{
    proposals,
    runs::{self, Cause, Order, Run, Status},
    workspaces::{self, OnDrift, Workspace},
};

const MOST_NAMED: usize = 5;

/// The same for the same drift, wherever its lines have moved to. Empty for none.
fn digest(findings: &[Finding]) -> String {
    let about = |it: &Finding| {
        let attributes: Vec<_> = it.attributes.iter().map(|it| (&it.name, it.is_sensitive, &it.differences)).collect();
        format!("{:?}", (&it.address, it.kind, attributes))
    };
    let all: String = findings.iter().filter(is_drift).map(about).collect();
    if all.is_empty() { all } else { sha256_hex(all.as_bytes()) }
}

/// Leaves the values out, so that one which something keeps changing is not undone again and again.
fn digest_of_names(findings: &[Finding]) -> String {
    let mut bare = findings.to_vec();
    bare.iter_mut().flat_map(|it| &mut it.attributes).for_each(|it| it.differences.clear());
    digest(&bare)
}

fn notice(occasion: Occasion, drift: &Drift, title: String) -> Notice {
    let path = format!("/workspaces/{}/drift", drift.workspace);
    Notice::new(occasion, &drift.workspace, title, path)
        .service(&drift.service)
        .to(Audience::Holders(Permission::Manage))
}

/// For any plan that has succeeded.
pub(crate) async fn planned(tx: &mut Tx, run: &Run, planned: &Planned) -> Result<()> {
    if let Some(settled) =
        planned.settled.as_ref().filter(|it| !it.is_empty() && run.is_whole() && run.cause != Cause::Proposal)
    {
        store::save_settled(tx, run, settled).await?;
    }
    if run.cause == Cause::DriftCheck && run.status == Status::Planned {
        checked(tx, run, &planned.findings).await
    } else {
        Ok(())
    }
}

async fn checked(tx: &mut Tx, run: &Run, findings: &[Finding]) -> Result<()> {
    let workspace = workspaces::store::by_id(&mut *tx, &run.workspace_id).await?;
    let (mut drift, digest) = (store::get(&mut *tx, &workspace.id).await?, digest(findings));
    let had_drift = drift.drifted > 0;
    (drift.run_id, drift.has_failed, drift.checked_at) = (Some(run.id.clone()), false, Some(tx.now()));
    drift.set_findings(tx.ctx().kernel().vault(), findings)?;
    let entry = |action| Audit::new(action, &workspace.name).service(&workspace.service).with("run", &run.id);
    if digest.is_empty() {
        if had_drift {
            tx.audit(entry("drift.cleared"));
        }
        drift.acted.clear();
        clear(tx, &mut drift, run).await?;
    } else {
        drift.found_at.get_or_insert(tx.now());
        let leads = super::leads(&tx.ctx().clone(), (&mut *tx).into(), &workspace).await?;
        if drift.told != digest {
            let addresses: Vec<_> =
                findings.iter().filter(is_drift).map(|it| it.address.as_str()).take(MOST_NAMED).collect();
            let ids: Vec<_> = leads.iter().map(|it| &it.id).collect();
            tx.audit(entry("drift.found").with("resources", drift.drifted).with("leads", ids));
            let title = format!(
                "{} of {} changed outside the code",
                counted(drift.drifted as usize, "resource"),
                drift.workspace
            );
            let people: Vec<_> =
                leads.iter().take(MOST_NAMED).map(|it| format!("{} ({})", it.person, it.what)).collect();
            let notice = notice(Occasion::DriftFound, &drift, title)
                .fact("Resources", (!workspace.automation.counts_only).then(|| addresses.join(", ")))
                .fact("Had access", (!people.is_empty()).then(|| people.join(", ")));
            tx.notify(notice).await?;
        }
        act(tx, &workspace, findings, &mut drift.acted).await?;
    }
    drift.told = digest;
    store::save(tx, &drift).await
}

/// Acts once for each drift, so one that survives an apply starts no loop.
async fn act(tx: &mut Tx, workspace: &Workspace, findings: &[Finding], acted: &mut String) -> Result<()> {
    let ctx = tx.ctx().clone();
    let undoes = may_undo_unasked(&ctx, (&mut *tx).into(), workspace).await?;
    let digest = if undoes { digest_of_names(findings) } else { digest(findings) };
    let has_acted = match undoes {
        _ if *acted == digest => false,
        false => proposals::follow_drift(tx, workspace, workspace.automation.on_drift == OnDrift::Propose).await?,
        // It would supersede a plan that somebody is reviewing.
        true if runs::store::unfinished(&mut *tx, &workspace.id).await?.iter().any(|run| !run.only_plans()) => false,
        true => {
            let order = Order::by(&ctx, new_undo(findings, Vec::new(), true), Cause::UndoDrift);
            runs::place(tx, workspace, order).await.map(|_| true)?
        }
    };
    if has_acted {
        *acted = digest;
    }
    Ok(())
}

async fn clear(tx: &mut Tx, drift: &mut Drift, run: &Run) -> Result<()> {
    (drift.found_at, drift.clean_at) = (None, run.plan_started_at.unwrap_or(run.created_at));
    proposals::drift_is_gone(tx, &drift.workspace_id).await
}

pub(crate) async fn check_failed(tx: &mut Tx, run: &Run) -> Result<()> {
    let mut drift = store::get(&mut *tx, &run.workspace_id).await?;
    if !drift.has_failed && run.author_id.is_none() {
        let title = format!("{} could not be checked for drift", drift.workspace);
        let cause = run.failure.as_ref().map(|failure| &failure.class);
        tx.notify(notice(Occasion::DriftCheckFailed, &drift, title).fact("Cause", cause)).await?;
    }
    (drift.run_id, drift.has_failed) = (Some(run.id.clone()), true);
    store::save(tx, &drift).await
}

/// For a run that has been applied, or has found nothing to apply.
pub(crate) async fn run_ended(tx: &mut Tx, run: &Run) -> Result<()> {
    let mut drift = store::get(&mut *tx, &run.workspace_id).await?;
    let had_findings = drift.drifted + drift.not_applied > 0;
    // A saved plan knows nothing of what a later check has found.
    let is_outdated = had_findings && drift.checked_at > run.plan_started_at;
    if run.is_whole() && !is_outdated {
        if drift.drifted > 0 {
            tx.audit(Audit::new("drift.cleared", &run.workspace).service(&run.service).with("run", &run.id));
        }
        (drift.has_failed, drift.checked_at) = (false, Some(tx.now()));
        drift.set_findings(tx.ctx().kernel().vault(), &[])?;
        if run.status == Status::NoChanges {
            (drift.told, drift.acted) = Default::default();
        }
        clear(tx, &mut drift, run).await?;
        store::save(tx, &drift).await?;
    }
    // Some differences survive an apply.
    if is_outdated || (had_findings && run.status == Status::Applied) {
        let workspace = workspaces::store::by_id(&mut *tx, &run.workspace_id).await?;
        check_unattended(tx, &workspace).await?;
    }
    Ok(())
}
