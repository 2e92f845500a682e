//! Variables that the workspaces of a service or an environment share.

use lockhouse_domain::{
    Error, Result, VariableSetId, check_label,
    text::{self, quoted},
};
use lockhouse_kernel::{Audit, Ctx, Permission, Tx, db::Conn, sql};

use super::{
    NewVariable, Variable, VariableKind, service,
    store::{self, Holder},
};
use crate::Reach;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct VariableSet {
    pub(super) id: VariableSetId,
    pub name: String,
    pub description: String,
    #[sqlx(flatten)]
    pub reach: Reach,
}

pub(super) async fn all(conn: Conn<'_>) -> Result<Vec<VariableSet>> {
    let mut sets: Vec<VariableSet> = sql("SELECT * FROM variable_sets").all(conn).await?;
    sets.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(sets)
}

async fn named(conn: Conn<'_>, name: &str) -> Result<VariableSet> {
    let found = all(conn).await?.into_iter().find(|set| set.name == name);
    found.ok_or_else(|| {
        Error::not_found(format_args!("the variable set {}", quoted(name))).hint("see them: lockhouse varset list")
    })
}

pub async fn list(ctx: &Ctx) -> Result<Vec<VariableSet>> {
    Ok(all(ctx.db().into()).await?.into_iter().filter(|set| set.reach.is_visible(ctx)).collect())
}

pub async fn get(ctx: &Ctx, name: &str) -> Result<(VariableSet, Vec<Variable>)> {
    let set = named(ctx.db().into(), name).await?;
    set.reach.service.iter().try_for_each(|service| ctx.authorize(Permission::Read, service))?;
    let stored = store::all(ctx.db(), Holder::Set(&set.id)).await?;
    Ok((set, stored.into_iter().map(|stored| stored.shown(ctx.kernel().vault())).collect::<Result<_>>()?))
}

/// A set's reach never changes, so that its secrets cannot be led anywhere else.
pub async fn create(ctx: &Ctx, name: &str, description: &str, reach: Reach) -> Result<VariableSet> {
    reach.authorize(ctx, "a variable set")?;
    check_label("name", name)?;
    let set = VariableSet {
        id: VariableSetId::random(),
        name: name.to_owned(),
        description: text::prose("description", description, 500)?,
        reach,
    };
    let mut tx = ctx.begin().await?;
    set.reach.check(&mut tx).await?;
    if all((&mut tx).into()).await?.iter().any(|other| other.name.eq_ignore_ascii_case(name)) {
        return Err(Error::conflict(format!("there is already a variable set named {name}")).field("name"));
    }
    let insert =
        sql("INSERT INTO variable_sets (id, name, description, service, environment) VALUES ($1, $2, $3, $4, $5)");
    insert
        .bind(&set.id)
        .bind(name)
        .bind(&set.description)
        .bind(&set.reach.service)
        .bind(&set.reach.environment)
        .execute(&mut tx)
        .await?;
    tx.commit(set.reach.entry("variable_set.created", name)).await?;
    Ok(set)
}

async fn begin(ctx: &Ctx, name: &str) -> Result<(Tx, VariableSet)> {
    let mut tx = ctx.begin().await?;
    let set = named((&mut tx).into(), name).await?;
    set.reach.authorize(ctx, "a variable set")?;
    Ok((tx, set))
}

/// Every plan that waits within the set's reach becomes stale.
async fn commit(mut tx: Tx, set: &VariableSet, entry: Audit) -> Result<()> {
    set.reach.limit(sql("UPDATE workspaces SET variables_version = variables_version + 1")).execute(&mut tx).await?;
    tx.commit(entry).await
}

pub async fn delete(ctx: &Ctx, name: &str) -> Result<()> {
    let (mut tx, set) = begin(ctx, name).await?;
    sql("DELETE FROM variable_sets WHERE id = $1").bind(&set.id).execute(&mut tx).await?;
    commit(tx, &set, set.reach.entry("variable_set.deleted", name)).await
}

pub async fn set_variable(ctx: &Ctx, name: &str, new: NewVariable) -> Result<Variable> {
    let (mut tx, set) = begin(ctx, name).await?;
    let (stored, has_changed) = service::put(&mut tx, Holder::Set(&set.id), name, new).await?;
    if has_changed {
        commit(tx, &set, stored.described(set.reach.entry("variable_set.variable_set", name))).await?;
    }
    stored.shown(ctx.kernel().vault())
}

pub async fn delete_variable(ctx: &Ctx, name: &str, kind: VariableKind, key: &str) -> Result<()> {
    let (mut tx, set) = begin(ctx, name).await?;
    let old = service::remove(&mut tx, Holder::Set(&set.id), name, kind, key).await;
    let old = old.map_err(|error| error.hint(format!("see them: lockhouse varset show {name}")))?;
    commit(tx, &set, old.described(set.reach.entry("variable_set.variable_deleted", name))).await
}
