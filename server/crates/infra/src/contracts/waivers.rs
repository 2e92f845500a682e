//! An admin's override of the locks on one contract.

use lockhouse_domain::{Error, Period, Result, text};
use lockhouse_kernel::{Ctx, Json, Tx, notices::Occasion, sql};

use super::{
    locks, mirror,
    model::{Address, Contract, Waiver},
    publishing, reading, store,
};
use crate::workspaces;

const LASTS: Period = Period::days(1);

/// Lets the producer break those who read the contract now, once and within a day. A later reader is still protected.
pub async fn waive(ctx: &Ctx, address: &Address, reason: &str) -> Result<Contract> {
    ctx.authorize_admin("override the locks on a contract")?;
    let found = reading::resolve(ctx, address).await?;
    let reason = text::line("reason", reason, 500)?;
    let producer = workspaces::store::by_id(ctx.db(), &found.workspace_id).await?;
    mirror::look_for_locks(ctx.kernel(), &producer).await?;

    let mut tx = ctx.begin().await?;
    let contract = store::find((&mut tx).into(), &found.id).await?;
    let mut contract = contract.ok_or_else(|| Error::not_found(format_args!("contract {}", found.name)))?;
    let holders = locks::holder_names((&mut tx).into(), &contract, &[]).await?;
    if holders.is_empty() {
        return Err(Error::conflict(format!(
            "nobody holds a lock on {}, so there is nothing to override",
            contract.name
        )));
    }
    let entry = contract.entry("contract.overridden").with("reason", &reason).with("holders", &holders);
    let title =
        format!("{} has allowed {} to break the contract {}", ctx.actor_name(), contract.producer, contract.name);
    publishing::tell_holders(&mut tx, &contract, Occasion::ContractOverridden, &title, &reason).await?;
    let waiver = Waiver { by: ctx.actor_name().to_owned(), reason, holders, expires_at: ctx.now() + LASTS };
    contract.waiver = Some(Json(waiver));
    let update = sql("UPDATE contracts SET waiver = $2 WHERE id = $1").bind(&contract.id).bind(&contract.waiver);
    update.execute(&mut tx).await?;
    tx.commit(entry).await?;
    Ok(contract)
}

/// A break has been published, so the override is used up.
pub(super) async fn spend(tx: &mut Tx, contract: &Contract) -> Result<()> {
    let spend = sql("UPDATE contracts SET waiver = NULL WHERE id = $1 AND waiver IS NOT NULL RETURNING id");
    let is_spent = !spend.bind(&contract.id).column::<String>(&mut *tx).await?.is_empty();
    if is_spent {
        tx.audit(contract.entry("contract.override_used"));
    }
    Ok(())
}
