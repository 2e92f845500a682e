//! Finds the workspaces that manage a resource. Addresses are sealed like the state, and found by keyed digests of their words.

use std::collections::BTreeSet;

use lockhouse_domain::{ErrorKind, Result, WorkspaceId, WorkspaceName};
use lockhouse_execution::without_keys;
use lockhouse_kernel::{Ctx, Kernel, Permission, Tx, jobs::Job, sql};
use serde::{Deserialize, Serialize};

use super::{incoming::header_of, store};

const WORDS_PER_STATEMENT: usize = 500;
/// Of a query, the longest words choose the workspaces to look in.
const WORDS_LOOKED_UP: usize = 4;
const MOST_OPENED: usize = 200;

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// An address without its modules.
pub fn type_and_name(address: &str) -> &str {
    address.rmatch_indices('.').nth(1).map_or(address, |(at, _)| &address[at + 1..])
}

fn context(workspace: &WorkspaceId) -> String {
    format!("{workspace} resources")
}

pub(super) async fn record(tx: &mut Tx, workspace: &WorkspaceId, addresses: &[String]) -> Result<()> {
    let kernel = tx.ctx().kernel().clone();
    let (vault, digest) = (kernel.vault(), kernel.vault().digest(&format!("{workspace}\n{}", addresses.join("\n"))));
    // An apply saves its state many times, mostly with the same addresses.
    let same = sql("SELECT 1 FROM resource_lists WHERE workspace_id = $1 AND digest = $2");
    if same.bind(workspace).bind(&digest).exists(&mut *tx).await? {
        return Ok(());
    }
    let save = sql("INSERT INTO resource_lists (workspace_id, digest, sealed) VALUES ($1, $2, $3)
                    ON CONFLICT (workspace_id) DO UPDATE SET digest = $2, sealed = $3");
    save.bind(workspace).bind(digest).bind(vault.seal_json(&context(workspace), &addresses)?).execute(&mut *tx).await?;
    sql("DELETE FROM resource_words WHERE workspace_id = $1").bind(workspace).execute(&mut *tx).await?;
    let all: BTreeSet<_> =
        addresses.iter().flat_map(|it| words(it).chain([type_and_name(it).to_lowercase()])).collect();
    let digests: Vec<_> = all.iter().map(|word| vault.digest(word)).collect();
    for some in digests.chunks(WORDS_PER_STATEMENT) {
        let mut insert = sql("INSERT INTO resource_words (workspace_id, digest) VALUES").bind(workspace);
        for (at, digest) in some.iter().enumerate() {
            insert = insert.push_bind(if at == 0 { " ($1, " } else { ", ($1, " }, digest).push(")");
        }
        insert.execute(&mut *tx).await?;
    }
    Ok(())
}

#[derive(Default)]
pub struct Found {
    pub resources: Vec<(WorkspaceName, String)>,
    /// More workspaces have the words than were looked in.
    pub is_partial: bool,
}

/// The addresses that have every word of `text`, in the workspaces that the caller may read. It stops once it has over `most`.
pub async fn search(ctx: &Ctx, text: &str, most: usize) -> Result<Found> {
    let text = without_keys(text);
    let mut wanted = Vec::from_iter(BTreeSet::from_iter(words(&text)));
    wanted.sort_by_key(|word| std::cmp::Reverse(word.len()));
    // Common words are in most workspaces, so a whole `TYPE.NAME` is tried first.
    let whole = Vec::from_iter(text.contains('.').then(|| type_and_name(&text).to_lowercase()));
    let mut lists = lists_with(ctx, &whole).await?;
    if lists.is_empty() {
        lists = lists_with(ctx, &wanted).await?;
    }
    let mut found = Found { resources: Vec::new(), is_partial: lists.len() > MOST_OPENED };
    lists.truncate(MOST_OPENED);
    lists.sort_by(|a, b| a.1.cmp(&b.1));
    for (id, name, sealed) in lists {
        let addresses: Vec<String> = ctx.kernel().vault().open_json(&context(&id), &sealed)?;
        let has_all = |address: &String| wanted.iter().all(|word| words(address).any(|own| own == *word));
        found.resources.extend(addresses.into_iter().filter(has_all).map(|address| (name.clone(), address)));
        if found.resources.len() > most {
            break;
        }
    }
    Ok(found)
}

/// The sealed addresses of the workspaces that have these terms.
async fn lists_with(ctx: &Ctx, terms: &[String]) -> Result<Vec<(WorkspaceId, WorkspaceName, Vec<u8>)>> {
    let mut digests = terms.iter().take(WORDS_LOOKED_UP).map(|term| ctx.kernel().vault().digest(term));
    let Some(first) = digests.next() else { return Ok(Vec::new()) };
    let query = sql("SELECT w.id, w.name, sealed FROM resource_words word JOIN workspaces w ON w.id = word.workspace_id
                     JOIN resource_lists list ON list.workspace_id = w.id WHERE word.digest = $1 AND w.sandbox IS NULL AND");
    let mut query = ctx.scope(Permission::Read).limit(query.bind(first), "w.service");
    for digest in digests {
        let also = " AND EXISTS (SELECT 1 FROM resource_words WHERE workspace_id = w.id AND digest = ";
        query = query.push_bind(also, digest).push(")");
    }
    query.push_bind(" ORDER BY word.workspace_id LIMIT ", MOST_OPENED as i64 + 1).all(ctx.db()).await
}

/// For a state that an earlier release stored.
#[derive(Serialize, Deserialize)]
pub(crate) struct CatchUp {
    workspace: WorkspaceId,
}

impl Job for CatchUp {
    const KIND: &'static str = "state.index";

    fn lane(&self) -> Option<String> {
        Some(Self::KIND.to_owned())
    }
}

pub(crate) async fn start(kernel: &Kernel) -> Result<()> {
    let missing =
        sql("SELECT id FROM workspaces w WHERE NOT EXISTS (SELECT 1 FROM resource_lists WHERE workspace_id = w.id)
                       AND EXISTS (SELECT 1 FROM state_versions WHERE workspace_id = w.id AND origin <> 'recovery')");
    let missing: Vec<WorkspaceId> = missing.column(kernel.db()).await?;
    if missing.is_empty() {
        return Ok(());
    }
    let mut tx = Ctx::system(kernel, None).begin().await?;
    for workspace in missing {
        tx.enqueue(&CatchUp { workspace }).await?;
    }
    tx.commit_bookkeeping().await
}

pub(crate) async fn catch_up(ctx: Ctx, CatchUp { workspace }: CatchUp) -> Result<()> {
    let Some(read) = store::current(ctx.db(), &workspace).await? else { return Ok(()) };
    let addresses = match header_of(ctx.kernel(), &read.blob_id).await {
        Err(error) if error.kind == ErrorKind::Invalid => Vec::new(),
        header => header?.addresses,
    };
    let mut tx = ctx.begin().await?;
    // A newer state has recorded its own.
    if store::current(&mut tx, &workspace).await?.is_some_and(|current| current.number == read.number) {
        record(&mut tx, &workspace, &addresses).await?;
    }
    tx.commit_bookkeeping().await
}
