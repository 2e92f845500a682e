use lockhouse_domain::{Error, ErrorKind, Result, WorkspaceId, WorkspaceName, text::quoted};
use lockhouse_execution::{VariableKind, check_env_name, check_hcl_value};
use lockhouse_kernel::{Audit, Ctx, Permission, Tx};

use super::{
    NewVariable, Variable,
    store::{self, Holder, Stored},
};
use crate::workspaces::{self, Workspace};

const MOST_VARIABLES: usize = 500;
const LONGEST_KEY: usize = 128;
/// Linux refuses to start a program with an environment variable above 128 KiB.
const LARGEST_VALUE: usize = 120 * 1024;

pub async fn list(ctx: &Ctx, name: &WorkspaceName) -> Result<Vec<Variable>> {
    let workspace = workspaces::get(ctx, name).await?;
    store::all(ctx.db(), Holder::Workspace(&workspace.id))
        .await?
        .into_iter()
        .map(|stored| stored.shown(ctx.kernel().vault()))
        .collect()
}

pub async fn set(ctx: &Ctx, name: &WorkspaceName, new: NewVariable) -> Result<Variable> {
    let mut tx = ctx.begin().await?;
    let workspace = workspaces::authorized(ctx, &mut tx, name, Permission::Manage).await?;
    let (stored, has_changed) = put(&mut tx, Holder::Workspace(&workspace.id), name.as_str(), new).await?;
    if has_changed {
        commit(tx, workspace, "variable.set", &stored).await?;
    }
    stored.shown(ctx.kernel().vault())
}

pub async fn delete(ctx: &Ctx, name: &WorkspaceName, kind: VariableKind, key: &str) -> Result<()> {
    let mut tx = ctx.begin().await?;
    let workspace = workspaces::authorized(ctx, &mut tx, name, Permission::Manage).await?;
    let old = remove(&mut tx, Holder::Workspace(&workspace.id), name.as_str(), kind, key).await;
    let old = old.map_err(|error| error.hint(format!("see them: lockhouse var list {name}")))?;
    commit(tx, workspace, "variable.deleted", &old).await
}

/// Whether [`set_for`] would take them all.
pub(crate) async fn check_for(ctx: &Ctx, id: &WorkspaceId, all: &[NewVariable], may_replace: bool) -> Result<()> {
    let existing = store::all(ctx.db(), Holder::Workspace(id)).await?;
    let mut count = existing.len();
    for new in all {
        check(new)?;
        match existing.iter().any(|old| old.kind == new.kind && old.key == new.key) {
            true if may_replace => {}
            true => return Err(Error::conflict(format!("the workspace has a variable {} already", new.key))),
            false if count < MOST_VARIABLES => count += 1,
            false => return Err(Error::conflict(format!("a workspace holds at most {MOST_VARIABLES} variables"))),
        }
    }
    Ok(())
}

/// For a proposal, whose permission has been checked.
pub(crate) async fn set_for(tx: &mut Tx, id: &WorkspaceId, new: NewVariable) -> Result<()> {
    let workspace = workspaces::store::by_id(&mut *tx, id).await?;
    let (stored, has_changed) = put(tx, Holder::Workspace(id), workspace.name.as_str(), new).await?;
    if has_changed { record(tx, workspace, "variable.set", &stored).await } else { Ok(()) }
}

pub(crate) async fn unset_for(tx: &mut Tx, id: &WorkspaceId, key: &str) -> Result<()> {
    let workspace = workspaces::store::by_id(&mut *tx, id).await?;
    match remove(tx, Holder::Workspace(id), workspace.name.as_str(), VariableKind::Terraform, key).await {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(()),
        old => record(tx, workspace, "variable.deleted", &old?).await,
    }
}

async fn commit(mut tx: Tx, workspace: Workspace, action: &'static str, variable: &Stored) -> Result<()> {
    record(&mut tx, workspace, action, variable).await?;
    tx.commit_bookkeeping().await
}

async fn record(tx: &mut Tx, mut workspace: Workspace, action: &'static str, variable: &Stored) -> Result<()> {
    workspace.variables_version += 1;
    tx.audit(variable.described(Audit::new(action, &workspace.name).service(&workspace.service)));
    workspaces::store::save(tx, &workspace).await
}

/// Also says whether anything changed. `name` is the holder's.
pub(super) async fn put(tx: &mut Tx, holder: Holder<'_>, name: &str, mut new: NewVariable) -> Result<(Stored, bool)> {
    check(&new)?;
    let existing = store::all(&mut *tx, holder).await?;
    let count = existing.len();
    match existing.into_iter().find(|old| old.kind == new.kind && old.key == new.key) {
        Some(old) => {
            // A forgotten flag must not publish a rotated secret.
            new.sensitive |= old.sensitive;
            // For a sensitive one, "nothing changed" would confirm a guess.
            if !new.sensitive
                && old.hcl == new.hcl
                && old.value(tx.ctx().kernel().vault())?.expose() == new.value.expose()
            {
                return Ok((old, false));
            }
            store::delete(tx, holder, &old).await?;
        }
        None if count >= MOST_VARIABLES => {
            return Err(
                Error::conflict(format!("{name} already has {MOST_VARIABLES} variables")).hint("delete one first")
            );
        }
        None => {}
    }
    Ok((store::insert(tx, holder, &new).await?, true))
}

pub(super) async fn remove(
    tx: &mut Tx,
    holder: Holder<'_>,
    name: &str,
    kind: VariableKind,
    key: &str,
) -> Result<Stored> {
    let old = store::all(&mut *tx, holder).await?.into_iter().find(|old| old.kind == kind && old.key == key);
    let old = old.ok_or_else(|| Error::not_found(format_args!("the {kind} variable {} of {name}", quoted(key))))?;
    store::delete(tx, holder, &old).await.map(|()| old)
}

/// No message quotes the value.
fn check(new: &NewVariable) -> Result<()> {
    let (key, value) = (new.key.as_str(), new.value.expose());
    let is_identifier = key.len() <= LONGEST_KEY
        && key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    if !is_identifier {
        // KEY=VALUE typed as the key must not put the value in the error.
        let shown = key.split_once('=').map_or_else(|| quoted(key), |(start, _)| quoted(&format!("{start}=…")));
        let rule = "start with a letter or \"_\", and use up to 128 letters, digits, \"_\" and \"-\"";
        return Err(Error::invalid("key", format!("{shown} is not a valid variable name: {rule}")));
    }
    if value.len() > LARGEST_VALUE {
        return Err(Error::new(ErrorKind::TooLarge, format!("the value of {key} is larger than the limit of 120 KiB"))
            .field("value"));
    }
    if value.contains('\0') {
        return Err(
            Error::invalid("value", format!("the value of {key} contains a NUL character")).hint("encode it in base64")
        );
    }
    match new.kind {
        VariableKind::Env if new.hcl => {
            Err(Error::invalid("hcl", "an environment variable is always plain text, never HCL"))
        }
        VariableKind::Env => check_env_name(key).map_err(|error| error.field("key")),
        VariableKind::Terraform if new.hcl => check_hcl_value(value).map_err(|error| error.field("value")),
        VariableKind::Terraform => Ok(()),
    }
}
