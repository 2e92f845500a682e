//! `workspace`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use lockhouse_api::{
    Result, SecretText,
    workspaces::{NewWorkspace, RepositoryCredential, Workspace, WorkspaceQuery, WorkspaceSettings},
};
use serde_json::json;

use super::{
    connection::connect,
    console::{Console, Outcome},
    input,
    people::switched,
    table::{cell, facts, table, yes_or_no},
};

#[derive(Subcommand)]
pub enum Command {
    /// Create a workspace: one root module, with its own state
    Create {
        name: String,
        /// The service that owns it
        #[arg(long, value_name = "ID")]
        service: String,
        /// Anything that Git clones; only an admin may name a path on the server
        #[arg(long, value_name = "URL")]
        repo: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// Change a workspace's settings
    Update {
        name: String,
        /// Anything that Git clones; only an admin may name a path on the server
        #[arg(long, value_name = "URL")]
        repo: Option<String>,
        #[command(flatten)]
        settings: Settings,
        /// Remove the repository's token or SSH key
        #[arg(long, conflicts_with_all = ["token_file", "ssh_key_file"])]
        no_credential: bool,
        /// Let authors confirm their own runs again (admins)
        #[arg(long, conflicts_with = "require_other_confirmer")]
        no_require_other_confirmer: bool,
    },
    /// List the workspaces that you may read
    List {
        /// Only this service's workspaces
        #[arg(long, value_name = "ID")]
        service: Option<String>,
    },
    /// Show a workspace
    Show { name: String },
    /// Delete a workspace with its runs and every version of its state
    Delete {
        name: String,
        /// Abandon the resources that its state still lists
        #[arg(long)]
        force: bool,
    },
}

#[derive(Args)]
pub struct Settings {
    /// The branch to run; "" follows the repository's default
    #[arg(long, value_name = "B")]
    branch: Option<String>,
    /// The root module's folder in the repository
    #[arg(long, value_name = "PATH")]
    dir: Option<String>,
    /// production, the default, test, or one that an admin has added
    #[arg(long, value_name = "E")]
    environment: Option<String>,
    /// By default, the server's newest tofu, else its newest terraform
    #[arg(long, value_parser = ["tofu", "terraform"])]
    engine: Option<String>,
    /// An exact version; the server downloads one that it lacks
    #[arg(long, value_name = "V")]
    engine_version: Option<String>,
    /// What the workspace manages
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The longest plan or apply; "" takes the server's limit
    #[arg(long, value_name = "D")]
    timeout: Option<String>,
    /// Have someone other than a run's author confirm it
    #[arg(long)]
    require_other_confirmer: bool,
    /// A file with the token that reads the repository, or - for stdin
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The user name that goes with the token
    #[arg(long, value_name = "NAME", requires = "token_file")]
    username: Option<String>,
    /// A private SSH key that reads the repository, or - for stdin
    #[arg(long, value_name = "FILE", conflicts_with = "token_file")]
    ssh_key_file: Option<PathBuf>,
    /// The host keys to accept with the SSH key
    #[arg(long, value_name = "FILE", requires = "ssh_key_file")]
    known_hosts_file: Option<PathBuf>,
}

impl Settings {
    fn read(self, repo: Option<String>) -> Result<WorkspaceSettings> {
        let read = |file: Option<PathBuf>| file.map(|file| input::read_value(&file)).transpose();
        let credential = RepositoryCredential {
            token: read(self.token_file)?.map(SecretText::new),
            username: self.username,
            ssh_key: read(self.ssh_key_file)?.map(SecretText::new),
            known_hosts: read(self.known_hosts_file)?,
        };
        Ok(WorkspaceSettings {
            description: self.description,
            repo: repo.map(absolute_if_relative),
            branch: self.branch,
            dir: self.dir,
            environment: self.environment,
            engine: self.engine,
            engine_version: self.engine_version,
            credential: Some(credential).filter(|given| given.token.is_some() || given.ssh_key.is_some()),
            require_other_confirmer: self.require_other_confirmer.then_some(true),
            timeout: self.timeout,
        })
    }
}

/// A relative path means what it does in the caller's folder, which the server does not know.
fn absolute_if_relative(repo: String) -> String {
    let found = Some(&repo).filter(|repo| !repo.starts_with('/')).and_then(|repo| std::fs::canonicalize(repo).ok());
    let found = found
        .or_else(|| Some(&repo).filter(|repo| repo.starts_with('.')).and_then(|repo| std::path::absolute(repo).ok()));
    found.map_or(repo, |path| path.display().to_string())
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Create { name, service, repo, settings } => {
                let made = client
                    .create_workspace(&NewWorkspace { name, service, settings: settings.read(Some(repo))? })
                    .await?;
                console.print(&made, || format!("{}\nNext: lockhouse plan {}", describe(&made), made.name))
            }
            Self::Update { name, repo, settings, no_credential, no_require_other_confirmer } => {
                let require_other_confirmer = switched(settings.require_other_confirmer, no_require_other_confirmer);
                let settings = settings.read(repo)?;
                let credential = settings.credential.or(no_credential.then(RepositoryCredential::default));
                let settings = WorkspaceSettings { credential, require_other_confirmer, ..settings };
                let changed = client.update_workspace(&name, &settings).await?;
                console.print(&changed, || describe(&changed))
            }
            Self::List { service } => {
                let found = client.workspaces(&WorkspaceQuery { service, search: None }).await?;
                let rows = found.iter().map(|it| {
                    [it.name.clone(), it.service.clone(), it.environment.clone(), engine(it), it.description.clone()]
                });
                let empty =
                    "There are no workspaces. Make one: lockhouse workspace create NAME --service ID --repo URL";
                console
                    .print(&found, || table(["NAME", "SERVICE", "ENVIRONMENT", "ENGINE", "DESCRIPTION"], rows, empty))
            }
            Self::Show { name } => {
                let found = client.workspace(&name).await?;
                console.print(&found, || describe(&found))
            }
            Self::Delete { name, force } => {
                client.delete_workspace(&name, force).await?;
                console.print(&json!({ "name": name, "deleted": true }), || format!("Deleted {name}."))
            }
        }
    }
}

fn engine(workspace: &Workspace) -> String {
    format!("{} {}", cell(workspace.engine.as_ref()), cell(workspace.engine_version.as_ref())).trim().to_owned()
}

fn describe(workspace: &Workspace) -> String {
    facts([
        ("Workspace", workspace.name.clone()),
        ("Description", workspace.description.clone()),
        ("Service", workspace.service.clone()),
        ("Environment", workspace.environment.clone()),
        ("Repository", workspace.repo.clone()),
        ("Credential", cell(workspace.credential.as_ref()).replace("ssh_key", "SSH key")),
        ("Branch", workspace.branch.clone().unwrap_or_else(|| "the repository's default".to_owned())),
        ("Folder", workspace.dir.clone()),
        ("Engine", engine(workspace)),
        ("Timeout", cell(workspace.timeout.as_ref())),
        ("Second person confirms", yes_or_no(workspace.require_other_confirmer)),
    ])
}
