//! `pr`.

use clap::{Args, Subcommand};
use lockhouse_api::vcs::{PullAct, PullRequest};
use lockhouse_domain::text::shortened;

use super::{
    connection::connect,
    console::{Console, Outcome},
    runs,
    table::{cell, facts, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the pull requests that touch your workspaces, the open ones first
    List,
    /// Show a pull request and its runs
    Show {
        /// The id that `lockhouse pr list` shows
        id: String,
    },
    /// Plan again, or approve the commit of a fork and plan it
    Plan {
        #[command(flatten)]
        choice: Choice,
        /// The whole id of the commit that you have read; a fork needs it
        #[arg(long, value_name = "SHA")]
        commit: Option<String>,
    },
    /// Apply before the merge, and lock the workspaces to the pull request
    Apply {
        #[command(flatten)]
        choice: Choice,
        /// The whole id of the commit whose plan you have read
        #[arg(long, value_name = "SHA")]
        commit: String,
    },
    /// Free the workspaces that a pull request holds
    Unlock(Choice),
}

#[derive(Args)]
pub struct Choice {
    /// As `lockhouse pr list` shows it
    id: String,
    /// Only this workspace; repeat for more
    #[arg(long = "workspace", value_name = "WS")]
    workspaces: Vec<String>,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        let act = async |verb, Choice { id, workspaces }, commit| {
            client.act_on_pull_request(&id, verb, &PullAct { commit, workspaces }).await
        };
        let pull = match self {
            Self::List => return list(&client.pull_requests().await?, console),
            Self::Show { id } => client.pull_request(&id).await?,
            Self::Plan { choice, commit } => act("plan", choice, commit).await?,
            Self::Apply { choice, commit } => act("apply", choice, Some(commit)).await?,
            Self::Unlock(choice) => act("unlock", choice, None).await?,
        };
        console.print(&pull, || describe(&pull))
    }
}

fn list(pulls: &[PullRequest], console: Console) -> Outcome {
    let rows = pulls.iter().map(|it| {
        let touched: Vec<_> = it.workspaces.iter().map(|workspace| workspace.name.as_str()).collect();
        let label = format!("{}#{}", it.repository.rsplit('/').next().unwrap_or_default(), it.number);
        [
            it.id.clone(),
            label,
            it.state.clone(),
            it.author.clone(),
            shortened(&touched.join(", "), 50),
            shortened(&it.title, 50),
        ]
    });
    let empty = "No pull request touches your workspaces. See what is followed: lockhouse repo list";
    console.print(pulls, || table(["ID", "PULL REQUEST", "STATE", "AUTHOR", "TOUCHES", "TITLE"], rows, empty))
}

fn describe(pull: &PullRequest) -> String {
    let head = facts([
        ("Pull request", pull.url.clone()),
        ("Title", pull.title.clone()),
        ("Author", format!("{}{}", pull.author, if pull.is_fork { ", from a fork" } else { "" })),
        ("State", pull.state.clone()),
        ("Commit", pull.commit.clone()),
        ("Report", cell(pull.report_error.as_ref().map(|error| format!("not delivered: {error}")))),
    ]);
    let rows = pull.workspaces.iter().map(|it| {
        let (run, lock) = (it.run.as_ref(), if it.is_locked { " (locked)" } else { "" });
        let status = run.map_or("not planned", |run| &run.status).to_owned();
        [format!("{}{lock}", it.name), cell(run.map(|run| &run.id)), status, cell(run.map(runs::counts))]
    });
    format!(
        "{head}\n{}",
        table(["WORKSPACE", "RUN", "STATUS", "CHANGES"], rows, "It touches no workspace that you may read.")
    )
}
