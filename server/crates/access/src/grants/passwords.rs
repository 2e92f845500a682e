//! The password of a grant that is a login of its own. It is sealed, and goes with the grant.

use lockhouse_domain::{GrantId, Result, Secret};
use lockhouse_kernel::{Tx, sql};

pub(crate) async fn get_or_make(tx: &mut Tx, grant: &GrantId) -> Result<Secret> {
    let (kernel, context) = (tx.ctx().kernel().clone(), format!("{grant} password"));
    let stored: Vec<Vec<u8>> =
        sql("SELECT sealed FROM access_passwords WHERE grant_id = $1").bind(grant).column(&mut *tx).await?;
    if let Some(sealed) = stored.first() {
        return kernel.vault().open_secret(&context, sealed);
    }
    let password = Secret::token("");
    let sealed = kernel.vault().seal(&context, password.expose().as_bytes());
    sql("INSERT INTO access_passwords (grant_id, sealed) VALUES ($1, $2)").bind(grant).bind(sealed).execute(tx).await?;
    Ok(password)
}

pub(crate) async fn forget(tx: &mut Tx, grant: &GrantId) -> Result<()> {
    sql("DELETE FROM access_passwords WHERE grant_id = $1").bind(grant).execute(tx).await.map(drop)
}
