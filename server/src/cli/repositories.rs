//! `repo`.

use clap::{Args, Subcommand};
use lockhouse_api::{
    Client,
    vcs::{Candidate, NewSurvey, RepositorySettings},
    workspaces::{NewWorkspace, WorkspaceSettings},
};
use lockhouse_domain::text::{counted, shortened};
use serde_json::json;

use super::{
    connection::connect,
    console::{Console, Outcome},
    git,
    table::{cell, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the repositories that your workspaces follow, and how each is doing
    List,
    /// Find a repository's root modules, or read its atlantis.yaml, and offer a workspace for each
    Onboard(Onboard),
    /// Choose where the report on a pull request goes
    Report {
        /// As `lockhouse repo list` shows it
        id: String,
        /// Where in a pull request the report goes
        #[arg(value_parser = ["description", "comment"])]
        place: String,
    },
    /// Look for new commits and pull requests now, and check the webhook
    Refresh {
        /// As `lockhouse repo list` shows it
        id: String,
    },
}

#[derive(Args)]
pub struct Onboard {
    /// Anything that Git clones; only an admin may name a path on the server
    #[arg(value_name = "URL")]
    repo: String,
    /// The service that is to own the workspaces
    #[arg(long, value_name = "ID")]
    service: String,
    /// By default, the repository's own
    #[arg(long, value_name = "B")]
    branch: Option<String>,
    /// Create each workspace that is not there yet
    #[arg(long)]
    create: bool,
    #[command(flatten)]
    credential: git::Credential,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::List => {
                let found = client.repositories().await?;
                let rows = found.iter().map(|it| {
                    let problem = it
                        .error
                        .clone()
                        .or(it.hook_error.as_ref().map(|error| format!("no webhook, so it is polled: {error}")));
                    let (forge, report) = it
                        .forge
                        .clone()
                        .map_or(("polled".to_owned(), String::new()), |forge| (forge, it.report.clone()));
                    [
                        it.id.clone(),
                        it.address.clone(),
                        forge,
                        report,
                        shortened(&it.workspaces.join(", "), 40),
                        cell(it.synced_at),
                        cell(problem),
                    ]
                });
                let empty = "No repository is followed. Add one: lockhouse repo onboard URL --service ID";
                console.print(&found, || {
                    table(["ID", "ADDRESS", "FORGE", "REPORT", "WORKSPACES", "LOOKED", "PROBLEM"], rows, empty)
                })
            }
            Self::Onboard(onboard) => onboard.run(&client, console).await,
            Self::Report { id, place } => {
                client.update_repository(&id, &RepositorySettings { report: place.clone() }).await?;
                console.print(&json!({ "id": id, "report": place }), || {
                    format!("Reports now go in the pull request's {place}.")
                })
            }
            Self::Refresh { id } => {
                client.refresh_repository(&id).await?;
                console
                    .print(&json!({ "id": id }), || "Lockhouse is looking at it. See the result: lockhouse repo list")
            }
        }
    }
}

impl Onboard {
    async fn run(self, client: &Client, console: Console) -> Outcome {
        let (repo, credential) = (git::absolute_if_relative(self.repo), self.credential.read()?);
        let survey = NewSurvey { service: self.service, repo, branch: self.branch, credential };
        let mut offers = client.survey(&survey).await?;
        for offer in offers.iter_mut().filter(|offer| self.create && offer.existing.is_none()) {
            let settings = WorkspaceSettings { credential: survey.credential.clone(), ..offer.settings.clone() };
            let new = NewWorkspace { name: offer.name.clone(), service: survey.service.clone(), settings };
            offer.existing = Some(client.create_workspace(&new).await?.name);
            console.note(&format!("Created {}.", offer.name));
        }
        console.print(&offers, || describe(&offers))
    }
}

fn describe(offers: &[Candidate]) -> String {
    let name = |it: &Candidate| it.existing.clone().unwrap_or_else(|| it.name.clone());
    let rows = offers.iter().map(|it| {
        let WorkspaceSettings { dir, environment, engine, engine_version, .. } = it.settings.clone();
        let engine = format!("{} {}", cell(engine), cell(engine_version));
        [
            name(it),
            cell(dir),
            cell(environment),
            engine,
            if it.existing.is_some() { "exists" } else { "new" }.to_owned(),
        ]
    });
    let mut text =
        table(["WORKSPACE", "FOLDER", "ENVIRONMENT", "ENGINE", "STATUS"], rows, "The repository has no root module.");
    text.extend(offers.iter().flat_map(|it| it.notes.iter().map(move |note| format!("\n{}: {note}", name(it)))));
    match offers.iter().filter(|it| it.existing.is_none()).count() {
        0 => text,
        new => format!("{}\n\nTo create {}, run this again with --create.", text.trim_end(), counted(new, "workspace")),
    }
}
