//! `backup`, `restore` and `export`. They open the database themselves, so they need its master key and no server.

use std::path::PathBuf;

use clap::Args;
use lockhouse_api::Result;
use lockhouse_domain::text::counted;
use lockhouse_kernel::{
    Clock, Config, Ctx, Kernel, KernelSettings,
    backup::{self, Contents},
};
use serde_json::json;

use super::{
    console::{Console, Exit, Outcome},
    table::table,
};
use crate::{MIGRATIONS, serve};

#[derive(Args)]
pub struct Installation {
    /// The server's data folder; LOCKHOUSE_MASTER_KEY takes the place of its key file
    #[arg(long, value_name = "DIR", default_value = "lockhouse-data")]
    data_dir: PathBuf,
    /// The server's configuration file, if it names a database, a key or a bucket
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "The server may be running. Keep the master key too: the file does not open without it.")]
pub struct Backup {
    /// Where to write it; an earlier backup there is replaced
    file: PathBuf,
    #[command(flatten)]
    installation: Installation,
}

#[derive(Args)]
#[command(after_help = "It needs the old master key, in LOCKHOUSE_MASTER_KEY or as master.key in the data folder.")]
pub struct Restore {
    /// A backup of either kind of database
    file: PathBuf,
    /// Only read the whole file, to see that it is sound
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    installation: Installation,
}

#[derive(Args)]
#[command(after_help = "The files are not encrypted, and hold every secret that the states do.")]
pub struct Export {
    /// A new or empty folder
    dir: PathBuf,
    #[command(flatten)]
    installation: Installation,
}

pub fn kernel_settings(data_dir: PathBuf, config: Config) -> KernelSettings {
    serve::prepare_process();
    let master_key = serve::secret_variable("LOCKHOUSE_MASTER_KEY");
    KernelSettings { data_dir, config, master_key, clock: Clock::default() }
}

impl Installation {
    fn settings(self) -> Result<KernelSettings> {
        let config = self.config.as_deref().map(Config::load_database).transpose()?.unwrap_or_default();
        Ok(kernel_settings(self.data_dir, config))
    }

    pub async fn visit<T>(self, work: impl AsyncFnOnce(&Ctx) -> lockhouse_domain::Result<T>) -> Result<T> {
        let kernel = Kernel::visit(self.settings()?, &MIGRATIONS).await?;
        let outcome = work(&Ctx::system(&kernel, None).through("command line")).await;
        kernel.close().await;
        Ok(outcome?)
    }
}

fn describe(contents: &Contents) -> String {
    format!("{} of {} from {}", counted(contents.rows, "row"), contents.head.database, contents.head.created_at)
}

impl Backup {
    pub async fn run(self, console: Console) -> Outcome {
        let contents = self.installation.visit(async |ctx| backup::make(ctx, &self.file).await).await?;
        console.print(&contents, || format!("Wrote and verified {}: {}.", self.file.display(), describe(&contents)))
    }
}

impl Restore {
    pub async fn run(self, console: Console) -> Outcome {
        let settings = self.installation.settings()?;
        if self.check {
            let contents = backup::check(&settings, &MIGRATIONS, &self.file).await?;
            return console.print(&contents, || format!("{} is sound: {}.", self.file.display(), describe(&contents)));
        }
        let contents = backup::restore(&settings, &MIGRATIONS, &self.file).await?;
        let kernel = Kernel::open(settings, &MIGRATIONS).await?;
        let stopped = lockhouse_infra::restored::settle(&kernel).await?;
        kernel.close().await;
        console.note("Any token or grant that was revoked after the backup works again: see `lockhouse access list`. If you have an AWS Identity Center target, remove there what was granted after the backup.");
        let mut printed = json!(contents);
        printed["stopped"] = json!(stopped);
        console.print(&printed, || {
            let lines =
                stopped.iter().map(|id| format!("Stopped {id}, which the old server may have applied since.\n"));
            format!("Restored {}.\n{}", describe(&contents), lines.collect::<String>())
        })
    }
}

impl Export {
    pub async fn run(self, console: Console) -> Outcome {
        let all = self.installation.visit(async |ctx| lockhouse_infra::state::export(ctx, &self.dir).await).await?;
        let rows = all.iter().map(|it| {
            let result = it.file.as_ref().map(|file| file.display().to_string());
            let result = result.unwrap_or_else(|| format!("FAILED: {}", it.error.as_deref().unwrap_or_default()));
            [it.workspace.clone(), it.version.to_string(), result]
        });
        console.print(&all, || table(["WORKSPACE", "VERSION", "FILE"], rows, "No workspace has a state."))?;
        Ok(if all.iter().any(|it| it.error.is_some()) { Exit::Failed } else { Exit::Done })
    }
}
