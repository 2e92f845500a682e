//! The server's side of a run on another machine. It keeps nothing in memory, so any server can answer any call.

mod offers;
mod phase;
mod secrets;

use lockhouse_domain::{Error, Result, RunId, Secret};
use lockhouse_kernel::{Kernel, Tx, db::Conn, sql};
pub use offers::{begin, decline, poll, settings};
pub use phase::Phase;
pub(crate) use secrets::hand_over;

/// How the id of every such worker starts. No server's does.
const ID_PREFIX: &str = "worker ";

#[derive(sqlx::FromRow)]
struct Assignment {
    run_id: RunId,
    worker_id: String,
    pool: String,
    key_digest: Option<String>,
    claim: Option<i64>,
    reports: i64,
    sealed_secrets: Option<Vec<u8>>,
    secrets_known: i64,
}

impl Assignment {
    async fn with_ticket(conn: Conn<'_>, ticket: &Secret) -> Result<Self> {
        let found = sql("SELECT * FROM assignments WHERE ticket_digest = $1").bind(ticket.digest()).optional(conn);
        found.await?.ok_or_else(|| Error::unauthenticated("this is no ticket for a run, or the run has moved on"))
    }

    async fn with_key(conn: Conn<'_>, key: &Secret) -> Result<Self> {
        let found = sql("SELECT * FROM assignments WHERE key_digest = $1").bind(key.digest()).optional(conn);
        found.await?.ok_or_else(|| Error::unauthenticated("this is no key to a run, or the run has moved on"))
    }
}

/// A worker cannot renew its lease while the servers or the database are down, so each gets a whole one afterwards.
pub(super) async fn allow_for_an_outage(tx: &mut Tx) -> Result<()> {
    let renewal = sql("UPDATE runs SET leased_until = $1 WHERE status IN ('planning', 'applying') AND holder LIKE $2");
    renewal.bind(lease_end(tx.ctx().kernel())).bind(format!("{ID_PREFIX}%")).execute(tx).await.map(drop)
}

fn lease_end(kernel: &Kernel) -> lockhouse_domain::Time {
    kernel.now() + kernel.config().execution.lease
}

/// The run's code sees this one, and cannot work back from it to the key.
fn backend_token(key: &Secret) -> Secret {
    let derived = Secret::new(format!("state backend of {}", key.expose())).digest();
    Secret::new(format!("{}{}", super::claim::TOKEN_PREFIX, &derived[..50]))
}
