//! `lockhouse demo`: the real server on loopback, with sample accounts, services and repositories.
//!
//! Everything is made through the same operations that people use, and only if it is missing, so a demo can be
//! stopped and started again with whatever was done in it.

mod catalogue;
mod history;
mod mesh;
mod repositories;
mod workflow;

use std::{
    io::{self, Write},
    net::SocketAddr,
    path::PathBuf,
};

use lockhouse_domain::{EngineKind, Error, Result};
use lockhouse_execution::DEFAULT_TOFU_VERSION;
use lockhouse_infra::Infra;
use lockhouse_kernel::Kernel;
use tokio_util::task::AbortOnDropHandle;

use crate::serve::{self, Server, Settings};

#[derive(Debug, Clone, clap::Args)]
pub struct Args {
    /// The folder for the demo's data; delete it to start over
    #[arg(long, value_name = "DIR", default_value = "lockhouse-demo")]
    pub data_dir: PathBuf,
    /// The loopback address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = serve::listen_address)]
    pub listen: SocketAddr,
    /// A TOML configuration file, to try a cluster or a provider mirror
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

pub async fn run(args: Args) -> Result<()> {
    serve::prepare_process();
    let Args { data_dir, listen, config } = args;
    if !listen.ip().is_loopback() {
        return Err(Error::invalid(
            "listen",
            format!("the demo lets anyone act as its admin, so it cannot listen on {listen}"),
        )
        .hint("use a loopback address such as 127.0.0.1:8080, or run `lockhouse serve`"));
    }
    let mut settings = Settings::from_args(&serve::Args { data_dir, listen, config, admin_link: false })?;
    mesh::configure(&mut settings.config, &settings.data_dir)?;
    let mut server =
        Server::start_after(Settings { demo_accounts: catalogue::accounts(), ..settings }, prepare).await?;
    // The sign-in page offers every account.
    server.sign_in_link = None;

    let kernel = server.kernel.clone();
    let _history = AbortOnDropHandle::new(tokio::spawn(async move {
        if let Err(error) = history::play(&kernel).await {
            tracing::warn!(%error, "the demo's sample runs did not all finish");
        }
    }));
    let repositories = repositories::folder(&server.kernel);
    say(&format!(
        "Open the address below and pick an account. The sample repositories are in {}.",
        repositories.display()
    ));
    server.run_until_signal().await;
    Ok(())
}

async fn prepare(kernel: &Kernel, infra: &Infra) -> Result<()> {
    catalogue::claim_for_demo(kernel).await?;
    let engine = usable_engine(infra).await;
    repositories::create(kernel).await?;
    catalogue::create(kernel, infra, engine).await?;
    mesh::create(kernel)?;
    workflow::create(kernel, infra).await
}

/// Without an engine the demo still starts, and its pages say how to get one.
async fn usable_engine(infra: &Infra) -> Option<(EngineKind, String)> {
    if let Some(engine) = infra.engines().newest(None).await.filter(|engine| has_terraform_data(&engine.version)) {
        return Some((engine.kind, engine.version));
    }
    say(&format!(
        "Downloading OpenTofu {DEFAULT_TOFU_VERSION}, since this machine has no engine that can run the samples."
    ));
    match infra.engines().ensure(EngineKind::Tofu, DEFAULT_TOFU_VERSION).await {
        Ok(engine) => Some((engine.kind, engine.version)),
        Err(failure) => {
            say(&format!("{}\n{}", failure.message, failure.next_step));
            None
        }
    }
}

/// The samples' one resource type came with Terraform 1.4.
fn has_terraform_data(version: &str) -> bool {
    version.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u32>>() >= vec![1, 4]
}

fn say(text: &str) {
    // A closed stdout is no reason to stop.
    let _ = writeln!(io::stdout(), "{text}");
}
