//! Which run starts next, and why each other one waits. One query decides both, so the reason shown is the real one.

use lockhouse_domain::{Error, Result, RunId, ServiceId, Time, WorkspaceName, text::counted, word_enum};
use lockhouse_kernel::{
    Audit, Ctx, Kernel, Permission, Tx, catalogue,
    db::{Conn, Sql},
    sql,
};

use super::{Run, Status, store};

pub const LONGEST_LIST: i64 = 500;

word_enum! {
    pub enum Reason {
        /// A worker has reserved it.
        Starting = "starting",
        EarlierRun = "earlier_run",
        Interrupted = "interrupted",
        Locked = "locked",
        Upgrade = "upgrade",
        ShareOfChecks = "share_of_checks",
        ServiceLimit = "service_limit",
        NoWorker = "no_worker",
        WorkersBusy = "workers_busy",
    }
}

/// `$1` is the time, and `$2` the limit of a service that has none of its own.
///
/// A plan waits while its workspace is busy, but not for a check for drift. One that may apply also waits while an
/// interrupted run or a person holds the workspace. The checks that nobody asked for get at most half of a pool.
const WAITING: &str = "
WITH taken AS (
    SELECT id, workspace_id, cause, author_id FROM runs WHERE status IN ('planning', 'applying') AND holder IS NOT NULL
    UNION ALL SELECT id, workspace_id, cause, author_id FROM assignments CROSS JOIN runs
    WHERE id = run_id AND reserved_until > $1 AND status IN ('queued', 'applying') AND holder IS NULL
), by_service AS (
    SELECT service, COUNT(*) AS busy FROM taken JOIN workspaces w ON w.id = workspace_id
    WHERE cause <> 'drift_check' OR author_id IS NOT NULL GROUP BY service
), checks AS (
    SELECT pool, COUNT(*) AS busy FROM taken JOIN workspaces w ON w.id = workspace_id
    WHERE cause = 'drift_check' AND author_id IS NULL GROUP BY pool
), capacity AS (
    SELECT pool, SUM(slots) AS slots FROM workers WHERE alive_until > $1 AND NOT draining GROUP BY pool
), waiting AS (
    SELECT run.id, run.seq, run.workspace_id, run.status, run.priority, run.urgency, run.created_at, w.name AS workspace, w.service, w.pool,
        run.status = 'queued' AND run.priority > 1 AS is_background, COALESCE(by_service.busy, 0) AS busy,
        COALESCE(shares.turn, 0) AS turn, COALESCE(shares.most_runs, $2) AS most_runs,
        CASE
            WHEN run.id IN (SELECT id FROM taken) THEN 'starting'
            WHEN run.status = 'queued' AND (
                EXISTS (SELECT 1 FROM runs other WHERE other.workspace_id = w.id AND other.status = 'applying') OR
                EXISTS (SELECT 1 FROM taken WHERE workspace_id = w.id AND (cause <> 'drift_check' OR run.cause = 'drift_check'))
            ) THEN 'earlier_run'
            WHEN run.status = 'queued' AND NOT run.plan_only AND EXISTS (
                SELECT 1 FROM runs other WHERE other.workspace_id = w.id AND other.status = 'interrupted' AND other.resolution IS NULL
            ) THEN 'interrupted'
            WHEN run.status = 'queued' AND NOT run.plan_only AND EXISTS (SELECT 1 FROM state_locks WHERE workspace_id = w.id) THEN 'locked'
            WHEN run.status = 'queued' AND EXISTS (SELECT 1 FROM upgrades WHERE workspace_id = w.id AND status = 'pending') THEN 'upgrade'
            WHEN run.cause = 'drift_check' AND run.author_id IS NULL AND checks.busy * 2 + 2 > COALESCE(capacity.slots, 0) THEN 'share_of_checks'
            WHEN by_service.busy >= COALESCE(shares.most_runs, $2) THEN 'service_limit'
            WHEN capacity.slots IS NULL THEN 'no_worker'
            ELSE 'workers_busy'
        END AS reason
    FROM runs run JOIN workspaces w ON w.id = run.workspace_id
    LEFT JOIN by_service ON by_service.service = w.service LEFT JOIN queue_shares shares ON shares.service = w.service
    LEFT JOIN checks ON checks.pool = w.pool LEFT JOIN capacity ON capacity.pool = w.pool
    WHERE run.status IN ('queued', 'applying') AND run.apply_started_at IS NULL
) SELECT * FROM waiting WHERE";

