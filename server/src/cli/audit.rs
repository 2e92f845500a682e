//! `audit`.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Seek, Write},
};

use clap::{Args, Subcommand};
use lockhouse_api::{
    Client,
    audit::{AuditEvent, AuditQuery},
};
use lockhouse_domain::{Error, Time};

use super::{
    connection::connect,
    console::{Console, Exit, Outcome, wrong_usage},
    paging::Limit,
    table::{cell, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// List events, newest first
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        limit: Limit,
    },
    /// Print every matching event as one file, oldest first
    Export {
        #[command(flatten)]
        filter: Filter,
        /// The file's format
        #[arg(long, value_parser = ["json", "csv"], default_value = "json")]
        format: String,
    },
    /// Check that no event was changed or removed (admins)
    Verify,
}

#[derive(Args)]
pub struct Filter {
    /// Only this service's events
    #[arg(long, value_name = "ID")]
    service: Option<String>,
    /// Only what this account did
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// A whole action (run.confirmed) or its family (run)
    #[arg(long)]
    action: Option<String>,
    /// Only events about this name or id
    #[arg(long)]
    subject: Option<String>,
    /// Only events about this workspace, its runs and its proposals
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// From this time on: RFC 3339, or a date in UTC
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// Before this time
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
}

impl From<Filter> for AuditQuery {
    fn from(Filter { service, actor, action, subject, workspace, since, until }: Filter) -> Self {
        let [since, until] = [since, until].map(|time| time.map(|time| time.to_string()));
        Self { service, actor, action, subject, workspace, since, until, ..Self::default() }
    }
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        match self {
            Self::List { filter, limit } => {
                let (client, query) = (connect()?, AuditQuery::from(filter));
                let page = async |last: Option<&AuditEvent>, limit| {
                    client
                        .audit_events(&AuditQuery {
                            before: last.map(|event| event.seq),
                            limit: Some(limit),
                            ..query.clone()
                        })
                        .await
                };
                limit.print_newest(console, page, event_table).await
            }
            Self::Export { format, .. } if console.json && format != "json" => {
                Err(wrong_usage("--json cannot go with --format csv"))
            }
            Self::Export { filter, format } => {
                export(&connect()?, &AuditQuery { format: Some(format), ..filter.into() }, console).await
            }
            Self::Verify => {
                let verdict = connect()?.verify_audit().await?;
                console.print(&verdict, || match &verdict.problem {
                    None => {
                        format!("The trail is intact: {} events, the last with hash {}.", verdict.events, verdict.head)
                    }
                    Some(problem) => format!(
                        "THE TRAIL IS BROKEN: {problem}.\nKeep a copy of the database, and compare it with a backup."
                    ),
                })?;
                Ok(if verdict.ok { Exit::Done } else { Exit::Failed })
            }
        }
    }
}

/// Nothing is printed until the whole export is here, so a broken connection cannot leave half of one.
async fn export(client: &Client, query: &AuditQuery, console: Console) -> Outcome {
    let no_room = |cause| Error::unavailable(format!("cannot keep the export in a temporary file: {cause}"));
    let mut download = client.export_audit(query).await?;
    let mut spool: File = tempfile::tempfile().map_err(no_room)?;
    while let Some(piece) = download.next_piece().await? {
        spool.write_all(&piece).map_err(no_room)?;
    }
    spool.rewind().map_err(no_room)?;
    let mut spool = BufReader::new(spool);
    loop {
        // Each piece ends with a line, so no character is split between two.
        let mut piece = Vec::new();
        spool.by_ref().take(1 << 16).read_to_end(&mut piece).map_err(no_room)?;
        spool.read_until(b'\n', &mut piece).map_err(no_room)?;
        if piece.is_empty() {
            return Ok(Exit::Done);
        }
        console.document(&piece)?;
    }
}

fn event_table(events: &[AuditEvent]) -> String {
    let rows = events.iter().map(|event| {
        let AuditEvent { seq, at, actor, action, outcome, service, subject, .. } = event.clone();
        [seq.to_string(), at.to_string(), actor, action, outcome, cell(service), subject]
    });
    table(["SEQ", "AT", "ACTOR", "ACTION", "OUTCOME", "SERVICE", "SUBJECT"], rows, "No event matches.")
}
