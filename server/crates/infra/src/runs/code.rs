//! The code and the variables of a run that does not simply take a branch.

use std::collections::BTreeMap;

use lockhouse_domain::{Error, Result, RunId, Secret, text::quoted};
use lockhouse_execution::{Variable, VariableKind, check_hcl_value};
use lockhouse_kernel::{Tx, Vault};

use super::{Run, store};
use crate::workspaces::Workspace;

const MOST_VARIABLES: usize = 500;

type Values = BTreeMap<String, String>;

fn context(run: &RunId) -> String {
    format!("{run} variables")
}

pub(super) fn check_variables(values: &Values) -> Result<()> {
    if values.len() > MOST_VARIABLES {
        return Err(Error::invalid("variables", format!("a run takes at most {MOST_VARIABLES} variables")));
    }
    values.iter().try_for_each(|(key, value)| {
        check_hcl_value(value).map_err(|error| {
            Error::invalid("variables", format!("variable {}: {}", quoted(key), error.message))
                .hint("write it as in a .tfvars file: text needs its quotes")
        })
    })
}

pub(super) fn seal_variables(vault: &Vault, run: &RunId, values: &Values) -> Result<Option<Vec<u8>>> {
    (!values.is_empty()).then(|| vault.seal_json(&context(run), values)).transpose()
}

fn open_variables(vault: &Vault, run: &Run) -> Result<Values> {
    run.sealed_variables.as_ref().map_or(Ok(Values::new()), |sealed| vault.open_json(&context(&run.id), sealed))
}

/// Adds the run's own variables to the workspace's, over which they win.
pub(super) fn add_variables(vault: &Vault, run: &Run, variables: &mut Vec<Variable>) -> Result<()> {
    for (key, value) in open_variables(vault, run)? {
        let sensitive = variables.iter().any(|it| it.sensitive && sets(it, &key));
        variables.push(Variable {
            key,
            value: Secret::new(value),
            kind: VariableKind::Terraform,
            hcl: true,
            sensitive,
        });
    }
    Ok(())
}

fn sets(variable: &Variable, key: &str) -> bool {
    match variable.kind {
        VariableKind::Terraform => variable.key == key,
        VariableKind::Env => variable.key.strip_prefix("TF_VAR_") == Some(key),
    }
}

/// Whether a run that brings no upload has anything to plan.
pub(crate) async fn is_there(tx: &mut Tx, workspace: &Workspace) -> Result<bool> {
    Ok(!workspace.state_only
        && (workspace.has_repository()
            || store::last_applied(tx, &workspace.id).await?.is_some_and(|run| run.code_blob.is_some())))
}

pub(super) fn missing(workspace: &Workspace) -> Error {
    let name = &workspace.name;
    if workspace.state_only {
        return Error::conflict(format!("{name} only stores state, and has no runs"))
            .hint(format!("run the engine yourself, or: lockhouse workspace update {name} --state-only off"));
    }
    Error::conflict(format!("{name} has no repository, and no upload has been applied to it"))
        .hint(format!("run tofu or terraform with a cloud block, or: lockhouse apply {name} --upload ."))
}

/// Gives a run of a workspace with no repository the code that was applied last, with the variables that came with it.
///
/// This happens when the plan starts, so that it cannot undo an upload that was ahead of it in the queue.
pub(super) async fn inherit(tx: &mut Tx, run: &mut Run, workspace: &Workspace, set: &[Variable]) -> Result<()> {
    if workspace.has_repository() || run.options.upload.is_some() {
        return Ok(());
    }
    let Some(last) = store::last_applied(tx, &workspace.id).await? else { return Ok(()) };
    let vault = tx.ctx().kernel().vault();
    let mut values = open_variables(vault, &last)?;
    values.retain(|key, _| !set.iter().any(|variable| sets(variable, key)));
    values.extend(open_variables(vault, run)?);
    (run.code_blob, run.sealed_variables) = (last.code_blob, seal_variables(vault, &run.id, &values)?);
    Ok(())
}
