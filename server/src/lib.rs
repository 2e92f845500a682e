//! The `lockhouse` binary's roles and commands, and the files that it embeds.

pub mod cli;
pub mod demo;
pub mod serve;

use lockhouse_kernel::db::Migrations;

pub static MIGRATIONS: Migrations =
    Migrations { sqlite: sqlx::migrate!("./migrations/sqlite"), postgres: sqlx::migrate!("./migrations/postgres") };

const STYLESHEET: &str = include_str!(concat!(env!("OUT_DIR"), "/style.css"));

fn stderr_takes_colour() -> bool {
    std::io::IsTerminal::is_terminal(&std::io::stderr())
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
