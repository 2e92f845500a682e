use lockhouse_domain::{Result, Secret, Time, WorkspaceId};
use lockhouse_execution::VariableKind;
use lockhouse_kernel::{Kernel, Tx, Vault, db::Conn, sql};

use super::{NewVariable, Variable};

const MOST_PAST_SECRETS: usize = 500;

#[derive(sqlx::FromRow)]
pub(crate) struct Stored {
    workspace_id: WorkspaceId,
    pub kind: VariableKind,
    pub key: String,
    sealed: Vec<u8>,
    pub hcl: bool,
    pub sensitive: bool,
    updated_by: String,
    updated_at: Time,
}

/// Holds the sensitive mark, so that clearing it in the database reveals nothing.
fn context(workspace: &WorkspaceId, kind: VariableKind, key: &str, sensitive: bool) -> String {
    format!("{workspace} {} {kind} variable {key}", if sensitive { "sensitive" } else { "plain" })
}

impl Stored {
    pub fn value(&self, vault: &Vault) -> Result<Secret> {
        vault.open_secret(&context(&self.workspace_id, self.kind, &self.key, self.sensitive), &self.sealed)
    }

    pub fn shown(self, vault: &Vault) -> Result<Variable> {
        let value = if self.sensitive { None } else { Some(self.value(vault)?.expose().to_owned()) };
        let Self { kind, key, hcl, sensitive, updated_by, updated_at, .. } = self;
        Ok(Variable { key, kind, value, hcl, sensitive, updated_by, updated_at })
    }

    pub fn for_run(self, vault: &Vault) -> Result<lockhouse_execution::Variable> {
        let value = self.value(vault)?;
        Ok(lockhouse_execution::Variable {
            key: self.key,
            value,
            kind: self.kind,
            hcl: self.hcl,
            sensitive: self.sensitive,
        })
    }
}

pub(crate) async fn all<'a>(conn: impl Into<Conn<'a>>, workspace: &WorkspaceId) -> Result<Vec<Stored>> {
    let mut stored: Vec<Stored> =
        sql("SELECT * FROM variables WHERE workspace_id = $1").bind(workspace).all(conn).await?;
    stored.sort_by(|a, b| (a.kind, &a.key).cmp(&(b.kind, &b.key)));
    Ok(stored)
}

pub(super) async fn save(tx: &mut Tx, workspace: &WorkspaceId, new: &NewVariable) -> Result<Stored> {
    let context = context(workspace, new.kind, &new.key, new.sensitive);
    sql("INSERT INTO variables (workspace_id, kind, key, sealed, hcl, sensitive, updated_by, updated_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
         ON CONFLICT (workspace_id, kind, key)
         DO UPDATE SET sealed = $4, hcl = $5, sensitive = $6, updated_by = $7, updated_at = $8 RETURNING *")
    .bind(workspace)
    .bind(new.kind)
    .bind(&new.key)
    .bind(tx.ctx().kernel().vault().seal(&context, new.value.expose().as_bytes()))
    .bind(new.hcl)
    .bind(new.sensitive)
    .bind(tx.ctx().actor_name())
    .bind(tx.now())
    .one(tx)
    .await
}

pub(super) async fn delete(tx: &mut Tx, old: &Stored) -> Result<()> {
    let query = sql("DELETE FROM variables WHERE workspace_id = $1 AND kind = $2 AND key = $3");
    query.bind(&old.workspace_id).bind(old.kind).bind(&old.key).execute(tx).await.map(drop)
}

async fn past_secrets<'a>(conn: impl Into<Conn<'a>>, vault: &Vault, workspace: &WorkspaceId) -> Result<Vec<String>> {
    let query = sql("SELECT sealed_past_secrets FROM workspaces WHERE id = $1").bind(workspace);
    let sealed: Option<Vec<u8>> = query.scalar(conn).await?;
    sealed.map_or(Ok(Vec::new()), |sealed| vault.open_json(&format!("{workspace} past secrets"), &sealed))
}

/// Keeps masking a sensitive value that is about to be replaced or deleted.
pub(super) async fn retire(tx: &mut Tx, old: &Stored) -> Result<()> {
    if !old.sensitive {
        return Ok(());
    }
    let (kernel, workspace) = (tx.ctx().kernel().clone(), &old.workspace_id);
    let value = old.value(kernel.vault())?;
    let mut past = past_secrets(&mut *tx, kernel.vault(), workspace).await?;
    past.retain(|known| known != value.expose());
    past.insert(0, value.expose().to_owned());
    past.truncate(MOST_PAST_SECRETS);
    let sealed = kernel.vault().seal_json(&format!("{workspace} past secrets"), &past)?;
    sql("UPDATE workspaces SET sealed_past_secrets = $1 WHERE id = $2")
        .bind(sealed)
        .bind(workspace)
        .execute(tx)
        .await
        .map(drop)
}

/// Every value that a sensitive variable of the workspace has or had.
pub(crate) async fn secrets(kernel: &Kernel, workspace: &WorkspaceId) -> Result<Vec<Secret>> {
    // Current values first: one that is replaced between the two reads is then found among the past ones.
    let current = all(kernel.db(), workspace).await?;
    let past =
        past_secrets(kernel.db(), kernel.vault(), workspace).await?.into_iter().map(|value| Ok(Secret::new(value)));
    current.iter().filter(|stored| stored.sensitive).map(|stored| stored.value(kernel.vault())).chain(past).collect()
}
