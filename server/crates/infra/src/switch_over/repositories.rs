//! Gives workspaces, fabrics, modules and policy sets the new addresses of their repositories.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use lockhouse_domain::{
    Error, Result,
    text::{self, counted, quoted},
};
use lockhouse_execution::{Credential, is_local_repository};
use lockhouse_kernel::{Audit, Ctx, Tx, checkup::Check, sql};

use super::{Findings, history, plan::Repository};
use crate::{
    Infra, fabrics,
    policies::PolicySet,
    registry,
    workspaces::{self, Workspace, credential, without_credential},
};

const AREA: &str = "repositories";
const COMPARED_AT_ONCE: usize = 4;

pub(super) struct Move {
    from: String,
    /// As it was written, so perhaps with a token in it.
    to: String,
}

#[derive(Default)]
pub(super) struct Uses {
    /// Such as `workspace network`.
    pub by: BTreeSet<String>,
    /// The first that any of them has.
    credential: Option<Credential>,
}

/// A path or URL means the same with a slash at its end.
fn key(address: &str) -> &str {
    address.trim().trim_end_matches('/')
}

/// Every repository that the database names, by its address.
pub(super) async fn in_use(ctx: &Ctx) -> Result<BTreeMap<String, Uses>> {
    let (vault, mut all) = (ctx.kernel().vault(), BTreeMap::<String, Uses>::new());
    let mut note = |repo: &str, by: String, credential: Option<Credential>| {
        let uses = all.entry(key(repo).to_owned()).or_default();
        uses.by.insert(by);
        uses.credential = uses.credential.take().or(credential);
    };
    for it in sql("SELECT * FROM workspaces WHERE repo <> ''").all::<Workspace>(ctx.db()).await? {
        note(&it.repo, format!("workspace {}", it.name), credential::of(vault, &it)?);
    }
    for it in registry::store::all(ctx.db()).await? {
        let stored = credential::open(vault, &it.credential_context(), it.sealed_credential.as_deref())?;
        note(&it.repo, format!("module {}", it.address), stored);
    }
    for it in sql("SELECT * FROM policy_sets").all::<PolicySet>(ctx.db()).await? {
        let stored = credential::open(vault, &it.context(), it.sealed_credential.as_deref())?;
        note(&it.repo, format!("policy set {}", it.name), stored);
    }
    for (repo, fabric) in fabrics::repositories(ctx).await? {
        note(&repo, format!("fabric {fabric}"), None);
    }
    Ok(all)
}

pub(super) async fn examine(
    ctx: &Ctx,
    infra: &Infra,
    planned: &[Repository],
    findings: &mut Findings<'_>,
) -> Result<Vec<Move>> {
    let (all, mut moves) = (in_use(ctx).await?, Vec::new());
    let decisions = (0..planned.len()).map(|index| decide(ctx, infra, &planned[index], &planned[..index], &all));
    let decisions: Vec<_> = stream::iter(decisions).buffered(COMPARED_AT_ONCE).collect().await;
    for (index, decision) in decisions.into_iter().enumerate() {
        match decision {
            Ok(found) => moves.extend(found),
            Err(error) => findings.refuse(AREA, index, error),
        }
    }
    for address in all.keys().filter(|address| is_local_repository(address)) {
        if !planned.iter().any(|it| key(&it.from) == address) {
            let message = format!("the plan does not say what becomes of {address}; add it to [[repositories]]");
            findings.checks.push(Check::failed(AREA, message));
        }
    }
    let message = format!("{} found, with all the old branches and tags", counted(moves.len(), "new location"));
    findings.pass(AREA, message);

    let mut warn = |message: String| findings.checks.push(Check::warning(AREA, message));
    for address in all.keys().filter(|address| is_local_repository(address)) {
        if planned.iter().any(|it| it.keep && key(&it.from) == address) {
            warn(format!("{address} stays on this machine, where other servers and workers cannot read it"));
        }
    }
    for it in moves.iter().filter(|it| !infra.forges.is_on_one(&without_credential(&it.to))) {
        warn(format!("the new address of {} is on no forge, so it gets no pull requests", it.from));
    }
    let moved: BTreeSet<_> = moves.iter().flat_map(|it| &all[&it.from].by).collect();
    for fabric in moved.iter().filter(|by| by.starts_with("fabric ")) {
        warn(format!("write the new addresses into your file of the {fabric} too, or its next build moves them back"));
    }
    Ok(moves)
}

