//! `module`.

use clap::{Args, Subcommand};
use lockhouse_api::{
    Client, Result,
    registry::{Module, ModuleDetail, ModuleEdit, ModuleQuery, NewModule, SyncedModule},
};
use lockhouse_domain::text::{counted, quoted, shortened};

use super::{
    connection::connect,
    console::{Console, Outcome, wrong_usage},
    git,
    table::{cell, facts, table, yes_or_no},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the registry's modules
    List,
    /// Add a module, and publish the version tags of its repository
    Add {
        #[command(flatten)]
        module: Named,
        /// Anything that Git clones; only an admin may name a path on the server
        #[arg(long, value_name = "URL")]
        repo: String,
        #[command(flatten)]
        place: Box<Place>,
    },
    /// Show a version's inputs and outputs, and the workspaces that use the module
    Show {
        #[command(flatten)]
        module: Named,
        /// By default, the latest
        #[arg(long, value_name = "V")]
        version: Option<String>,
    },
    /// Publish new tags now
    Sync(Named),
    /// Change where new versions come from; those that are published stay
    Update {
        #[command(flatten)]
        module: Named,
        /// Anything that Git clones; only an admin may name a path on the server
        #[arg(long, value_name = "URL")]
        repo: Option<String>,
        #[command(flatten)]
        place: Box<Place>,
    },
    /// Remove a module with all its versions
    Remove {
        #[command(flatten)]
        module: Named,
        /// Remove it although workspaces use it
        #[arg(long)]
        force: bool,
    },
}

#[derive(Args)]
pub struct Named {
    /// Such as platform/network/aws
    #[arg(value_name = "SERVICE/NAME/SYSTEM")]
    address: String,
}

#[derive(Args)]
pub struct Place {
    /// The module's folder in the repository
    #[arg(long, value_name = "PATH")]
    dir: Option<String>,
    /// What stands before the version in this module's tags, such as network/
    #[arg(long, value_name = "P")]
    tag_prefix: Option<String>,
    #[command(flatten)]
    credential: git::Credential,
}

impl Named {
    fn parts(&self) -> Result<[&str; 3]> {
        self.address.split('/').collect::<Vec<_>>().try_into().map_err(|_| {
            wrong_usage(format!("{} is not SERVICE/NAME/SYSTEM", quoted(&self.address)))
                .hint("give all three parts and no host, such as platform/network/aws")
        })
    }
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::List => {
                let modules = client.modules().await?;
                let rows = modules.iter().map(|it| {
                    let trouble = it.error.as_ref().map(|_| "repository unreadable".to_owned());
                    let trouble = trouble.or(it.problems.first().map(|_| counted(it.problems.len(), "bad tag")));
                    let (versions, workspaces) = (it.versions.len().to_string(), it.workspace_count.to_string());
                    [it.address.clone(), cell(it.latest.as_ref()), versions, workspaces, cell(trouble)]
                });
                let empty = "There are no modules. Add one: lockhouse module add SERVICE/NAME/SYSTEM --repo URL";
                console
                    .print(&modules, || table(["MODULE", "LATEST", "VERSIONS", "WORKSPACES", "PROBLEMS"], rows, empty))
            }
            Self::Add { module, repo, place } => {
                let (parts, Place { dir, tag_prefix, credential }) = (module.parts()?, *place);
                let (repo, credential) = (git::absolute_if_relative(repo), credential.read()?);
                let new = NewModule { address: module.address.clone(), repo, dir, tag_prefix, credential };
                finish(console, &client, parts, client.add_module(&new).await?).await
            }
            Self::Show { module, version } => {
                let detail = client.module(module.parts()?, &ModuleQuery { version }).await?;
                console.print(&detail, || describe(&detail))
            }
            Self::Sync(module) => {
                finish(console, &client, module.parts()?, client.sync_module(module.parts()?).await?).await
            }
            Self::Update { module, repo, place } => {
                let (parts, Place { dir, tag_prefix, credential }) = (module.parts()?, *place);
                let repo = repo.map(git::absolute_if_relative);
                let edit = ModuleEdit { repo, dir, tag_prefix, credential: credential.read()? };
                finish(console, &client, parts, client.update_module(parts, &edit).await?).await
            }
            Self::Remove { module, force } => {
                client.remove_module(module.parts()?, force).await?;
                console.deleted(&module.address)
            }
        }
    }
}

/// Asks again while the server gets further with the tags that it had no time for.
async fn finish(console: Console, client: &Client, parts: [&str; 3], mut synced: SyncedModule) -> Outcome {
    let mut before = u64::MAX;
    while (1..before).contains(&synced.left) {
        console.note(&format!("{} to go.", counted(synced.left as usize, "tag")));
        let next = client.sync_module(parts).await?;
        before = synced.left;
        synced = SyncedModule { published: [synced.published, next.published].concat(), ..next };
    }
    let module = &synced.module;
    let headline = match (&synced.published[..], &module.latest) {
        (_, None) => format!("{} has no version yet. Push a tag such as {}v1.0.0.", module.address, module.tag_prefix),
        ([], Some(latest)) => format!("{} has no new version. The latest is {latest}.", module.address),
        (published, _) => format!("Published {}: {}", module.source, shortened(&published.join(", "), 300)),
    };
    console.print(&synced, || format!("{headline}\n{}", problems(module)))
}

fn problems(module: &Module) -> String {
    let tags = module.problems.iter().map(|it| format!("Tag {}: {}\n", it.tag, it.message));
    module.error.iter().map(|error| format!("{error}\n")).chain(tags).collect()
}

fn describe(ModuleDetail { module, shown, uses }: &ModuleDetail) -> String {
    let head = facts([
        ("Source", module.source.clone()),
        (
            "Version",
            cell(shown.as_ref().map(|it| format!("{} (tag {}, commit {:.10})", it.version, it.tag, it.commit))),
        ),
        ("All versions", shortened(&module.versions.join(", "), 300)),
        ("Repository", module.repo.clone()),
        ("Folder", module.dir.clone()),
        ("Tag prefix", module.tag_prefix.clone()),
        ("Not understood", cell(shown.as_ref().map(|it| it.unread.join(", ")))),
    ]);
    let brief = |text: &str| shortened(&text.split_whitespace().collect::<Vec<_>>().join(" "), 60);
    let inputs = shown.iter().flat_map(|it| &it.inputs).map(|it| {
        let default = it.default.as_deref().unwrap_or(if it.required { "(required)" } else { "(sensitive)" });
        [it.name.clone(), brief(it.kind.as_deref().unwrap_or("any")), brief(default), brief(&it.description)]
    });
    let outputs = shown
        .iter()
        .flat_map(|it| &it.outputs)
        .map(|it| [it.name.clone(), yes_or_no(it.sensitive), brief(&it.description)]);
    let users = uses.iter().map(|it| [it.workspace.clone(), it.version.clone(), it.applied_at.to_string()]);
    [
        head + &problems(module),
        table(["INPUT", "TYPE", "DEFAULT", "DESCRIPTION"], inputs, "It has no inputs.\n"),
        table(["OUTPUT", "SENSITIVE", "DESCRIPTION"], outputs, "It has no outputs.\n"),
        table(["WORKSPACE", "VERSION", "LAST APPLIED"], users, "No workspace that you may read uses it."),
    ]
    .join("\n")
}