/// Confirmed applies go first, since they hold their workspace. Then comes the service with the fewest runs at work, and
/// of those the one that was served longest ago. Fabrics and scheduled checks come after all that people wait for, in an order of their own.
const IN_ORDER: &str = "
ORDER BY status = 'queued', is_background, CASE WHEN is_background THEN 0 ELSE busy END,
    CASE WHEN is_background THEN 0 ELSE turn END, priority, urgency DESC, seq";

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Waiting {
    pub id: RunId,
    /// `Applying` for one that is confirmed.
    pub status: Status,
    pub workspace: WorkspaceName,
    pub service: ServiceId,
    pub pool: String,
    pub created_at: Time,
    pub reason: Reason,
    most_runs: Option<i64>,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct AtWork {
    pub id: RunId,
    pub status: Status,
    pub workspace: WorkspaceName,
    pub service: ServiceId,
    pub pool: String,
    pub worker: Option<String>,
    pub since: Time,
}

impl Waiting {
    pub fn in_words(&self) -> String {
        let Self { workspace, service, pool, .. } = self;
        match self.reason {
            Reason::Starting => format!("A worker of the pool {pool} is starting it."),
            Reason::EarlierRun => format!("Waiting for an earlier run of {workspace}."),
            Reason::Interrupted => format!("Waiting for a person to resolve the interrupted apply of {workspace}."),
            Reason::Locked => format!("Waiting for a person's lock on the state of {workspace}."),
            Reason::Upgrade => format!("Waiting for {workspace} to switch to its new engine."),
            Reason::ShareOfChecks => format!("Scheduled checks for drift already have their half of the pool {pool}."),
            Reason::ServiceLimit => {
                let most = counted(self.most_runs.unwrap_or_default() as usize, "run");
                format!("Waiting for another run of {service}, whose limit is {most} at once.")
            }
            Reason::NoWorker => format!("Waiting for a worker: the pool {pool} has none that takes runs."),
            Reason::WorkersBusy => format!("Waiting for a free worker of the pool {pool}."),
        }
    }
}

fn waiting_where(kernel: &Kernel) -> Sql {
    sql(WAITING).bind(kernel.now()).bind(kernel.config().execution.runs_per_service.map(|most| i64::from(most.get())))
}

fn ready_in(kernel: &Kernel, pool: &str) -> Sql {
    waiting_where(kernel).push_bind(" reason IN ('no_worker', 'workers_busy') AND pool = ", pool)
}

/// Each is a part of [`IN_ORDER`], in that order, so that a long line is not sorted whole for each run that starts.
/// `$3` is the pool.
const PARTS_OF_THE_LINE: [[&str; 2]; 4] = [
    [" AND status = 'applying'", IN_ORDER],
    // The services whose turn is near. Those that tie are all in or all out.
    [
        " AND status = 'queued' AND NOT is_background AND workspace_id IN (SELECT id FROM workspaces WHERE service IN (
            SELECT service FROM (
                SELECT service, RANK() OVER (ORDER BY COALESCE(busy, 0), COALESCE(turn, 0)) AS place
                FROM (SELECT DISTINCT service FROM workspaces
                      WHERE pool = $3 AND id IN (SELECT workspace_id FROM runs WHERE status = 'queued')) asking
                LEFT JOIN by_service USING (service) LEFT JOIN queue_shares USING (service)
            ) ranked WHERE place <= 2))",
        IN_ORDER,
    ],
    [" AND status = 'queued' AND priority <= 1", IN_ORDER],
    [" AND status = 'queued' AND priority > 1", " ORDER BY priority, urgency DESC, seq"],
];

