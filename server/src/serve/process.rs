//! What a long-running role sets up for its whole process: logs, signals and its own secrecy.

use std::{
    env,
    io::{IsTerminal, stderr},
};

use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

/// tower-sessions warns of every cookie that has outlived its session, and sqlx passes on PostgreSQL's notices.
const QUIET_LIBRARIES: &str = "tower_sessions=error,tower_sessions_core=error,sqlx=warn";

pub fn prepare_process() {
    init_logging();
    // No core dump holds the master key, and no process of the same user can read this one's memory or environment.
    if let Err(error) = set_dumpable_behavior(DumpableBehavior::NotDumpable) {
        tracing::warn!(%error, "cannot hide this process from others of the same user");
    }
}

/// Logs to stderr: as text on a terminal and as JSON elsewhere, unless `LOCKHOUSE_LOG_FORMAT` says which.
pub fn init_logging() {
    let wanted = env::var("LOCKHOUSE_LOG").unwrap_or_default();
    let format = env::var("LOCKHOUSE_LOG_FORMAT").unwrap_or_default();
    let defaults = format!("info,{QUIET_LIBRARIES}");
    let filter = EnvFilter::builder().parse(format!("{defaults},{wanted}"));
    let is_understood = filter.is_ok();

    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter.unwrap_or_else(|_| EnvFilter::new(defaults)))
        .with_writer(stderr)
        .log_internal_errors(false);
    // Fails only if logging is already set up.
    let _ = match (format.as_str(), stderr().is_terminal()) {
        ("text", _) | ("", true) => logs.with_ansi(crate::stderr_takes_colour()).with_target(false).try_init(),
        _ => logs.json().flatten_event(true).with_current_span(false).with_span_list(false).try_init(),
    };
    if !is_understood {
        tracing::warn!("LOCKHOUSE_LOG is ignored: write it like \"debug\" or \"warn,lockhouse_web=info\"");
    }
    if !["", "text", "json"].contains(&format.as_str()) {
        tracing::warn!("LOCKHOUSE_LOG_FORMAT is ignored: it must be \"text\" or \"json\"");
    }
}

/// Resolves at the first SIGTERM or SIGINT after this call, even one that comes before it is awaited.
pub fn wait_for_signal() -> impl Future<Output = ()> {
    let signals = signal(SignalKind::terminate()).and_then(|term| Ok((term, signal(SignalKind::interrupt())?)));
    async move {
        match signals {
            Ok((mut term, mut interrupt)) => tokio::select! {
                _ = term.recv() => {}
                _ = interrupt.recv() => {}
            },
            Err(error) => {
                tracing::warn!(%error, "cannot listen for signals, so the server will not stop in good order");
                std::future::pending().await
            }
        }
    }
}
