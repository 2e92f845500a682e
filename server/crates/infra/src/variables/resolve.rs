//! Which of several values for one name a run gets.

use std::{cmp::Reverse, collections::BTreeMap};

use lockhouse_domain::{Result, WorkspaceName};
use lockhouse_kernel::{Ctx, Tx, db::Conn};

use super::{
    Variable, VariableKind,
    sets::{self, VariableSet},
    store::{self, Holder, Stored},
};
use crate::workspaces::{self, Workspace};

pub struct Offer {
    /// `None` for the workspace's own.
    pub set: Option<VariableSet>,
    pub variable: Variable,
}

pub struct Resolved {
    pub winner: Offer,
    /// Each with the reason why it loses.
    pub losers: Vec<(Offer, &'static str)>,
}

fn narrowness(set: Option<&VariableSet>) -> u8 {
    set.map_or(u8::MAX, |set| set.reach.narrowness())
}

/// For each name, all that is offered, with the winner first.
async fn offers(mut conn: Conn<'_>, workspace: &Workspace) -> Result<Vec<Vec<(Option<VariableSet>, Stored)>>> {
    let mut all: Vec<_> =
        store::all(conn.lend(), Holder::Workspace(&workspace.id)).await?.into_iter().map(|own| (None, own)).collect();
    let mut sets = sets::all(conn.lend()).await?;
    // A set for every environment may hold production's credentials.
    sets.retain(|set| set.reach.covers(workspace) && (workspace.sandbox.is_none() || set.reach.environment.is_some()));
    let shared = store::of_sets(conn, sets.iter().map(|set| &set.id).collect()).await?;
    for (set, shared) in sets.iter().zip(shared) {
        all.extend(shared.into_iter().map(|shared| (Some(set.clone()), shared)));
    }
    // Stable, and the sets came by name.
    all.sort_by_key(|(set, stored)| (Reverse(narrowness(set.as_ref())), stored.kind));
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for (set, stored) in all {
        let name = match (stored.kind, stored.key.strip_prefix("TF_VAR_")) {
            (VariableKind::Env, Some(key)) => (VariableKind::Terraform, key.to_owned()),
            (kind, _) => (kind, stored.key.clone()),
        };
        by_name.entry(name).or_default().push((set, stored));
    }
    Ok(by_name.into_values().collect())
}

pub async fn resolved(ctx: &Ctx, name: &WorkspaceName) -> Result<Vec<Resolved>> {
    let (workspace, mut all) = (workspaces::get(ctx, name).await?, Vec::new());
    for group in offers(ctx.db().into(), &workspace).await? {
        let shown =
            group.into_iter().map(|(set, stored)| Ok(Offer { set, variable: stored.shown(ctx.kernel().vault())? }));
        let mut shown = shown.collect::<Result<Vec<_>>>()?.into_iter();
        let Some(winner) = shown.next() else { continue };
        let losers = shown.map(|loser| (why(&winner, &loser), loser)).map(|(why, loser)| (loser, why)).collect();
        all.push(Resolved { winner, losers });
    }
    Ok(all)
}

fn why(winner: &Offer, loser: &Offer) -> &'static str {
    let [won, lost] = [winner, loser].map(|offer| narrowness(offer.set.as_ref()));
    match () {
        () if won > lost && winner.set.is_none() => "a workspace's own value goes before any set's",
        () if won > lost => "a set with a narrower reach goes first",
        () if winner.variable.kind != loser.variable.kind => "a Terraform variable goes before its TF_VAR_ form",
        () => "of two sets with the same reach, the first by name goes first",
    }
}

/// The inner error is a value that cannot be opened.
pub(crate) async fn for_run(tx: &mut Tx, workspace: &Workspace) -> Result<Result<Vec<lockhouse_execution::Variable>>> {
    let (kernel, mut variables, mut shared_secrets) = (tx.ctx().kernel().clone(), Vec::new(), Vec::new());
    for (set, stored) in
        offers((&mut *tx).into(), workspace).await?.into_iter().filter_map(|group| group.into_iter().next())
    {
        let variable = match stored.for_run(kernel.vault()) {
            Ok(variable) => variable,
            Err(damaged) => return Ok(Err(damaged)),
        };
        shared_secrets.extend((set.is_some() && variable.sensitive).then(|| variable.value.clone()));
        variables.push(variable);
    }
    // They may end up in this workspace's state, which outlives the set.
    store::keep_masking(tx, &workspace.id, &shared_secrets).await?;
    Ok(Ok(variables))
}
