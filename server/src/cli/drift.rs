//! `drift`.

use clap::{Subcommand, ValueEnum};
use lockhouse_api::{
    Result,
    drift::{Drift, DriftedResource, Lead, Place, Undo},
    proposals::{DriftChoice, DriftFix},
    runs::RunDetail,
};
use lockhouse_domain::text::counted;
use lockhouse_execution::rewrite::split_address;

use super::{
    connection::connect,
    console::{Console, Exit, Outcome, wrong_usage},
    proposals,
    runs::{Follower, Wait},
    table::{cell, table},
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Direction {
    /// Keep the change, with a proposal
    Code,
    /// Undo the change, with a run
    Infra,
}

#[derive(Subcommand)]
pub enum Command {
    /// Look for changes made outside the code. The exit status is 1 if there are any
    Check {
        /// The workspace's name
        workspace: String,
        #[command(flatten)]
        wait: Wait,
    },
    /// Show what the last check found
    Show {
        /// The workspace's name
        workspace: String,
    },
    /// List how each workspace stands, those with drift first
    List,
    /// Write drift back to the code, or undo it
    Fix {
        /// The workspace's name
        workspace: String,
        /// Which side to change, so that it matches the other
        #[arg(long)]
        to: Direction,
        /// Only this resource or module, or with --to code this ADDRESS.ATTRIBUTE; repeat for more
        #[arg(long, value_name = "ADDRESS")]
        only: Vec<String>,
        /// With --to code: add this ADDRESS.ATTRIBUTE to ignore_changes. Other drift is kept only if --only names it
        #[arg(long, value_name = "ADDRESS")]
        ignore: Vec<String>,
        /// With --to infra: apply without asking, if the plan only undoes drift and destroys nothing
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        wait: Wait,
    },
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        let follower = Follower { client: &client, console };
        match self {
            Self::Check { workspace, wait } => {
                let queued = client.check_drift(&workspace).await?;
                if wait.no_wait {
                    return follower.show(&queued);
                }
                let ended = follower.until_it_stops(queued).await?;
                refuse_stopped(&ended)?;
                let found = client.drift(&workspace).await?;
                console.print(&found, || format!("\n{}", describe(&found)))?;
                Ok(if found.summary.drifted || found.failure.is_some() { Exit::Failed } else { Exit::Done })
            }
            Self::Show { workspace } => {
                let found = client.drift(&workspace).await?;
                console.print(&found, || describe(&found))
            }
            Self::List => {
                let all = client.all_drift().await?;
                let rows = all.iter().map(|it| {
                    let count = cell(it.drifted.then_some(it.drifted_resources));
                    [it.workspace.clone(), it.service.clone(), it.status.replace('_', " "), count, cell(it.checked_at)]
                });
                console.print(&all, || {
                    table(["WORKSPACE", "SERVICE", "STATUS", "RESOURCES", "CHECKED"], rows, "There are no workspaces.")
                })
            }
            Self::Fix { workspace, to: Direction::Code, only, ignore, wait, .. } => {
                let named =
                    only.iter().map(|it| choice(it, "keep")).chain(ignore.iter().map(|it| choice(it, "ignore")));
                let fix = DriftFix { choices: named.collect::<Result<_>>()? };
                proposals::follow(follower, client.fix_drift(&workspace, &fix).await?, wait).await
            }
            Self::Fix { ignore, .. } if !ignore.is_empty() => {
                Err(wrong_usage("--ignore changes the code, so it needs --to code"))
            }
            Self::Fix { workspace, only, yes, wait, .. } => {
                let queued = client.undo_drift(&workspace, &Undo { targets: only, auto_confirm: yes }).await?;
                follower.to_its_end(queued, wait, true).await
            }
        }
    }
}

fn refuse_stopped(check: &RunDetail) -> Result<()> {
    match check.run.status.as_str() {
        "planned" | "failed" => Ok(()),
        other => Err(lockhouse_domain::Error::conflict(format!("the check was {other}")).into()),
    }
}

fn choice(text: &str, treatment: &str) -> Result<DriftChoice> {
    let (address, attribute) = match text.rsplit_once('.') {
        _ if split_address(text).or(split_address(&format!("{text}.a.b"))).is_some() => (text, None),
        Some((address, attribute)) if split_address(address).is_some() => (address, Some(attribute.to_owned())),
        _ => {
            return Err(wrong_usage(format!(
                "{text:?} is neither an address, like aws_s3_bucket.logs, nor one with an attribute after it"
            )));
        }
    };
    Ok(DriftChoice { address: address.to_owned(), attribute, treatment: treatment.to_owned() })
}

pub fn at(place: &Place) -> String {
    match (&place.file, place.line, &place.variable) {
        (Some(file), Some(line), _) => format!("  ({file}:{line})"),
        (.., Some(name)) => format!("  (the Lockhouse variable {name})"),
        _ => String::new(),
    }
}

pub fn leads(all: &[Lead]) -> String {
    let line = |it: &Lead| {
        format!("  {}: {}, {} ({}): {:?}\n", it.id, it.person, it.what, it.kind.replace('_', "-"), it.reason)
    };
    let lines: String = all.iter().map(line).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("\nWho had access since the last clean check (leads, not proof):\n{lines}")
    }
}

fn resource(resource: &DriftedResource) -> String {
    let value = |value: &Option<String>| value.as_deref().unwrap_or("not set").replace('\n', "\n      ");
    let lines = resource.differences.iter().map(|it| match it.sensitive {
        true => format!("    {}: a sensitive value differs{}\n", it.path, at(&it.place)),
        false => format!(
            "    {}: {} in the code, {} in reality{}\n",
            it.path,
            value(&it.code),
            value(&it.real),
            at(&it.place)
        ),
    });
    format!(
        "  {}{}\n{}",
        resource.address,
        if resource.deleted { " was deleted" } else { "" },
        lines.collect::<String>()
    )
}

fn describe(drift: &Drift) -> String {
    let name = &drift.summary.workspace;
    let mut text = match (&drift.failure, drift.summary.checked_at) {
        (Some(failure), _) => format!(
            "The check failed, so it says nothing about drift.\n{}\nNext step: {}\n",
            failure.message, failure.next_step
        ),
        (None, None) => format!("{name} has not been checked. Check it: lockhouse drift check {name}\n"),
        _ if drift.summary.drifted => String::new(),
        _ => format!("{name} has no drift.\n"),
    };
    if drift.summary.drifted {
        let when = if drift.failure.is_some() { "\nAn earlier check found " } else { "" };
        text += &format!("{when}{} changed outside the code:\n", counted(drift.resources.len(), "resource"));
        text.extend(drift.resources.iter().map(resource));
        text += &leads(&drift.leads);
        text += &format!(
            "\nKeep it: lockhouse drift fix {name} --to code\nUndo it: lockhouse drift fix {name} --to infra\n"
        );
    }
    if !drift.not_applied.is_empty() {
        text += "\nIn the code, and not applied:\n";
        text.extend(drift.not_applied.iter().map(resource));
    }
    text
}
