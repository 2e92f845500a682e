//! `operator` and `crds`.

use std::{net::SocketAddr, path::PathBuf};

use clap::Args;
use lockhouse_access::resources;
use lockhouse_domain::{Period, Secret};
use lockhouse_operator::Settings;

use super::{
    connection::{TOKEN_VARIABLE, URL_VARIABLE, variable},
    console::{Console, Exit, Outcome, wrong_usage},
};
use crate::serve;

#[derive(Args)]
#[command(after_help = "It uses KUBECONFIG, else the pod's own account; and LOCKHOUSE_URL and LOCKHOUSE_TOKEN, else \
                        the credentials file.")]
pub struct Command {
    /// The one namespace whose Workspace resources it looks after
    #[arg(long, value_name = "NS", value_parser = namespace)]
    namespace: String,
    /// A Terraform CLI configuration with a `credentials` block for Lockhouse
    #[arg(long, value_name = "FILE", env = "LOCKHOUSE_CREDENTIALS_FILE", default_value = "/etc/terraform/credentials")]
    credentials_file: PathBuf,
    /// A folder that secretsMountPath may name; repeat it, or put ":" between, for more
    #[arg(long = "secrets-dir", value_name = "DIR", env = "LOCKHOUSE_SECRETS_DIRS")]
    #[arg(value_delimiter = ':', default_value = "/tmp/secrets")]
    secrets_dirs: Vec<PathBuf>,
    /// Answer /healthz and /readyz on this address
    #[arg(long, value_name = "ADDR", value_parser = serve::listen_address)]
    health_listen: Option<SocketAddr>,
    /// Another replica takes over from a leader that is silent for this long
    #[arg(long, value_name = "D", default_value = "15s")]
    lease: Period,
    /// How often to look for changed values and outputs
    #[arg(long, value_name = "D", default_value = "15s")]
    resync: Period,
}

fn namespace(text: &str) -> Result<String, &'static str> {
    let is_valid = (1..=63).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    is_valid.then(|| text.to_owned()).ok_or("a namespace has up to 63 lower-case letters, digits and \"-\"")
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        if console.json {
            return Err(wrong_usage("--json cannot go with operator, which logs to stderr"));
        }
        serve::prepare_process();
        let settings = Settings {
            namespace: self.namespace,
            url: variable(URL_VARIABLE),
            token: variable(TOKEN_VARIABLE).map(Secret::new),
            credentials_file: self.credentials_file,
            secrets_dirs: self.secrets_dirs,
            health_listen: self.health_listen,
            lease: self.lease.to_duration(),
            resync: self.resync.to_duration(),
        };
        lockhouse_operator::run(settings, serve::wait_for_signal()).await.map(|()| Exit::Done)
    }
}

pub fn print_definitions(console: Console) -> Outcome {
    let mut list = resources::definitions();
    if let Some(items) = list["items"].as_array_mut() {
        items.push(lockhouse_operator::definition());
    }
    console.print(&list, || format!("{}---\n{}", resources::DEFINITIONS, lockhouse_operator::DEFINITION))
}
