use lockhouse_domain::{Result, Secret, Time, VariableSetId, WorkspaceId};
use lockhouse_execution::VariableKind;
use lockhouse_kernel::{Audit, Kernel, Tx, Vault, db::Conn, sql};

use super::{NewVariable, Variable};

const MOST_PAST_SECRETS: usize = 500;

#[derive(Clone, Copy)]
pub(super) enum Holder<'a> {
    Workspace(&'a WorkspaceId),
    Set(&'a VariableSetId),
}

impl<'a> Holder<'a> {
    fn id(self) -> &'a str {
        match self {
            Self::Workspace(id) => id.as_str(),
            Self::Set(id) => id.as_str(),
        }
    }
}

#[derive(sqlx::FromRow)]
pub(crate) struct Stored {
    holder: String,
    pub kind: VariableKind,
    pub key: String,
    sealed: Vec<u8>,
    pub hcl: bool,
    pub sensitive: bool,
    updated_by: String,
    updated_at: Time,
}

/// Holds the sensitive mark, so that clearing it in the database reveals nothing.
fn context(holder: &str, kind: VariableKind, key: &str, sensitive: bool) -> String {
    format!("{holder} {} {kind} variable {key}", if sensitive { "sensitive" } else { "plain" })
}

impl Stored {
    pub fn value(&self, vault: &Vault) -> Result<Secret> {
        vault.open_secret(&context(&self.holder, self.kind, &self.key, self.sensitive), &self.sealed)
    }

    pub fn described(&self, entry: Audit) -> Audit {
        entry.with("key", &self.key).with("kind", self.kind).with("sensitive", self.sensitive)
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

pub(super) async fn all<'a>(conn: impl Into<Conn<'a>>, holder: Holder<'_>) -> Result<Vec<Stored>> {
    let query = sql(match holder {
        Holder::Workspace(_) => "SELECT *, workspace_id AS holder FROM variables WHERE workspace_id = $1",
        Holder::Set(_) => "SELECT *, set_id AS holder FROM set_variables WHERE set_id = $1",
    });
    let mut stored: Vec<Stored> = query.bind(holder.id()).all(conn).await?;
    stored.sort_by(|a, b| (a.kind, &a.key).cmp(&(b.kind, &b.key)));
    Ok(stored)
}

/// The variables of each set, in the order of `sets`.
pub(super) async fn of_sets(conn: Conn<'_>, sets: Vec<&VariableSetId>) -> Result<Vec<Vec<Stored>>> {
    let query = sql("SELECT *, set_id AS holder FROM set_variables").push_in(" WHERE set_id", sets.iter().copied());
    let mut stored: Vec<Stored> = query.all(conn).await?;
    stored.sort_by(|a, b| (a.kind, &a.key).cmp(&(b.kind, &b.key)));
    Ok(sets.iter().map(|set| stored.extract_if(.., |it| it.holder == set.as_str()).collect()).collect())
}

pub(super) async fn insert(tx: &mut Tx, holder: Holder<'_>, new: &NewVariable) -> Result<Stored> {
    let NewVariable { key, kind, hcl, sensitive, .. } = new;
    let sealed =
        tx.ctx().kernel().vault().seal(&context(holder.id(), *kind, key, *sensitive), new.value.expose().as_bytes());
    let stored = Stored {
        holder: holder.id().to_owned(),
        kind: *kind,
        key: key.clone(),
        sealed,
        hcl: *hcl,
        sensitive: *sensitive,
        updated_by: tx.ctx().actor_name().to_owned(),
        updated_at: tx.now(),
    };
    let insert = sql(match holder {
        Holder::Workspace(_) => "INSERT INTO variables (workspace_id",
        Holder::Set(_) => "INSERT INTO set_variables (set_id",
    });
    insert
        .push(", kind, key, sealed, hcl, sensitive, updated_by, updated_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)")
        .bind(holder.id())
        .bind(kind)
        .bind(key)
        .bind(&stored.sealed)
        .bind(hcl)
        .bind(sensitive)
        .bind(&stored.updated_by)
        .bind(stored.updated_at)
        .execute(tx)
        .await?;
    Ok(stored)
}

pub(super) async fn delete(tx: &mut Tx, holder: Holder<'_>, old: &Stored) -> Result<()> {
    // One that is damaged must still go.
    if let (Holder::Workspace(workspace), true, Ok(value)) =
        (holder, old.sensitive, old.value(tx.ctx().kernel().vault()))
    {
        keep_masking(tx, workspace, &[value]).await?;
    }
    let delete = sql(match holder {
        Holder::Workspace(_) => "DELETE FROM variables WHERE workspace_id",
        Holder::Set(_) => "DELETE FROM set_variables WHERE set_id",
    });
    delete
        .push(" = $1 AND kind = $2 AND key = $3")
        .bind(holder.id())
        .bind(old.kind)
        .bind(&old.key)
        .execute(tx)
        .await
        .map(drop)
}

pub(crate) async fn copy(tx: &mut Tx, from: &WorkspaceId, to: &WorkspaceId) -> Result<()> {
    for stored in all(&mut *tx, Holder::Workspace(from)).await? {
        let value = stored.value(tx.ctx().kernel().vault())?;
        let Stored { key, kind, hcl, sensitive, .. } = stored;
        insert(tx, Holder::Workspace(to), &NewVariable { key, kind, value, hcl, sensitive }).await?;
    }
    Ok(())
}

async fn past_secrets<'a>(conn: impl Into<Conn<'a>>, vault: &Vault, workspace: &WorkspaceId) -> Result<Vec<String>> {
    let query = sql("SELECT sealed_past_secrets FROM workspaces WHERE id = $1").bind(workspace);
    let sealed: Option<Vec<u8>> = query.scalar(conn).await?;
    sealed.map_or(Ok(Vec::new()), |sealed| vault.open_json(&format!("{workspace} past secrets"), &sealed))
}

/// For sensitive values that are not, or will no longer be, among the workspace's own variables.
pub(crate) async fn keep_masking(tx: &mut Tx, workspace: &WorkspaceId, values: &[Secret]) -> Result<()> {
    if values.is_empty() {
        return Ok(());
    }
    let kernel = tx.ctx().kernel().clone();
    let mut past = past_secrets(&mut *tx, kernel.vault(), workspace).await?;
    past.retain(|known| values.iter().all(|value| known != value.expose()));
    past.splice(..0, values.iter().map(|value| value.expose().to_owned()));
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
    let current = all(kernel.db(), Holder::Workspace(workspace)).await?;
    let past =
        past_secrets(kernel.db(), kernel.vault(), workspace).await?.into_iter().map(|value| Ok(Secret::new(value)));
    current.iter().filter(|stored| stored.sensitive).map(|stored| stored.value(kernel.vault())).chain(past).collect()
}
