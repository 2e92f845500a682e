//! Adding, changing, syncing and removing a module, which all take `manage` on its service.

use lockhouse_domain::{
    Error, ErrorKind, Result, random_word,
    text::{self, counted, quoted},
};
use lockhouse_execution::{Credential, check_branch, clean_directory};
use lockhouse_kernel::{Audit, Ctx, Json, Permission, blobs, catalogue, db::Conn, sql};

use super::{
    Address, Module, Synced,
    publishing::{self, Look},
    schedule, store, usage,
};
use crate::{Infra, workspaces::credential};

const MOST_MODULES_OF_A_SERVICE: i64 = 500;

/// Where a module's versions come from. `None` keeps what is stored.
#[derive(Default)]
pub struct Origin {
    pub repo: Option<String>,
    pub dir: Option<String>,
    pub tag_prefix: Option<String>,
    /// The stored one is kept only while the repository stays on its server.
    pub credential: Option<Credential>,
}

/// Tries the repository first, so that a wrong address or credential is never stored.
async fn try_origin(ctx: &Ctx, infra: &Infra, module: &mut Module, origin: Origin) -> Result<Look> {
    let typed = text::line("repo", origin.repo.as_deref().unwrap_or(&module.repo), 2_000)?;
    let (repo, given) = credential::with_repository(ctx, &typed, origin.credential)?;
    if let Some(given) = given {
        module.sealed_credential = Some(credential::seal(ctx.kernel().vault(), &module.credential_context(), given)?);
    } else if !credential::same_server(&module.repo, &repo) {
        module.sealed_credential = None;
    }
    module.repo = repo;
    if let Some(dir) = origin.dir {
        module.dir = clean_directory(&dir).map_err(|error| error.field("dir"))?;
    }
    if let Some(prefix) = origin.tag_prefix.as_deref().map(str::trim) {
        check_branch(&format!("{prefix}v1.0.0")).map_err(|_| {
            Error::invalid("tag_prefix", format!("no Git tag can start with {}", quoted(prefix)))
                .hint("for tags such as network/v1.2.0, give network/")
        })?;
        module.tag_prefix = prefix.to_owned();
    }
    Look::open(infra, module).await.map_err(|error| match error.kind {
        ErrorKind::Unavailable => Error { kind: ErrorKind::Invalid, ..error }.field("repo"),
        _ => error,
    })
}

fn with_origin(entry: Audit, module: &Module) -> Audit {
    entry.with("repo", &module.repo).with("dir", &module.dir).with("tag_prefix", &module.tag_prefix)
}

async fn check_room(mut conn: Conn<'_>, address: &Address) -> Result<()> {
    if let Some(other) = store::find(conn.lend(), address).await? {
        let hint = format!("to publish its new tags: lockhouse module sync {}", other.address);
        return Err(Error::conflict(format!("the module {} exists already", other.address)).field("name").hint(hint));
    }
    let count: i64 = sql("SELECT COUNT(*) FROM modules WHERE service = $1").bind(&address.service).scalar(conn).await?;
    if count >= MOST_MODULES_OF_A_SERVICE {
        let message = format!("{} is at its limit of {MOST_MODULES_OF_A_SERVICE} modules", address.service);
        return Err(Error::conflict(message).field("service"));
    }
    Ok(())
}

/// Also publishes the tags that exist.
pub async fn add(ctx: &Ctx, infra: &Infra, address: &Address, origin: Origin) -> Result<Synced> {
    catalogue::get(ctx, &address.service).await.map_err(|error| error.field("service"))?;
    ctx.authorize(Permission::Manage, &address.service)?;
    check_room(ctx.db().into(), address).await?;
    let mut module = Module {
        id: format!("mod-{}", random_word(16)),
        service: address.service.clone(),
        address: address.to_string(),
        repo: String::new(),
        dir: ".".to_owned(),
        tag_prefix: String::new(),
        sealed_credential: None,
        added_by: ctx.actor_name().to_owned(),
        due_at: ctx.now(),
        synced_at: None,
        error: None,
        problems: Json::default(),
    };
    let look = try_origin(ctx, infra, &mut module, origin).await?;
    let mut tx = ctx.begin().await?;
    check_room((&mut tx).into(), address).await?;
    store::insert(&mut tx, &module).await?;
    schedule::plan_next(&mut tx, infra, &module).await?;
    tx.commit(with_origin(module.entry("module.added"), &module)).await?;
    look.publish(ctx, &module, &[]).await
}

async fn managed(ctx: &Ctx, conn: Conn<'_>, address: &Address) -> Result<Module> {
    let module = store::get(conn, address).await?;
    ctx.authorize(Permission::Manage, &module.service).map(|()| module)
}

/// The versions that are published stay as they are.
pub async fn update(ctx: &Ctx, infra: &Infra, address: &Address, origin: Origin) -> Result<Synced> {
    let mut module = managed(ctx, ctx.db().into(), address).await?;
    let credential_before = module.sealed_credential.clone();
    let look = try_origin(ctx, infra, &mut module, origin).await?;
    let mut tx = ctx.begin().await?;
    store::save_origin(&mut tx, &module).await?;
    schedule::plan_next(&mut tx, infra, &module).await?;
    let entry = with_origin(module.entry("module.updated"), &module);
    tx.commit(entry.with("credential_changed", module.sealed_credential != credential_before)).await?;
    look.publish(ctx, &module, &[]).await
}

/// Publishes new tags now, and tries the bad ones again.
pub async fn sync(ctx: &Ctx, infra: &Infra, address: &Address) -> Result<Synced> {
    let module = managed(ctx, ctx.db().into(), address).await?;
    ctx.begin().await?.commit(module.entry("module.synced")).await?;
    publishing::look(ctx, infra, &module, &[]).await
}

pub async fn remove(ctx: &Ctx, address: &Address, force: bool) -> Result<()> {
    let mut tx = ctx.begin().await?;
    let module = managed(ctx, (&mut tx).into(), address).await?;
    let users = usage::workspace_count(&usage::of((&mut tx).into(), Some(&module)).await?);
    if users > 0 && !force {
        let message = format!("{} is in use by {}", module.address, counted(users, "workspace"));
        let hint = format!("their next runs would fail; to accept that: lockhouse module remove {address} --force");
        return Err(Error::conflict(message).field("force").hint(hint));
    }
    let versions = store::versions(&mut tx, Some(&module)).await?;
    sql("DELETE FROM modules WHERE id = $1").bind(&module.id).execute(&mut tx).await?;
    for version in &versions {
        blobs::delete(&mut tx, &version.blob_id).await?;
    }
    tx.commit(module.entry("module.removed").with("versions", versions.len()).with("workspaces", users)).await
}
