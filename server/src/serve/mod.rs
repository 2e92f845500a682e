//! `lockhouse serve`: the portal, the API, the state backend, background jobs and runs, in one process.

mod buttons;
mod process;
mod server;
mod settings;

use lockhouse_domain::Result;
pub use lockhouse_web::DemoAccount;
pub use process::{init_logging, prepare_process, wait_for_signal};
pub use server::{Server, bind};
pub use settings::{Args, Settings, listen_address, secret_variable};

pub async fn run(args: Args) -> Result<()> {
    prepare_process();
    let server = Server::start(Settings::from_args(&args)?).await?;
    server.run_until_signal().await;
    Ok(())
}
