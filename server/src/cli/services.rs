//! `service` and `environment`.

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};
use lockhouse_api::services::{AppliedService, NewEnvironment, Service, ServiceFile, ServiceSettings};
use lockhouse_domain::Period;

use super::{
    connection::connect,
    console::{Console, Outcome},
    input,
    table::{cell, facts, table, yes_or_no},
};

#[derive(Subcommand)]
pub enum ServiceCommand {
    /// Create or update a service from its TOML file
    Apply {
        /// The service file, or - for stdin
        file: PathBuf,
    },
    /// Change break-glass, the longest period or whom to mention (owners)
    #[command(group = clap::ArgGroup::new("setting").required(true).multiple(true))]
    Configure {
        /// The service's id
        id: String,
        /// Whether requesters can take a role at once, with no review
        #[arg(long, group = "setting")]
        break_glass: Option<Switch>,
        /// The limit on a grant's whole life, up to what an admin allows
        #[arg(long, value_name = "D", group = "setting")]
        max_period: Option<Period>,
        /// Slack ids, here, channel or e-mail addresses; give none to mention nobody
        #[arg(long, value_name = "WHO", num_args = 0.., value_delimiter = ',', group = "setting")]
        mention: Option<Vec<String>>,
    },
    /// List the services
    List,
    /// Show a service, and what you may do on it
    Show {
        /// The service's id
        id: String,
        /// Print it as a service file, ready to edit and apply
        #[arg(long)]
        toml: bool,
    },
    /// Choose whether a plan that destroys anything waits for a one-time code
    DestroyCode {
        /// The service's id
        id: String,
        /// Whether a plan that destroys needs its code
        setting: Switch,
    },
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
                    (false, true) => updated(&applied),
                    (false, false) => format!("The service {id} already matches the file."),
                })
            }
            Self::Configure { id, break_glass, max_period, mention } => {
                let settings = ServiceSettings {
                    enable_breakglass: break_glass.map(|it| it == Switch::On),
                    max_period: max_period.map(|it| it.to_string()),
                    mention,
                };
                let applied = client.configure_service(&id, &settings).await?;
                console.print(&applied, || {
                    if applied.changed {
                        updated(&applied)
                    } else {
                        format!("The service {id} already has these settings.")
                    }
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

fn updated(applied: &AppliedService) -> String {
    applied
        .differences
        .iter()
        .fold(format!("Updated the service {}.", applied.service.id), |text, line| format!("{text}\n  {line}"))
}

fn describe(service: &Service) -> String {
    let namespaces: Vec<_> =
        service.operations.namespaces.iter().map(|it| format!("{} on {}", it.name, it.target)).collect();
    let access = &service.access;
    let about = facts([
        ("Service", service.id.clone()),
        ("Description", service.description.clone()),
        ("Owners", service.owners.join(", ")),
        ("Readers", service.readers.join(", ")),
        ("Reviewers", access.reviewers.join(", ")),
        ("Requesters", access.requesters.join(", ")),
        ("Longest grant", access.max_period.clone()),
        ("Break-glass", if access.enable_breakglass { "on" } else { "off" }.to_owned()),
        ("Mention", access.mention.join(", ")),
        ("Configured by", cell(access.settings_workspace.as_ref())),
        ("Operations in", namespaces.join(", ")),
        ("Destroy code", if service.runs.destroy_code { "on" } else { "off" }.to_owned()),
        ("You may", service.permissions.join(", ")),
        ("Updated", format!("{} by {}", service.updated_at, service.updated_by)),
    ]);
    let roles = access.roles.iter().map(|role| {
        [
            role.name.clone(),
            role.target.clone(),
            role.role.clone(),
            cell(role.scope.as_ref()),
            role.max_period.clone(),
            role.quorum.to_string(),
            yes_or_no(role.enable_breakglass),
            role.description.clone(),
        ]
    });
    format!(
        "{about}\n{}",
        table(
            ["ROLE", "TARGET", "GIVES", "SCOPE", "LONGEST", "QUORUM", "BREAK-GLASS", "DESCRIPTION"],
            roles,
            "It offers no roles to request."
        )
    )
}

#[derive(Subcommand)]
pub enum EnvironmentCommand {
    /// List the environments
    List,
    /// Add an environment (admins)
    Add {
        /// The environment's name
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
