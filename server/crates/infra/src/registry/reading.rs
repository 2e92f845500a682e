//! Modules are open to everyone who is signed in. The workspaces that use them are not.

use std::collections::HashMap;

use lockhouse_domain::{Error, Result, text::quoted};
use lockhouse_kernel::{Ctx, Permission};
use url::Url;

use super::{Address, Contents, Module, Use, Version, model::latest, store, usage};
use crate::Infra;

pub struct Listed {
    pub module: Module,
    /// Newest first.
    pub versions: Vec<Version>,
    /// How many use it, whether or not the caller may read them.
    pub workspace_count: usize,
}

pub struct Detail {
    pub listed: Listed,
    /// The version that was asked for, or else the latest.
    pub shown: Option<(Version, Contents)>,
    /// In the workspaces that the caller may read.
    pub uses: Vec<Use>,
    /// How many other workspaces use it.
    pub hidden_workspaces: usize,
}

impl Listed {
    pub fn latest(&self) -> Option<&Version> {
        latest(&self.versions)
    }
}

fn by_module<T>(items: Vec<T>, module: impl Fn(&T) -> String) -> HashMap<String, Vec<T>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    items.into_iter().for_each(|item| groups.entry(module(&item)).or_default().push(item));
    groups
}

pub async fn list(ctx: &Ctx) -> Result<Vec<Listed>> {
    let modules = store::all(ctx.db()).await?;
    let mut versions = by_module(store::versions(ctx.db(), None).await?, |it| it.module_id.clone());
    let uses = by_module(usage::of(ctx.db().into(), None).await?, |it| it.module_id.clone());
    let listed = |module: Module| Listed {
        versions: versions.remove(&module.id).unwrap_or_default(),
        workspace_count: uses.get(&module.id).map_or(0, usage::workspace_count),
        module,
    };
    Ok(modules.into_iter().map(listed).collect())
}

pub(super) fn version_in<'a>(module: &Module, versions: &'a [Version], wanted: &str) -> Result<&'a Version> {
    versions.iter().find(|it| it.version == wanted.strip_prefix('v').unwrap_or(wanted)).ok_or_else(|| {
        Error::not_found(format_args!("version {} of {}", quoted(wanted), module.address))
            .hint(format!("see its versions: lockhouse module show {}", module.address))
    })
}

pub async fn get(ctx: &Ctx, address: &Address, version: Option<&str>) -> Result<Detail> {
    let module = store::get(ctx.db(), address).await?;
    let versions = store::versions(ctx.db(), Some(&module)).await?;
    let shown = match version.map(|wanted| version_in(&module, &versions, wanted)).transpose()?.or(latest(&versions)) {
        Some(version) => Some((version.clone(), store::contents(ctx.db(), version).await?)),
        None => None,
    };
    let all = usage::of(ctx.db().into(), Some(&module)).await?;
    let workspace_count = usage::workspace_count(&all);
    let (uses, hidden): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| ctx.can(Permission::Read, &it.service));
    let listed = Listed { module, versions, workspace_count };
    Ok(Detail { listed, shown, uses, hidden_workspaces: usage::workspace_count(&hidden) })
}

/// The host to write in a `source`. Engines need HTTPS and a dot in it; without those, only runs reach the registry.
pub fn source_host(infra: &Infra) -> &str {
    let has_dot = Url::parse(&infra.public_url).is_ok_and(|url| url.host_str().is_some_and(|host| host.contains('.')));
    infra.public_url.strip_prefix("https://").filter(|_| has_dot).unwrap_or("localterraform.com")
}
