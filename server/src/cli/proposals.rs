//! `proposal` and `import`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use lockhouse_api::proposals::{ImportObject, Merge, NewImport, Proposal, ProposalFilter, ProposalQuery};

use super::{
    connection::connect,
    console::{Console, Exit, Outcome},
    drift::{at, leads},
    input,
    runs::{Follower, Wait},
    table::{cell, facts, table, yes_or_no},
};

#[derive(Subcommand)]
pub enum Command {
    /// List proposals, the open ones first
    List {
        /// The workspace's name
        workspace: Option<String>,
    },
    /// Show a proposal and its diff
    Show {
        /// The proposal's id
        id: String,
    },
    /// Push a preview
    Open {
        /// The proposal's id
        id: String,
        #[command(flatten)]
        wait: Wait,
    },
    /// Merge a proposal, and follow the run that this starts
    Merge {
        /// The proposal's id
        id: String,
        /// Refuse if it has been written again since this run proved it
        #[arg(long, value_name = "RUN")]
        proved_by: Option<String>,
        #[command(flatten)]
        wait: Wait,
    },
    /// Close a proposal, and remove its branch
    Close {
        /// The proposal's id
        id: String,
    },
}

#[derive(Args)]
pub struct Import {
    /// The workspace's name
    workspace: String,
    /// Where the object goes, such as aws_s3_bucket.logs
    #[arg(required_unless_present_any = ["from", "list_types"], requires = "id")]
    address: Option<String>,
    /// The id that the provider's documentation gives for an import
    id: Option<String>,
    /// Import many. Each line is ADDRESS ID, or with --type also NAME ID or ID; - reads stdin
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// The resource type of the lines that have no address
    #[arg(long = "type", value_name = "TYPE", requires = "from")]
    kind: Option<String>,
    /// Show the code, and push nothing yet
    #[arg(long)]
    preview: bool,
    /// These are other objects than those with the same ids in other workspaces
    #[arg(long)]
    distinct: bool,
    /// Only list the resource types of the workspace's providers
    #[arg(long, conflicts_with_all = ["address", "from"])]
    list_types: bool,
    #[command(flatten)]
    wait: Wait,
}

impl Import {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        let follower = Follower { client: &client, console };
        if self.list_types {
            let ended = follower.until_it_stops(client.list_resource_types(&self.workspace).await?).await?;
            if ended.run.status != "planned" {
                return follower.show(&ended).map(|_| Exit::Failed);
            }
            let types = client.resource_types(&self.workspace).await?;
            return console.print(&types, || types.join("\n"));
        }
        let new = NewImport {
            objects: self.address.zip(self.id).map(|(address, id)| ImportObject { address, id }).into_iter().collect(),
            list: self.from.as_deref().map(input::read_text).transpose()?,
            kind: self.kind,
            preview: self.preview,
            distinct: self.distinct,
        };
        follow(follower, client.import(&self.workspace, &new).await?, self.wait).await
    }
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        let (follower, show) =
            (Follower { client: &client, console }, |it: Proposal| console.print(&it, || describe(&it)));
        match self {
            Self::List { workspace } => {
                let all = client.proposals(&ProposalFilter { workspace, limit: None }).await?;
                let rows = all.iter().map(|it| {
                    [it.id.clone(), it.status.clone(), yes_or_no(it.verified), it.author.clone(), it.title.clone()]
                });
                console.print(&all, || {
                    table(["ID", "STATUS", "VERIFIED", "AUTHOR", "TITLE"], rows, "There are no proposals.")
                })
            }
            Self::Show { id } => show(client.proposal(&id, &ProposalQuery::default()).await?),
            Self::Open { id, wait } => follow(follower, client.open_proposal(&id).await?, wait).await,
            Self::Merge { id, proved_by, wait } => {
                follower.to_its_end(client.merge_proposal(&id, &Merge { proved_by }).await?, wait, true).await
            }
            Self::Close { id } => show(client.close_proposal(&id).await?),
        }
    }
}

/// Waits until it is prepared. Anything left unresolved counts as a finding.
pub async fn follow(follower: Follower<'_>, mut proposal: Proposal, wait: Wait) -> Outcome {
    let (Follower { client, console }, mut followed) = (follower, String::new());
    while proposal.status == "preparing" && !wait.no_wait {
        if followed != proposal.run {
            console.note(&format!("Preparing {0}: {1}/proposals/{0}", proposal.id, client.url()));
            follower.stream(&proposal.run, 0, true, |_| {}).await?;
            followed.clone_from(&proposal.run);
        }
        proposal = client.proposal(&proposal.id, &ProposalQuery { wait: Some("25s".to_owned()) }).await?;
    }
    console.print(&proposal, || format!("\n{}", describe(&proposal)))?;
    let has_trouble = proposal.status != "empty" && !proposal.note.is_empty();
    Ok(if wait.no_wait || !has_trouble && proposal.unresolved.is_empty() { Exit::Done } else { Exit::Failed })
}

fn describe(it: &Proposal) -> String {
    let subject =
        |address: &str, attribute: &str| format!("{address}{}{attribute}", if attribute.is_empty() { "" } else { "." });
    let mut text: String = it.files.iter().map(|file| format!("--- {}\n{}\n", file.path, file.diff)).collect();
    text.extend(
        it.variables
            .iter()
            .map(|it| format!("Lockhouse variable {} = {}\n\n", it.name, it.value.as_deref().unwrap_or("(sensitive)"))),
    );
    if !it.unresolved.is_empty() {
        text += "Not resolved:\n";
        text.extend(
            it.unresolved
                .iter()
                .map(|it| format!("  {}{}\n    {}\n", subject(&it.address, &it.attribute), at(&it.place), it.reason)),
        );
        text += "\n";
    }
    let next = match it.status.as_str() {
        "open" | "empty" if it.upgrade.is_some() && !it.unresolved.is_empty() => {
            "change what is not resolved, and ask for the upgrade again".to_owned()
        }
        "open" => format!("lockhouse proposal merge {} --proved-by {}", it.id, cell(it.proved_by.as_ref())),
        "preview" => format!("lockhouse proposal open {}", it.id),
        _ => cell(it.failure.as_ref().map(|failure| &failure.next_step)),
    };
    text += &facts([
        ("Proposal", format!("{} ({})", it.id, it.title)),
        ("Status", it.status.clone()),
        ("Engine", cell(it.upgrade.as_ref().map(|step| format!("from {} to {}", step.from, step.to)))),
        (
            "Note",
            format!("{} {}", it.note, cell(it.failure.as_ref().map(|failure| &failure.message))).trim().to_owned(),
        ),
        ("Verified", if it.verified { "yes: its plan adds, changes and destroys nothing" } else { "no" }.to_owned()),
        ("Also changes", it.also_changes.join(", ")),
        ("Branch", cell(it.branch.as_ref())),
        ("Address", it.url.clone()),
        ("Next", next),
    ]);
    format!("{}\n{}", text.trim_end(), leads(&it.leads))
}
