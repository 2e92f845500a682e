//! The sample accounts, services and workspaces.

use lockhouse_domain::{EngineKind, Error, ErrorKind, Result, Secret};
use lockhouse_infra::{
    Infra,
    variables::{self, NewVariable, VariableKind},
    workspaces::{self, Edit, NewWorkspace},
};
use lockhouse_kernel::{
    Ctx, Kernel, catalogue,
    identity::{
        self, FIRST_ADMIN,
        users::{self, NewUser},
    },
};

use super::repositories;
use crate::serve::DemoAccount;

pub const DEVELOPER: &str = "developer";
pub const REVIEWER: &str = "reviewer";
pub const NETWORK: &str = "payments-network";
pub const LEDGER: &str = "payments-ledger";
pub const QUEUES: &str = "payments-queues";
pub const INDEX: &str = "search-index";

const ACCOUNTS: [(&str, &[&str], &str); 3] = [
    (DEVELOPER, &["payments"], "Plans and applies for payments, and asks for access"),
    (REVIEWER, &["payments", "payments-leads", "search"], "Reviews access requests and confirms plans"),
    (FIRST_ADMIN, &[], "Manages services and users, and sees the whole audit trail"),
];
const SERVICES: [(&str, &str); 2] =
    [("payments", include_str!("samples/payments.toml")), ("search", include_str!("samples/search.toml"))];

/// Name, service (which is also the repository), folder, environment and description.
const WORKSPACES: [[&str; 5]; 5] = [
    [NETWORK, "payments", "network", "production", "The network and its subnets"],
    [LEDGER, "payments", "ledger", "production", "The ledger's database, replicas and connection pool"],
    [QUEUES, "payments", "queues", "production", "The queues of charges and refunds. Try its Drift tab"],
    ["payments-network-test", "payments", "network", "test", "A copy of the network that nobody has applied yet"],
    [INDEX, "search", ".", "production", "The shards of the catalogue's index"],
];

pub fn accounts() -> Vec<DemoAccount> {
    ACCOUNTS
        .iter()
        .map(|(name, _, about)| DemoAccount { name: (*name).to_owned(), description: (*about).to_owned() })
        .collect()
}

pub async fn acting_as(kernel: &Kernel, name: &str) -> Result<Ctx> {
    Ctx::for_user(kernel, identity::user_by_name(kernel.db(), &name.parse()?).await?).await
}

/// The demo signs anyone in as the admin, so it must never open a real installation.
pub async fn claim_for_demo(kernel: &Kernel) -> Result<()> {
    let (marker, ctx) = (kernel.data_dir().join("demo"), Ctx::system(kernel, None));
    let is_used = users::list(&ctx).await?.len() > 1 || !catalogue::list(&ctx).await?.is_empty();
    if kernel.config().database_url.is_some() || (is_used && !marker.exists()) {
        return Err(Error::conflict("the demo lets anyone act as its admin, so it runs only on a database of its own")
            .hint("give --data-dir a new folder, and leave database_url out"));
    }
    Ok(std::fs::write(marker, "This folder holds a Lockhouse demo.\n")?)
}

pub async fn create(kernel: &Kernel, infra: &Infra, engine: Option<(EngineKind, String)>) -> Result<()> {
    let system = Ctx::system(kernel, None);
    for (name, groups, _) in ACCOUNTS {
        if is_missing(identity::user_by_name(kernel.db(), &name.parse()?).await)? {
            let groups = groups.iter().map(|group| (*group).to_owned()).collect();
            users::add(&system, NewUser { name: name.parse()?, groups, admin: false }).await?;
        }
    }
    for (id, file) in SERVICES {
        if is_missing(catalogue::get(&system, &id.parse()?).await)? {
            catalogue::apply(&system, id, file).await?;
        }
    }
    for [name, service, dir, environment, description] in WORKSPACES {
        if !is_missing(workspaces::get(&system, &name.parse()?).await)? {
            continue;
        }
        let settings = Edit {
            repo: Some(repositories::folder(kernel).join(service).display().to_string()),
            branch: Some(Some("main".to_owned())),
            dir: Some(dir.to_owned()),
            environment: Some(environment.to_owned()),
            description: Some(description.to_owned()),
            engine: engine.as_ref().map(|(kind, _)| *kind),
            engine_version: engine.as_ref().map(|(_, version)| version.clone()),
            require_other_confirmer: Some(name == NETWORK),
            ..Edit::default()
        };
        workspaces::create(&system, infra, NewWorkspace { name: name.parse()?, service: service.parse()?, settings })
            .await?;
    }
    if variables::list(&system, &LEDGER.parse()?).await?.is_empty() {
        let (key, value) = ("database_password".to_owned(), Secret::token(""));
        let password = NewVariable { key, kind: VariableKind::Terraform, value, hcl: false, sensitive: true };
        variables::set(&system, &LEDGER.parse()?, password).await?;
    }
    Ok(())
}

fn is_missing<T>(found: Result<T>) -> Result<bool> {
    match found {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(true),
        found => found.map(|_| false),
    }
}
