//! `operation`.

use clap::{Args, Subcommand};
use lockhouse_api::{
    Client,
    access::AccessComment,
    operations::{Fact, NewOperation, Operation, OperationQuery, OperationWait, WorkflowPlace},
};
use lockhouse_domain::text::shortened;

use super::{
    access::describe::review,
    connection::connect,
    console::{Console, Exit, Outcome},
    paging::Limit,
    table::{cell, facts, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// List what Lockhouse can do for you
    Workflows,
    /// List what a workflow can act on
    Find {
        /// One of those that `lockhouse operation workflows` lists
        workflow: String,
        #[command(flatten)]
        place: Place,
    },
    /// Carry a workflow out on one object; stops with status 3 if it needs a review
    Run {
        /// One of those that `lockhouse operation workflows` lists
        workflow: String,
        /// The pod, Deployment or autoscaler
        name: String,
        #[command(flatten)]
        place: Place,
        /// An input of the workflow, such as replicas=3
        #[arg(long = "set", value_name = "INPUT=N", value_parser = input)]
        inputs: Vec<(String, i64)>,
        /// Why; it goes into the audit trail
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = crate::cli::input::not_a_flag)]
        reason: String,
        /// Do not wait for the result
        #[arg(long)]
        no_wait: bool,
    },
    /// Approve someone else's operation, which starts it
    Approve(Review),
    /// Deny someone else's operation
    Deny(Review),
    /// Withdraw your operation while it waits for a review
    Cancel {
        /// The operation's id
        id: String,
    },
    /// Show an operation, with what was seen before and after
    Show {
        /// The operation's id
        id: String,
    },
    /// List your operations and those of your services, newest first
    List {
        /// Only this service's operations
        #[arg(long, value_name = "ID")]
        service: Option<String>,
        #[command(flatten)]
        limit: Limit,
    },
}

#[derive(Args)]
pub struct Place {
    /// The service whose namespace it is in
    #[arg(long, value_name = "ID")]
    service: String,
    /// Which namespace, if the service has several
    #[arg(long, value_name = "NS")]
    namespace: Option<String>,
    /// Which cluster, if the service has several
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
}

#[derive(Args)]
pub struct Review {
    /// The operation's id
    id: String,
    /// Shown on the operation, and kept in the audit trail
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = crate::cli::input::not_a_flag)]
    comment: Option<String>,
}

fn input(text: &str) -> Result<(String, i64), &'static str> {
    let parsed =
        text.split_once('=').and_then(|(name, value)| Some((name.trim().to_owned(), value.trim().parse().ok()?)));
    parsed.ok_or("write a name and a whole number, like replicas=3")
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        let show = |it: Operation| console.print(&it, || describe(&it));
        match self {
            Self::Workflows => {
                let all = client.workflows().await?;
                let rows = all.iter().map(|it| [it.name.clone(), it.inputs.join(", "), it.about.clone()]);
                console.print(&all, || table(["WORKFLOW", "INPUTS", "WHAT IT DOES"], rows, ""))
            }
            Self::Find { workflow, place: Place { service, namespace, target } } => {
                let found = client.workflow_objects(&workflow, &WorkflowPlace { service, target, namespace }).await?;
                let rows = found.iter().map(|it| [it.name.clone(), in_one_line(&it.facts)]);
                console.print(&found, || {
                    table(["NAME", "STATE"], rows, "The namespace has nothing that this workflow can act on.")
                })
            }
            Self::Run { workflow, name, place: Place { service, namespace, target }, inputs, reason, no_wait } => {
                let new = NewOperation {
                    workflow,
                    service,
                    target,
                    namespace,
                    name,
                    uid: None,
                    inputs: inputs.into_iter().collect(),
                    reason,
                };
                let started = client.start_operation(&new).await?;
                if no_wait { show(started) } else { await_result(&client, started, console).await }
            }
            Self::Approve(Review { id, comment }) => {
                await_result(&client, client.review_operation(&id, true, &AccessComment { comment }).await?, console)
                    .await
            }
            Self::Deny(Review { id, comment }) => {
                show(client.review_operation(&id, false, &AccessComment { comment }).await?)
            }
            Self::Cancel { id } => show(client.cancel_operation(&id).await?),
            Self::Show { id } => show(client.operation(&id, &OperationWait::default()).await?),
            Self::List { service, limit } => {
                let page = async |last: Option<&Operation>, limit| {
                    client
                        .operations(&OperationQuery {
                            service: service.clone(),
                            before: last.map(|it| it.seq),
                            limit: Some(limit),
                        })
                        .await
                };
                limit.print_newest(console, page, operation_table).await
            }
        }
    }
}

async fn await_result(client: &Client, mut it: Operation, console: Console) -> Outcome {
    while it.status == "running" {
        it = client.operation(&it.id, &OperationWait { wait: Some("30s".to_owned()) }).await?;
    }
    console.print(&it, || describe(&it))?;
    Ok(match it.status.as_str() {
        "done" => Exit::Done,
        "pending" => Exit::Waiting,
        _ => Exit::Failed,
    })
}

fn in_one_line(facts: &[Fact]) -> String {
    facts.iter().map(|it| format!("{}: {}", it.label, it.value)).collect::<Vec<_>>().join(", ")
}

fn describe(it: &Operation) -> String {
    let lead = match (&it.error, it.status.as_str()) {
        (Some(error), _) => format!("{} failed: {error}", it.id),
        (None, "pending") => {
            format!("{0} waits for a reviewer of {1}.\nTo approve: lockhouse operation approve {0}", it.id, it.service)
        }
        (None, status) => format!("{} is {status}.", it.id),
    };
    let about = facts([
        ("Operation", format!("{} in {} on {}", it.title, it.namespace, it.target)),
        ("Asked", format!("{} by {}", it.created_at, it.requester)),
        ("Reason", it.reason.clone()),
        ("Review", cell(it.review.as_ref().map(review))),
        ("Before", in_one_line(&it.before)),
        ("After", in_one_line(&it.after)),
    ]);
    format!("{lead}\n\n{about}")
}

fn operation_table(all: &[Operation]) -> String {
    let rows = all.iter().map(|it| {
        [
            it.id.clone(),
            it.status.clone(),
            it.service.clone(),
            it.title.clone(),
            it.requester.clone(),
            it.created_at.to_string(),
            shortened(&it.reason, 40),
        ]
    });
    table(
        ["ID", "STATUS", "SERVICE", "OPERATION", "BY", "ASKED", "REASON"],
        rows,
        "No operation has been run. See what there is: lockhouse operation workflows",
    )
}