pub(super) async fn first(kernel: &Kernel, mut conn: Conn<'_>, pool: &str) -> Result<Option<Waiting>> {
    for [part, order] in PARTS_OF_THE_LINE {
        let found = ready_in(kernel, pool).push(part).push(order).push(" LIMIT 1").optional(conn.lend()).await?;
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

pub(super) async fn has_any_ready(kernel: &Kernel, pool: &str) -> Result<bool> {
    ready_in(kernel, pool).exists(kernel.db()).await
}

pub(super) async fn is_ready(tx: &mut Tx, run: &RunId, pool: &str) -> Result<bool> {
    ready_in(tx.ctx().kernel(), pool).push_bind(" AND id = ", run).exists(tx).await
}

/// Sends the service to the back of the line.
pub(super) async fn take_turn(tx: &mut Tx, service: &ServiceId) -> Result<()> {
    let next: i64 = sql("SELECT COALESCE(MAX(turn), 0) + 1 FROM queue_shares").scalar(&mut *tx).await?;
    let upsert =
        "INSERT INTO queue_shares (service, turn) VALUES ($1, $2) ON CONFLICT (service) DO UPDATE SET turn = $2";
    sql(upsert).bind(service).bind(next).execute(tx).await.map(drop)
}

/// `None` unless the run waits for a worker.
pub async fn why(ctx: &Ctx, run: &Run) -> Result<Option<Waiting>> {
    ctx.authorize(Permission::Read, &run.service)?;
    if !run.status.is_moving() || run.holder.is_some() {
        return Ok(None);
    }
    waiting_where(ctx.kernel()).push_bind(" id = ", &run.id).optional(ctx.db()).await
}

/// Those that the caller may read, in the order that holds until the next one starts.
pub async fn waiting(ctx: &Ctx) -> Result<Vec<Waiting>> {
    let readable = ctx.scope(Permission::Read).limit(waiting_where(ctx.kernel()), "service");
    readable.push(IN_ORDER).push_bind(" LIMIT ", LONGEST_LIST).all(ctx.db()).await
}

pub async fn at_work(ctx: &Ctx) -> Result<Vec<AtWork>> {
    let all = sql("SELECT run.id, run.status, w.name AS workspace, w.service, COALESCE(workers.pool, w.pool) AS pool,
                       workers.name AS worker, COALESCE(run.apply_started_at, run.plan_started_at) AS since
                   FROM runs run JOIN workspaces w ON w.id = run.workspace_id LEFT JOIN workers ON workers.id = run.holder
                   WHERE run.status IN ('planning', 'applying') AND run.holder IS NOT NULL AND");
    let readable = ctx.scope(Permission::Read).limit(all, "w.service");
    readable.push_bind(" ORDER BY run.seq LIMIT ", LONGEST_LIST).all(ctx.db()).await
}

/// The services that have a limit of their own.
pub async fn limits(ctx: &Ctx) -> Result<Vec<(ServiceId, i64)>> {
    sql("SELECT service, most_runs FROM queue_shares WHERE most_runs IS NOT NULL ORDER BY service").all(ctx.db()).await
}

/// `None` takes the server's `execution.runs_per_service`.
pub async fn set_limit(ctx: &Ctx, service: &ServiceId, most_runs: Option<i64>) -> Result<()> {
    ctx.authorize_admin("limit a service's runs")?;
    if most_runs.is_some_and(|most| !(1..=u16::MAX.into()).contains(&most)) {
        return Err(Error::invalid("most_runs", format!("the limit must be from 1 to {}", u16::MAX)));
    }
    let mut tx = ctx.begin().await?;
    catalogue::spec(&mut tx, service).await.map_err(|error| error.field("service"))?;
    let upsert = "INSERT INTO queue_shares (service, most_runs) VALUES ($1, $2) ON CONFLICT (service) DO UPDATE SET most_runs = $2";
    sql(upsert).bind(service).bind(most_runs).execute(&mut tx).await?;
    tx.signal(store::QUEUE_TOPIC);
    tx.commit(Audit::new("queue.limit_set", service).service(service).with("most_runs", most_runs)).await
}
