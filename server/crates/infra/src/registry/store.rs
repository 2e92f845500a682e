use std::cmp::Reverse;

use lockhouse_domain::{Error, Result};
use lockhouse_kernel::{Json, Tx, db::Conn, sql};

use super::{Address, Contents, Module, Version};

pub async fn all<'a>(conn: impl Into<Conn<'a>>) -> Result<Vec<Module>> {
    let mut modules: Vec<Module> = sql("SELECT * FROM modules").all(conn).await?;
    modules.sort_by_cached_key(|module| module.address.to_lowercase());
    Ok(modules)
}

pub async fn by_id<'a>(conn: impl Into<Conn<'a>>, id: &str) -> Result<Option<Module>> {
    sql("SELECT * FROM modules WHERE id = $1").bind(id).optional(conn).await
}

pub async fn find<'a>(conn: impl Into<Conn<'a>>, address: &Address) -> Result<Option<Module>> {
    sql("SELECT * FROM modules WHERE folded_address = $1").bind(address.folded()).optional(conn).await
}

pub async fn get<'a>(conn: impl Into<Conn<'a>>, address: &Address) -> Result<Module> {
    let missing = || Error::not_found(format_args!("the module {address}")).hint("see them: lockhouse module list");
    find(conn, address).await?.ok_or_else(missing)
}

pub async fn insert(tx: &mut Tx, module: &Module) -> Result<()> {
    sql("INSERT INTO modules (id, service, address, folded_address, repo, dir, tag_prefix, sealed_credential, added_by, due_at, problems)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)")
    .bind(&module.id).bind(&module.service).bind(&module.address).bind(module.address.to_lowercase())
    .bind(&module.repo).bind(&module.dir).bind(&module.tag_prefix).bind(&module.sealed_credential)
    .bind(&module.added_by).bind(module.due_at).bind(&module.problems)
    .execute(tx).await.map(drop)
}

pub async fn save_origin(tx: &mut Tx, module: &Module) -> Result<()> {
    let query = sql("UPDATE modules SET repo = $2, dir = $3, tag_prefix = $4, sealed_credential = $5 WHERE id = $1");
    let query = query.bind(&module.id).bind(&module.repo).bind(&module.dir).bind(&module.tag_prefix);
    query.bind(&module.sealed_credential).execute(tx).await.map(drop)
}

/// Newest first. `None` stands for every module.
pub async fn versions<'a>(conn: impl Into<Conn<'a>>, module: Option<&Module>) -> Result<Vec<Version>> {
    let query =
        sql("SELECT module_id, version, tag, git_commit, blob_id, size, sha256, published_at FROM module_versions");
    let mut versions: Vec<Version> = query.push_if(" WHERE module_id = ", module.map(|it| &it.id)).all(conn).await?;
    versions.sort_by_cached_key(|version| Reverse(version.number()));
    Ok(versions)
}

/// Says whether the version is new. One that exists is never changed.
pub async fn insert_version(tx: &mut Tx, version: &Version, contents: &Contents) -> Result<bool> {
    let added = sql("INSERT INTO module_versions (module_id, version, tag, git_commit, blob_id, size, sha256, published_at, contents)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING")
    .bind(&version.module_id).bind(&version.version).bind(&version.tag).bind(&version.commit).bind(&version.blob_id)
    .bind(version.size).bind(&version.sha256).bind(version.published_at).bind(Json(contents))
    .execute(tx).await?;
    Ok(added == 1)
}

pub async fn contents<'a>(conn: impl Into<Conn<'a>>, version: &Version) -> Result<Contents> {
    let query = sql("SELECT contents FROM module_versions WHERE module_id = $1 AND version = $2");
    let mut found: Vec<Json<Contents>> = query.bind(&version.module_id).bind(&version.version).column(conn).await?;
    found.pop().map(|it| it.0).ok_or_else(|| Error::not_found("that version"))
}
