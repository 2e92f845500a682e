//! `workspace`.

use clap::{Args, Subcommand};
use lockhouse_api::{
    Result,
    workspaces::{NewWorkspace, RepositoryCredential, Workspace, WorkspaceQuery, WorkspaceSettings},
};

use super::{
    connection::connect,
    console::{Console, Outcome},
    git,
    people::switched,
    services::Switch,
    table::{cell, facts, table, yes_or_no},
};

#[derive(Subcommand)]
pub enum Command {
    /// Create a workspace: one root module, with its own state
    Create {
        /// The workspace's name
        name: String,
        /// The service that owns it
        #[arg(long, value_name = "ID")]
        service: String,
        /// Anything that Git clones; only an admin may name a path on the server. With none, code comes from uploads
        #[arg(long, value_name = "URL")]
        repo: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Change a workspace's settings
    Update {
        /// The workspace's name
        name: String,
        /// Anything that Git clones; only an admin may name a path on the server. With "", code comes from uploads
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
    Show {
        /// The workspace's name
        name: String,
    },
    /// Delete a workspace with its runs and every version of its state
    Delete {
        /// The workspace's name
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
    /// The pool whose workers perform its runs [default: default]
    #[arg(long, value_name = "NAME")]
    pool: Option<String>,
    /// What the workspace manages
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The longest plan or apply; "" takes the server's limit
    #[arg(long, value_name = "D")]
    timeout: Option<String>,
    /// Have someone other than a run's author confirm it
    #[arg(long)]
    require_other_confirmer: bool,
    /// What a new commit starts: a run that waits for confirmation (the default), one that applies, or nothing
    #[arg(long, value_parser = ["plan", "apply", "nothing"])]
    on_push: Option<String>,
    /// Whether each pull request that touches it is planned [default: on]
    #[arg(long)]
    plan_pull_requests: Option<Switch>,
    /// Whether an approved pull request can be applied before its merge [default: off]
    #[arg(long)]
    apply_before_merge: Option<Switch>,
    /// Whether reports on pull requests hold only counts and a link [default: off]
    #[arg(long)]
    counts_only: Option<Switch>,
    /// More files that touch it, from the top of the repository; repeat for more, or give "" for none
    #[arg(long, value_name = "GLOB")]
    also_watch: Option<Vec<String>>,
    /// Whether it is checked for drift on a schedule, and after each grant on its service [default: on]
    #[arg(long)]
    check_drift: Option<Switch>,
    /// How far apart the scheduled checks are [default: 1d]
    #[arg(long, value_name = "D")]
    drift_every: Option<String>,
    /// What follows when a check finds drift, besides a notice [default: nothing]
    #[arg(long, value_parser = ["nothing", "propose", "undo"])]
    on_drift: Option<String>,
    /// NAME or KEY=VALUE, by which a cloud block finds it; repeat for more, or give "" for none
    #[arg(long = "tag", value_name = "TAG")]
    tags: Option<Vec<String>>,
    /// Whether it only stores state, for people who run the engine themselves [default: off]
    #[arg(long, num_args = 0..=1, default_missing_value = "on")]
    state_only: Option<Switch>,
    /// SERVICE/WORKSPACE or SERVICE/*, whose runs may read its outputs; give all of them, or "" for none
    #[arg(long = "state-reader", value_name = "READER")]
    state_readers: Option<Vec<String>>,
    #[command(flatten)]
    credential: git::Credential,
}

impl Settings {
    fn read(self, repo: Option<String>) -> Result<WorkspaceSettings> {
        let is_on = |switch: Option<Switch>| switch.map(|it| it == Switch::On);
        let filled = |all: Vec<String>| all.into_iter().filter(|item| !item.is_empty()).collect();
        Ok(WorkspaceSettings {
            description: self.description,
            repo: repo.map(git::absolute_if_relative),
            branch: self.branch,
            dir: self.dir,
            environment: self.environment,
            engine: self.engine,
            engine_version: self.engine_version,
            pool: self.pool,
            credential: self.credential.read()?,
            require_other_confirmer: self.require_other_confirmer.then_some(true),
            timeout: self.timeout,
            on_push: self.on_push,
            plan_pull_requests: is_on(self.plan_pull_requests),
            apply_before_merge: is_on(self.apply_before_merge),
            check_drift: is_on(self.check_drift),
            drift_every: self.drift_every,
            on_drift: self.on_drift,
            counts_only: is_on(self.counts_only),
            also_watch: self.also_watch.map(filled),
            tags: self.tags.map(filled),
            state_only: is_on(self.state_only),
            state_readers: self.state_readers.map(filled),
            managed_by: None,
        })
    }
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Create { name, service, repo, settings } => {
                let made =
                    client.create_workspace(&NewWorkspace { name, service, settings: settings.read(repo)? }).await?;
                let next = match made.repo.as_str() {
                    "" => format!(
                        "point a cloud block or the http backend at it, as {}/workspaces/{} shows",
                        client.url(),
                        made.name
                    ),
                    _ => format!("lockhouse plan {}", made.name),
                };
                console.print(&made, || format!("{}\nNext: {next}", describe(&made)))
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
                console.deleted(&name)
            }
        }
    }
}

fn engine(workspace: &Workspace) -> String {
    format!("{} {}", cell(workspace.engine.as_ref()), cell(workspace.engine_version.as_ref())).trim().to_owned()
}

pub fn describe(workspace: &Workspace) -> String {
    let checks = if workspace.check_drift { format!("every {}", workspace.drift_every) } else { yes_or_no(false) };
    let drift = [("Checks for drift", checks), ("On drift", workspace.on_drift.clone())];
    let particular = match &workspace.sandbox {
        Some(sandbox) => vec![
            ("Sandbox", sandbox.phase.clone()),
            ("Expires", sandbox.expires_at.to_string()),
            ("Destroys itself", sandbox.destroy_at.to_string()),
            ("Problem", cell(sandbox.problem.as_ref())),
            ("Next attempt", cell(sandbox.retry_at)),
        ],
        None if workspace.state_only => Vec::new(),
        None if workspace.repo.is_empty() => drift.to_vec(),
        None => [
            ("On a new commit", workspace.on_push.clone()),
            ("Plans pull requests", yes_or_no(workspace.plan_pull_requests)),
            ("Applies before merge", yes_or_no(workspace.apply_before_merge)),
            ("Reports counts only", yes_or_no(workspace.counts_only)),
            ("Also watches", workspace.also_watch.join(", ")),
        ]
        .into_iter()
        .chain(drift)
        .collect(),
    };
    let (repository, branch) = match workspace.repo.as_str() {
        "" if workspace.state_only => ("none: it only stores state", ""),
        "" => ("none: its code comes from uploads", ""),
        repo => (repo, workspace.branch.as_deref().unwrap_or("the repository's default")),
    };
    let manager = workspace.managed_by.as_ref().map(|it| format!("Kubernetes, as {}/{}", it.namespace, it.name));
    facts(
        [
            ("Workspace", workspace.name.clone()),
            ("Description", workspace.description.clone()),
            ("Service", workspace.service.clone()),
            ("Environment", workspace.environment.clone()),
            ("Managed from", cell(manager)),
            ("Tags", workspace.tags.join(", ")),
            ("Repository", repository.to_owned()),
            ("Credential", cell(workspace.credential.as_ref()).replace("ssh_key", "SSH key")),
            ("Branch", branch.to_owned()),
            ("Folder", workspace.dir.clone()),
            ("Engine", engine(workspace)),
            ("Pool", workspace.pool.clone()),
            ("Timeout", cell(workspace.timeout.as_ref())),
            ("Outputs are read by", workspace.state_readers.join(", ")),
            ("Second person confirms", yes_or_no(workspace.require_other_confirmer)),
        ]
        .into_iter()
        .chain(particular),
    )
}
