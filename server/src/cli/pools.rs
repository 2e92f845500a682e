//! `pool`.

use clap::{Args, Subcommand};
use lockhouse_api::pools::{NewPool, NewPoolToken, Pool, PoolEdit};
use lockhouse_domain::Period;

use super::{
    connection::connect,
    console::{Console, Outcome},
    table::{cell, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the pools and their workers
    List,
    /// Add a pool
    Add {
        /// The pool's name
        name: String,
        #[command(flatten)]
        users: Users,
    },
    /// Change whose workspaces may use a pool
    Update {
        /// The pool's name
        name: String,
        #[command(flatten)]
        users: Users,
    },
    /// Delete a pool that no workspace uses, with its tokens
    Delete {
        /// The pool's name
        name: String,
    },
    /// Make a token with which workers join a pool
    Token {
        /// The pool's name
        pool: String,
        /// How long it lasts, 365d at most [default: 365d]
        #[arg(long, value_name = "DURATION")]
        expires_in: Option<Period>,
    },
    /// List a pool's tokens
    Tokens {
        /// The pool's name
        pool: String,
    },
    /// Revoke a token; its workers finish their runs, and then stop
    Revoke {
        /// The pool's name
        pool: String,
        /// The token's id
        id: String,
    },
}

#[derive(Args)]
pub struct Users {
    /// Only this service's workspaces may use it; give all of them, or "" for any
    #[arg(long = "service", value_name = "ID")]
    services: Option<Vec<String>>,
    /// Only workspaces in this environment may use it; give all of them, or "" for any
    #[arg(long = "environment", value_name = "E")]
    environments: Option<Vec<String>>,
}

impl Users {
    fn read(self) -> PoolEdit {
        let filled = |all: Vec<String>| all.into_iter().filter(|name| !name.is_empty()).collect();
        PoolEdit { services: self.services.map(filled), environments: self.environments.map(filled) }
    }
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::List => {
                let pools = client.pools().await?;
                console.print(&pools, || format!("{}\n{}", pool_table(&pools), worker_table(&pools)))
            }
            Self::Add { name, users } => {
                let PoolEdit { services, environments } = users.read();
                let pool = client.add_pool(&NewPool { name, services, environments }).await?;
                console.print(&pool, || format!("Added {0}.\nNext: lockhouse pool token {0}", pool.name))
            }
            Self::Update { name, users } => {
                let pool = client.update_pool(&name, &users.read()).await?;
                console.print(&pool, || pool_table(std::slice::from_ref(&pool)))
            }
            Self::Delete { name } => {
                client.delete_pool(&name).await?;
                console.deleted(&name)
            }
            Self::Token { pool, expires_in } => {
                let new = NewPoolToken { expires_in: expires_in.map(|it| it.to_string()) };
                let made = client.create_pool_token(&pool, &new).await?;
                console.note(&format!(
                    "This token is not shown again, and expires at {}.\nGive it to `lockhouse worker` as LOCKHOUSE_TOKEN.",
                    made.expires_at
                ));
                console.print(&made, || cell(made.token.as_ref().map(|it| it.expose())))
            }
            Self::Tokens { pool } => {
                let tokens = client.pool_tokens(&pool).await?;
                let rows = tokens.iter().map(|it| {
                    [it.id.clone(), it.created_by.clone(), it.created_at.to_string(), it.expires_at.to_string()]
                });
                let empty = format!("There are none. Make one: lockhouse pool token {pool}");
                console.print(&tokens, || table(["ID", "MADE BY", "MADE", "EXPIRES"], rows, &empty))
            }
            Self::Revoke { pool, id } => {
                client.revoke_pool_token(&pool, &id).await?;
                console.print(&serde_json::json!({ "id": id, "revoked": true }), || format!("Revoked {id}."))
            }
        }
    }
}

fn pool_table(pools: &[Pool]) -> String {
    let names = |all: &[String]| if all.is_empty() { "all".to_owned() } else { all.join(", ") };
    let rows = pools.iter().map(|it| [it.name.clone(), names(&it.services), names(&it.environments)]);
    table(["POOL", "SERVICES", "ENVIRONMENTS"], rows, "")
}

fn worker_table(pools: &[Pool]) -> String {
    let rows = pools.iter().flat_map(|pool| {
        pool.workers.iter().map(|it| {
            let busy = format!("{} of {}", it.busy, it.slots);
            [it.name.clone(), pool.name.clone(), it.kind.clone(), it.status.clone(), busy, it.seen_at.to_string()]
        })
    });
    table(
        ["WORKER", "POOL", "KIND", "STATUS", "BUSY", "LAST SEEN"],
        rows,
        "There is no worker. Start one: lockhouse worker",
    )
}
