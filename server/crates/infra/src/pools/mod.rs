//! Pools: named groups of workers, each in a network of its own. A workspace's runs go to its pool.

mod tokens;
mod workers;

use lockhouse_domain::{Error, ErrorKind, Result, ServiceId, check_label, text::quoted};
use lockhouse_kernel::{
    Audit, Ctx, Json, Tx,
    catalogue::{self, environments},
    db::Conn,
    sql,
};
pub(crate) use tokens::admit;
pub use tokens::{Token, create_token, revoke_token, tokens, tokens_of_all};
pub(crate) use workers::{Presence, heartbeat};
pub use workers::{Worker, WorkerStatus, workers};

use crate::workspaces::Workspace;

/// It exists from the start, is open to every workspace, and has the servers' own workers.
pub const DEFAULT: &str = "default";
const MOST_POOLS: usize = 200;
const MOST_NAMES: usize = 500;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Pool {
    pub name: String,
    /// Whose workspaces may use it. An empty list stands for all.
    pub services: Json<Vec<String>>,
    pub environments: Json<Vec<String>>,
}

/// `None` leaves a list as it is.
#[derive(Default)]
pub struct Edit {
    pub services: Option<Vec<String>>,
    pub environments: Option<Vec<String>>,
}

impl Pool {
    fn is_open_to(&self, service: &ServiceId, environment: &str) -> bool {
        let allows = |names: &[String], name: &str| names.is_empty() || names.iter().any(|it| it == name);
        allows(&self.services, service.as_str()) && allows(&self.environments, environment)
    }

    fn entry(&self, action: &'static str) -> Audit {
        Audit::new(action, &self.name).with("services", &*self.services).with("environments", &*self.environments)
    }
}

/// Anyone may see them, as with environments. The default comes first.
pub async fn list(ctx: &Ctx) -> Result<Vec<Pool>> {
    let mut all: Vec<Pool> = sql("SELECT * FROM pools").all(ctx.db()).await?;
    all.sort_by_key(|pool| (pool.name != DEFAULT, pool.name.clone()));
    Ok(all)
}

pub(crate) async fn get<'a>(conn: impl Into<Conn<'a>>, name: &str) -> Result<Pool> {
    let absent = || Error::not_found(format_args!("the pool {}", quoted(name))).hint("see them: lockhouse pool list");
    check_label("pool", name).map_err(|_| absent())?;
    sql("SELECT * FROM pools WHERE name = $1").bind(name).optional(conn).await?.ok_or_else(absent)
}

pub async fn add(ctx: &Ctx, name: &str, edit: Edit) -> Result<Pool> {
    ctx.authorize_admin("add pools")?;
    check_label("name", name)?;
    let mut tx = ctx.begin().await?;
    let taken: Vec<String> = sql("SELECT name FROM pools").column(&mut tx).await?;
    if let Some(taken) = taken.iter().find(|taken| taken.eq_ignore_ascii_case(name)) {
        return Err(Error::conflict(format!("there is already a pool named {taken}")).field("name"));
    }
    if taken.len() >= MOST_POOLS {
        return Err(Error::conflict(format!("there can be at most {MOST_POOLS} pools")).hint("delete one first"));
    }
    let blank = Pool { name: name.to_owned(), services: Json::default(), environments: Json::default() };
    let pool = save(&mut tx, blank, edit).await?;
    tx.commit(pool.entry("pool.added")).await.map(|()| pool)
}

pub async fn update(ctx: &Ctx, name: &str, edit: Edit) -> Result<Pool> {
    ctx.authorize_admin("change pools")?;
    let mut tx = ctx.begin().await?;
    let before = changeable(&mut tx, name).await?;
    let pool = save(&mut tx, before, edit).await?;
    check_unused(&mut tx, name, |workspace| !pool.is_open_to(&workspace.service, &workspace.environment)).await?;
    tx.commit(pool.entry("pool.updated")).await.map(|()| pool)
}

pub async fn delete(ctx: &Ctx, name: &str) -> Result<()> {
    ctx.authorize_admin("delete pools")?;
    let mut tx = ctx.begin().await?;
    let pool = changeable(&mut tx, name).await?;
    check_unused(&mut tx, name, |_| true).await?;
    sql("DELETE FROM pools WHERE name = $1").bind(name).execute(&mut tx).await?;
    tx.commit(pool.entry("pool.deleted")).await
}

/// A pool reaches a network, so an admin says who may run code there.
pub(crate) async fn check_open(conn: Conn<'_>, pool: &str, service: &ServiceId, environment: &str) -> Result<()> {
    if pool == DEFAULT {
        return Ok(());
    }
    let found = get(conn, pool).await.map_err(|error| match error.kind {
        ErrorKind::NotFound => Error { kind: ErrorKind::Invalid, ..error }.field("pool"),
        _ => error,
    })?;
    if found.is_open_to(service, environment) {
        return Ok(());
    }
    let error = Error::forbidden(format!("the pool {pool} is not open to {service} in {environment}"));
    Err(error.field("pool").hint("choose another pool, or ask an admin to open it"))
}

async fn changeable(tx: &mut Tx, name: &str) -> Result<Pool> {
    if name == DEFAULT {
        return Err(Error::conflict("the default pool is always there, and open to every workspace"));
    }
    get(tx, name).await
}

async fn check_unused(tx: &mut Tx, name: &str, is_in_the_way: impl Fn(&Workspace) -> bool) -> Result<()> {
    let users: Vec<Workspace> =
        sql("SELECT * FROM workspaces WHERE pool = $1 ORDER BY name").bind(name).all(tx).await?;
    let Some(Workspace { name: user, .. }) = users.into_iter().find(is_in_the_way) else { return Ok(()) };
    Err(Error::conflict(format!("the workspace {user} uses the pool {name}"))
        .hint(format!("move it first: lockhouse workspace update {user} --pool {DEFAULT}")))
}

async fn save(tx: &mut Tx, mut pool: Pool, edit: Edit) -> Result<Pool> {
    if let Some(services) = edit.services {
        pool.services = sorted("services", services)?;
        for service in pool.services.iter() {
            let found = async { catalogue::spec(&mut *tx, &service.parse()?).await }.await;
            found.map_err(|error| error.field("services"))?;
        }
    }
    if let Some(names) = edit.environments {
        pool.environments = sorted("environments", names)?;
        for name in pool.environments.iter() {
            environments::get(&mut *tx, name).await.map_err(|error| error.field("environments"))?;
        }
    }
    let upsert = sql("INSERT INTO pools (name, services, environments) VALUES ($1, $2, $3)
                      ON CONFLICT (name) DO UPDATE SET services = $2, environments = $3");
    upsert.bind(&pool.name).bind(&pool.services).bind(&pool.environments).execute(tx).await.map(|_| pool)
}

fn sorted(field: &str, mut names: Vec<String>) -> Result<Json<Vec<String>>> {
    if names.len() > MOST_NAMES {
        return Err(Error::invalid(field, format!("a pool names at most {MOST_NAMES} {field}")));
    }
    names.sort();
    names.dedup();
    Ok(Json(names))
}
