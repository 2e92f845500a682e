use std::{
    env,
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use lockhouse_domain::{Result, Secret};
use lockhouse_kernel::{Clock, Config};
use lockhouse_web::DemoAccount;

#[derive(Debug, Clone, clap::Args)]
pub struct Args {
    /// The folder for the database, the master key and downloaded engines
    #[arg(long, value_name = "DIR", default_value = "lockhouse-data")]
    pub data_dir: PathBuf,
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = listen_address)]
    pub listen: SocketAddr,
    /// A TOML configuration file
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Restore the local account "admin" and print a one-time link for it, for when no admin can sign in
    #[arg(long)]
    pub admin_link: bool,
}

pub struct Settings {
    pub data_dir: PathBuf,
    pub listen: SocketAddr,
    pub config: Config,
    /// Replaces the key file in the data folder.
    pub master_key: Option<Secret>,
    /// Becomes the first admin's API token, on an empty database.
    pub bootstrap_token: Option<Secret>,
    pub admin_link: bool,
    pub clock: Clock,
    /// This program, which the server starts again to evaluate a policy.
    pub program: PathBuf,
    /// Accounts that anyone on this machine may act as. Empty outside the demo.
    pub demo_accounts: Vec<DemoAccount>,
}

impl Settings {
    /// Reads the configuration file and the environment.
    pub fn from_args(args: &Args) -> Result<Self> {
        Ok(Self {
            data_dir: args.data_dir.clone(),
            listen: args.listen,
            config: args.config.as_deref().map(Config::load).transpose()?.unwrap_or_default(),
            master_key: secret_variable("LOCKHOUSE_MASTER_KEY"),
            bootstrap_token: secret_variable("LOCKHOUSE_BOOTSTRAP_TOKEN").filter(|token| !token.expose().is_empty()),
            admin_link: args.admin_link,
            clock: Clock::default(),
            // Unlike its path, this stays the running program when an upgrade replaces the file.
            program: "/proc/self/exe".into(),
            demo_accounts: Vec::new(),
        })
    }
}

pub fn secret_variable(name: &str) -> Option<Secret> {
    env::var_os(name).map(|value| Secret::new(value.to_string_lossy().trim()))
}

pub fn listen_address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "write HOST:PORT, such as 127.0.0.1:8080 or 0.0.0.0:8080".to_owned())
}