async fn decide(
    ctx: &Ctx,
    infra: &Infra,
    planned: &Repository,
    earlier: &[Repository],
    all: &BTreeMap<String, Uses>,
) -> Result<Option<Move>> {
    let (from, shown) = (key(&planned.from), quoted(&without_credential(&planned.from)));
    let uses = all.get(from).ok_or_else(|| {
        Error::invalid("from", format!("nothing uses {shown}")).hint("see the addresses: lockhouse switch-over draft")
    })?;
    if earlier.iter().any(|it| key(&it.from) == from) {
        return Err(Error::invalid("from", format!("{shown} is in the plan twice")));
    }
    match (planned.to.trim().is_empty(), planned.keep) {
        (true, true) => return Ok(None),
        (false, false) => {}
        _ => return Err(Error::invalid("to", "give either the new address or keep = true")),
    }
    let to = text::line("to", &planned.to, 2_000)?;
    let compared = async {
        check_no_proposal(ctx, from).await?;
        let (address, given) = credential::with_repository(ctx, &to, None)?;
        history::compare(infra, (from, uses.credential.clone()), (&address, given)).await
    };
    compared.await.map_err(|error| error.field("to"))?;
    Ok(Some(Move { from: from.to_owned(), to }))
}

/// One that was pushed to plain Git has no pull request, and would not get one.
async fn check_no_proposal(ctx: &Ctx, from: &str) -> Result<()> {
    let open = sql("SELECT proposals.id, repo FROM proposals JOIN workspaces ON workspaces.id = workspace_id
                    WHERE status IN ('preparing', 'preview', 'open')");
    match open.all::<(String, String)>(ctx.db()).await?.into_iter().find(|(_, repo)| key(repo) == from) {
        Some((id, _)) => Err(Error::conflict(format!("the proposal {id} is still open on the old address"))
            .hint(format!("merge it, or close it: lockhouse proposal close {id}"))),
        None => Ok(()),
    }
}

/// A stored credential is for the old host, so each gives way to the one in the new address, or to the forge's.
pub(super) async fn change(tx: &mut Tx, moves: &[Move]) -> Result<()> {
    let kernel = tx.ctx().kernel().clone();
    let written = |repo: &str| moves.iter().find(|it| it.from == key(repo)).map(|it| it.to.clone());
    let moved = |repo: &str| written(repo).map(|to| credential::split_from(&to));
    let seal = |context: String, given: Option<Credential>| {
        given.map(|given| credential::seal(kernel.vault(), &context, given)).transpose()
    };
    for mut it in sql("SELECT * FROM workspaces").all::<Workspace>(&mut *tx).await? {
        let Some((repo, given)) = moved(&it.repo) else { continue };
        (it.repo, it.settings_version) = (repo, it.settings_version + 1);
        credential::set(kernel.vault(), &mut it, given)?;
        workspaces::store::save(tx, &it).await?;
        tx.audit(workspaces::entry("workspace.updated", &it));
    }
    for mut it in registry::store::all(&mut *tx).await? {
        let Some((repo, given)) = moved(&it.repo) else { continue };
        (it.repo, it.sealed_credential) = (repo, seal(it.credential_context(), given)?);
        registry::store::save_origin(tx, &it).await?;
    }
    for it in sql("SELECT * FROM policy_sets").all::<PolicySet>(&mut *tx).await? {
        let Some((repo, given)) = moved(&it.repo) else { continue };
        let update = sql("UPDATE policy_sets SET repo = $2, sealed_credential = $3 WHERE name = $1");
        update.bind(&it.name).bind(repo).bind(seal(it.context(), given)?).execute(&mut *tx).await?;
    }
    fabrics::readdress(tx, written).await?;
    for Move { from, to } in moves {
        tx.audit(Audit::new("repository.moved", without_credential(to)).with("from", from));
    }
    Ok(())
}
