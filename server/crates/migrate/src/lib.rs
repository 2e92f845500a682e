//! Copies workspaces from HCP Terraform or Terraform Enterprise, "the source", as a client of both sides.
//!
//! The server's own checks are borrowed from `lockhouse_execution`, so that a dry run refuses what a real one would.

mod leftovers;
mod report;
mod repository;
mod selection;
mod settings;
mod source;
mod state;
mod tags;
mod variables;
mod workspace;

use lockhouse_api::{
    Client, Result,
    workspaces::{Workspace, WorkspaceQuery},
};
use lockhouse_domain::{Error, text::quoted};
pub use report::{CopiedState, Omission, Outcome, Report, WorkspaceReport};
pub use selection::Selection;
pub use source::{Address, Source, Token};

use crate::source::Organization;

const NEEDED_PERMISSIONS: [&str; 2] = ["manage", "write-state"];

pub struct Request {
    pub organization: String,
    pub selection: Selection,
    pub service: String,
    pub environment: Option<String>,
    /// Goes before each workspace's name.
    pub prefix: String,
    pub dry_run: bool,
    /// Lock each workspace at the source before its state is read, and leave it locked.
    pub lock: bool,
}

/// What the copies of all workspaces share.
struct Migration<'a> {
    source: &'a Source,
    client: &'a Client,
    request: &'a Request,
    organization: &'a Organization,
    /// The workspaces that Lockhouse had at the start.
    present: Vec<Workspace>,
}

impl Request {
    fn name_for(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}

/// An `Err` means that nothing was changed. A workspace that fails is in the report, and stops no other.
pub async fn run(source: &Source, client: &Client, request: &Request, on_start: impl Fn(&str)) -> Result<Report> {
    check_destination(client, request).await?;
    let present = client.workspaces(&WorkspaceQuery::default()).await?;
    let organization = source.organization(&request.organization).await?;
    let chosen = request.selection.among(source, &organization).await?;
    let migration = Migration { source, client, request, organization: &organization, present };
    let mut workspaces = Vec::new();
    for original in chosen {
        on_start(&original.attributes.name);
        workspaces.push(workspace::copy(&migration, original).await);
    }
    let not_copied = leftovers::of_organization(&migration).await;
    Ok(Report { dry_run: request.dry_run, workspaces, not_copied })
}

async fn check_destination(client: &Client, request: &Request) -> Result<()> {
    let service = client.service(&request.service).await?;
    let holds = |permission: &str| service.permissions.iter().any(|held| held == permission);
    if let Some(missing) = NEEDED_PERMISSIONS.into_iter().find(|permission| !holds(permission)) {
        let error = Error::forbidden(format!("migrating needs the permission {missing} on {}", service.id));
        return Err(error.hint("ask an owner of the service or an admin to migrate, or request that access").into());
    }
    if let Some(name) = &request.environment
        && !client.environments().await?.iter().any(|environment| environment.name == *name)
    {
        let error = Error::not_found(format!("the environment {}", quoted(name)));
        return Err(error.hint("see them: lockhouse environment list").into());
    }
    Ok(())
}
