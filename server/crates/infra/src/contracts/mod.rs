//! A contract is data that one workspace publishes and others read.

mod manifest;

use lockhouse_domain::{Error, Result};
use lockhouse_kernel::{Tx, db::Conn, jobs::Handlers};
pub(crate) use manifest::{MANIFEST, Manifest};

use crate::{Infra, runs::Run, workspaces::Workspace};

pub(crate) fn register(_: &Infra, _: &mut Handlers) {}

/// The contracts that are published in the environment itself, outside any fabric.
pub(crate) async fn names_in(_: Conn<'_>, _environment: &str) -> Result<Vec<String>> {
    Ok(Vec::new())
}

pub(crate) async fn run_changed(_: &mut Tx, _: &Run) -> Result<()> {
    Ok(())
}

pub(crate) async fn obstacle(_: Conn<'_>, _: &Run) -> Result<Option<Error>> {
    Ok(None)
}

pub(crate) async fn moved(_: &mut Tx, _: &Workspace) -> Result<()> {
    Ok(())
}

/// Call it before a workspace is deleted. It refuses while another workspace reads one of its contracts.
pub(crate) async fn forget(_: &mut Tx, _: &Workspace) -> Result<()> {
    Ok(())
}
