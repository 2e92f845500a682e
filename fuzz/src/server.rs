//! A kernel on SQLite in a temporary folder, for the parsers that need one. Nothing here opens a connection.

use std::{path::Path, sync::LazyLock};

use base64::prelude::*;
use lockhouse_domain::Secret;
use lockhouse_kernel::{Clock, Config, Kernel, KernelSettings, db::Migrations};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

pub const MASTER_KEY: [u8; 32] = [7; 32];
pub static MIGRATIONS: Migrations =
    Migrations { sqlite: sqlx::migrate!("../migrations/sqlite"), postgres: sqlx::migrate!("../migrations/postgres") };

const CONFIG: &str = r#"
public_url = "https://lockhouse.example.com"
oidc = { issuer = "https://id.example.com", client_id = "lockhouse", admin_groups = ["platform"] }
pagerduty = { token = "unused" }
targets = [{ name = "cluster", kind = "kubernetes", allowed_roles = ["edit"] }]
forges = [
    { kind = "github", url = "https://hub.example.com/team", token = "unused" },
    { kind = "gitlab", url = "https://lab.example.com", token = "unused" },
]
"#;

thread_local! {
    static RUNTIME: Runtime = Builder::new_current_thread().enable_all().build().unwrap();
    static KERNEL: (Kernel, TempDir) = {
        let folder = TempDir::new().unwrap();
        (block_on(Kernel::open(settings(folder.path()), &MIGRATIONS)).unwrap(), folder)
    };
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    RUNTIME.with(|runtime| runtime.block_on(work))
}

pub fn config() -> &'static Config {
    static PARSED: LazyLock<Config> = LazyLock::new(|| Config::parse("config", CONFIG, Path::new("/")).unwrap());
    &PARSED
}

pub fn settings(folder: &Path) -> KernelSettings {
    let master_key = Some(Secret::new(BASE64_STANDARD.encode(MASTER_KEY)));
    KernelSettings { data_dir: folder.join("data"), config: config().clone(), master_key, clock: Clock::default() }
}

pub fn kernel() -> Kernel {
    KERNEL.with(|(kernel, _)| kernel.clone())
}
