//! `service` and `environment`.

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};
use lockhouse_api::services::{NewEnvironment, Service, ServiceFile};

use super::{
    connection::connect,
    console::{Console, Outcome},
    input,
    table::{cell, facts, table},
};

#[derive(Subcommand)]
pub enum ServiceCommand {
    /// Create or update a service from its TOML file
    Apply {
        /// The service file, or - for stdin
        file: PathBuf,
    },
    /// List the services
    List,
    /// Show a service, and what you may do on it
    Show {
        id: String,
        /// Print it as a service file, ready to edit and apply
        #[arg(long)]
        toml: bool,
    },
    /// Choose whether a plan that destroys anything waits for a one-time code
    DestroyCode { id: String, setting: Switch },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Switch {
    On,
    Off,
}

impl ServiceCommand {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Apply { file } => {
                let file = ServiceFile { toml: input::read_text(&file)?, file_name: Some(input::name_of(&file)) };
                let applied = client.apply_service(&file).await?;
                let id = &applied.service.id;
                console.print(&applied, || match (applied.created, applied.changed) {
                    (true, _) => format!(
                        "Created the service {id}.\nNext: lockhouse workspace create NAME --service {id} --repo URL"
                    ),
                    (false, true) => format!("Updated the service {id}."),
                    (false, false) => format!("The service {id} already matches the file."),
                })
            }
            Self::List => {
                let services = client.services().await?;
                let rows = services.iter().map(|service| {
                    let roles: Vec<_> = service.access.roles.iter().map(|role| role.name.as_str()).collect();
                    [service.id.clone(), service.owners.join(", "), roles.join(", "), service.description.clone()]
                });
                let empty = "There are no services. An admin adds one: lockhouse service apply FILE";
                console.print(&services, || table(["ID", "OWNERS", "ROLES", "DESCRIPTION"], rows, empty))
            }
            Self::Show { id, toml } => {
                let service = client.service(&id).await?;
                console.print(&service, || if toml { service.toml.clone() } else { describe(&service) })
            }
            Self::DestroyCode { id, setting } => {
                let service = client.set_destroy_code(&id, setting == Switch::On).await?;
                console.print(&service, || match service.runs.destroy_code {
                    true => format!("In {id}, a plan that destroys anything now waits for a one-time code."),
                    false => format!("In {id}, plans now destroy without a one-time code. This is in the audit trail."),
                })
            }
        }
    }
}

fn describe(service: &Service) -> String {
    let access = &service.access;
    let about = facts([
        ("Service", service.id.clone()),
        ("Description", service.description.clone()),
        ("Owners", service.owners.join(", ")),
        ("Readers", service.readers.join(", ")),
        ("Reviewers", access.reviewers.join(", ")),
        ("Requesters", access.requesters.join(", ")),
        ("Longest grant", access.max_period.clone()),
        ("Destroy code", if service.runs.destroy_code { "on" } else { "off" }.to_owned()),
        ("You may", service.permissions.join(", ")),
        ("Updated", format!("{} by {}", service.updated_at, service.updated_by)),
    ]);
    let roles = access
        .roles
        .iter()
        .map(|role| [role.name.clone(), role.target.clone(), role.role.clone(), cell(role.scope.as_ref())]);
    format!("{about}\n{}", table(["ROLE", "TARGET", "GIVES", "SCOPE"], roles, "It offers no roles to request."))
}

#[derive(Subcommand)]
pub enum EnvironmentCommand {
    /// List the environments
    List,
    /// Add an environment (admins)
    Add {
        name: String,
        /// How much care it needs
        #[arg(long, value_parser = ["production", "test"], default_value = "production")]
        class: String,
    },
}

impl EnvironmentCommand {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::List => {
                let environments = client.environments().await?;
                let rows = environments.iter().map(|environment| [environment.name.clone(), environment.class.clone()]);
                console.print(&environments, || table(["NAME", "CLASS"], rows, "There are no environments."))
            }
            Self::Add { name, class } => {
                let added = client.add_environment(&NewEnvironment { name, class: Some(class) }).await?;
                console.print(&added, || format!("Added the {} environment {}.", added.class, added.name))
            }
        }
    }
}
