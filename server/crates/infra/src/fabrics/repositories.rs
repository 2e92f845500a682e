//! The repositories that stored fabric files name, for when those move.

use lockhouse_domain::{FabricId, Result};
use lockhouse_kernel::{Ctx, Tx, sql};

use super::store;
use crate::workspaces::without_credential;

/// Each address, with the fabric that names it.
pub(crate) async fn repositories(ctx: &Ctx) -> Result<Vec<(String, String)>> {
    let mut found = Vec::new();
    for (id, name) in sql("SELECT id, name FROM fabrics").all::<(FabricId, String)>(ctx.db()).await? {
        let definitions = store::definitions(ctx.db().into(), ctx.kernel().vault(), &id, None).await?;
        found.extend(definitions.values().map(|it| (it.wanted.repo(), name.clone())));
    }
    Ok(found)
}

/// `moved` gives a repository's new address as a file would write it.
pub(crate) async fn readdress(tx: &mut Tx, moved: impl Fn(&str) -> Option<String>) -> Result<()> {
    let kernel = tx.ctx().kernel().clone();
    for id in sql("SELECT id FROM fabrics").column::<FabricId>(&mut *tx).await? {
        for (member, mut definitions) in store::definitions((&mut *tx).into(), kernel.vault(), &id, None).await? {
            let has_workspace = definitions.given.is_some();
            for definition in definitions.given.iter_mut().chain([&mut definitions.wanted]) {
                if let Some(address) = moved(&definition.repo()) {
                    // A token then counts as set on the workspace, so that a file without it does not take it away.
                    definition.address = if has_workspace { without_credential(&address) } else { address };
                }
            }
            store::save_definitions_of(tx, &id, &member, &definitions).await?;
        }
    }
    Ok(())
}
