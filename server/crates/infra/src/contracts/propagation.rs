//! A changed contract queues its consumers. Each waits for those that it reads from, so that it runs once.

use std::collections::{HashMap, HashSet};

use lockhouse_domain::{Result, RunId, ServiceId, WorkspaceId};
use lockhouse_execution::PlanMode;
use lockhouse_kernel::{Ctx, Json, Tx, jobs::Job, sql};
use serde::{Deserialize, Serialize};

use super::{declared::Declared, manifest::Consume, model::Contract, store};
use crate::{
    fabrics,
    runs::{self, Cause, NewRun, Options, Order, Run, Status},
    workspaces::{self, OnPush, Workspace},
};

#[derive(Serialize, Deserialize)]
pub(super) struct Propagate {}

impl Job for Propagate {
    const KIND: &'static str = "contracts.propagate";

    fn lane(&self) -> Option<String> {
        Some("contracts".to_owned())
    }
}

/// `why` becomes the message of its run.
pub(super) async fn wake(tx: &mut Tx, id: &WorkspaceId, why: &str) -> Result<()> {
    let workspace = workspaces::store::by_id(&mut *tx, id).await?;
    if workspace.fabric.is_some() && fabrics::take_change(tx, &workspace).await? {
        return Ok(());
    }
    if !workspace.automation.plans() {
        return Ok(());
    }
    let upsert = sql("INSERT INTO contract_wakeups (workspace_id, reason) VALUES ($1, $2)
                      ON CONFLICT (workspace_id) DO UPDATE SET reason = $2, run_id = NULL");
    upsert.bind(id).bind(why).execute(&mut *tx).await?;
    tx.enqueue(&Propagate {}).await
}

/// Wakes the consumers whose patterns match a contract that they do not read yet.
pub(super) async fn wake_new_readers(tx: &mut Tx, contract: &Contract) -> Result<()> {
    let query = sql("SELECT id, service, patterns FROM contract_consumers JOIN workspaces ON id = workspace_id
                     WHERE patterns IS NOT NULL AND environment = $1 AND id <> $2
                       AND id NOT IN (SELECT workspace_id FROM contract_locks WHERE contract_id = $3)");
    let query = query.bind(&contract.environment).bind(&contract.workspace_id).bind(&contract.id);
    let query = query.push_if(" AND fabric = ", Some(&contract.fabric).filter(|fabric| !fabric.is_empty()));
    for (id, service, patterns) in query.all::<(WorkspaceId, ServiceId, Json<Vec<Consume>>)>(&mut *tx).await? {
        if contract.admits(&service) && patterns.iter().any(|consume| consume.matches(&contract.name)) {
            wake(tx, &id, &format!("the contract {} is new", contract.name)).await?;
        }
    }
    Ok(())
}

/// A contract that appeared while the reader's plan waited found no pattern to wake it by.
pub(super) async fn wake_for_latecomers(tx: &mut Tx, run: &Run, reader: &Workspace, declared: &Declared) -> Result<()> {
    if declared.consume.is_empty() || run.options.mode == PlanMode::Destroy {
        return Ok(());
    }
    let query = store::select_where().push_bind(" contract.environment = ", &reader.environment);
    let query = query.push_in(" AND contract.fabric", ["", store::fabric_of(reader)]);
    let query = query.push_bind(" AND contract.updated_at >= ", run.plan_started_at.unwrap_or(run.created_at));
    let is_missed = |it: &Contract| {
        it.workspace_id != reader.id
            && it.admits(&reader.service)
            && declared.consume.iter().any(|consume| consume.matches(&it.name))
            && declared.reads.iter().all(|read| read.name != it.name)
    };
    match query.all::<Contract>(&mut *tx).await?.into_iter().find(is_missed) {
        Some(contract) => wake(tx, &reader.id, &format!("the contract {} is new", contract.name)).await,
        None => Ok(()),
    }
}

/// This run has read the newest values, so the workspace needs no other.
pub(super) async fn adopt(tx: &mut Tx, run: &Run) -> Result<()> {
    let update = sql("UPDATE contract_wakeups SET run_id = $2 WHERE workspace_id = $1");
    update.bind(&run.workspace_id).bind(&run.id).execute(tx).await.map(drop)
}

pub(super) async fn forget(tx: &mut Tx, workspace: &WorkspaceId) -> Result<()> {
    sql("DELETE FROM contract_wakeups WHERE workspace_id = $1").bind(workspace).execute(tx).await.map(drop)
}

pub(super) async fn run_ended(tx: &mut Tx, run: &Run) -> Result<()> {
    if run.plan_only || !sql("SELECT workspace_id FROM contract_wakeups").exists(&mut *tx).await? {
        return Ok(());
    }
    let change = match &run.superseded_by {
        // A destroy or a partial run does not take the change, so the workspace waits for another.
        Some(newer) => {
            let takes_it = runs::store::get(&mut *tx, newer).await?.is_whole();
            sql("UPDATE contract_wakeups SET run_id = $1 WHERE").bind(takes_it.then_some(newer))
        }
        None => sql("DELETE FROM contract_wakeups WHERE"),
    };
    change
        .push_bind(" workspace_id = ", &run.workspace_id)
        .push_bind(" AND run_id = ", &run.id)
        .execute(&mut *tx)
        .await?;
    tx.enqueue(&Propagate {}).await
}

/// All that read from one of `starts`, directly or through others. An edge is a reader and its producer.
pub(super) fn downstream<'a>(
    edges: &[(WorkspaceId, WorkspaceId)],
    starts: impl IntoIterator<Item = &'a WorkspaceId>,
) -> HashSet<WorkspaceId> {
    let mut readers: HashMap<&WorkspaceId, Vec<&WorkspaceId>> = HashMap::new();
    edges.iter().for_each(|(reader, producer)| readers.entry(producer).or_default().push(reader));
    let mut next: Vec<&WorkspaceId> = starts.into_iter().filter_map(|it| readers.get(it)).flatten().copied().collect();
    let mut found = HashSet::new();
    while let Some(reader) = next.pop() {
        if found.insert(reader.clone()) {
            next.extend(readers.get(reader).into_iter().flatten());
        }
    }
    found
}

pub(super) async fn propagate(ctx: Ctx, _: Propagate) -> Result<()> {
    let mut tx = Ctx::system(ctx.kernel(), None).begin().await?;
    let query = sql(
        "SELECT workspace_id, reason, run_id FROM contract_wakeups JOIN workspaces ON id = workspace_id ORDER BY name",
    );
    let wakeups: Vec<(WorkspaceId, String, Option<RunId>)> = query.all(&mut tx).await?;
    if wakeups.iter().all(|(.., run)| run.is_some()) {
        return Ok(());
    }
    let waiting = downstream(&store::edges((&mut tx).into()).await?, wakeups.iter().map(|(id, ..)| id));
    for (id, reason, _) in wakeups.iter().filter(|(id, _, run)| run.is_none() && !waiting.contains(id)) {
        queue(&mut tx, id, reason).await?;
    }
    tx.commit_bookkeeping().await
}

async fn queue(tx: &mut Tx, id: &WorkspaceId, reason: &str) -> Result<()> {
    let mut unfinished = runs::store::unfinished(&mut *tx, id).await?;
    unfinished.retain(|run| !run.only_plans());
    // A new run would discard somebody's destroy or targeted plan. Its end brings the job back.
    if unfinished.iter().any(|run| !run.is_whole() && !run.holds_workspace()) {
        return Ok(());
    }
    if let Some(queued) = unfinished.iter().find(|run| run.status == Status::Queued) {
        return adopt(tx, queued).await;
    }
    let workspace = workspaces::store::by_id(&mut *tx, id).await?;
    let auto_confirm = workspace.automation.on_push == OnPush::Apply;
    let options = Options { auto_confirm, message: reason.to_owned(), ..Options::default() };
    let order = Order::by(tx.ctx(), NewRun { plan_only: false, options }, Cause::Contract);
    let run = runs::place(tx, &workspace, order).await?;
    adopt(tx, &run).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_any_graph_each_consumer_runs_once_and_after_its_producers() {
        let mut rng = fastrand::Rng::with_seed(21);
        for _ in 0..300 {
            let ids: Vec<_> = (0..rng.usize(2..12)).map(|_| WorkspaceId::random()).collect();
            let pairs = (0..ids.len()).flat_map(|reader| (0..reader).map(move |producer| (reader, producer)));
            let edges: Vec<_> =
                pairs.filter(|_| rng.u8(..3) == 0).map(|(a, b)| (ids[a].clone(), ids[b].clone())).collect();
            let readers =
                |of: &WorkspaceId| edges.iter().filter(|it| it.1 == *of).map(|it| it.0.clone()).collect::<Vec<_>>();
            let (mut woken, mut ran) = (readers(&ids[0]), Vec::new());
            while !woken.is_empty() {
                let waiting = downstream(&edges, &woken);
                let free: Vec<_> = woken.iter().filter(|id| !waiting.contains(id)).cloned().collect();
                let done = rng.choice(free).expect("one can always run");
                assert!(!ran.contains(&done));
                woken.retain(|id| *id != done);
                let more: Vec<_> = readers(&done).into_iter().filter(|id| !woken.contains(id)).collect();
                woken.extend(more);
                ran.push(done);
            }
            assert_eq!(ran.into_iter().collect::<HashSet<_>>(), downstream(&edges, [&ids[0]]));
        }
    }
}
