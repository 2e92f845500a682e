//! `migrate`.

use clap::Args;
use lockhouse_domain::text::counted;
use lockhouse_migrate::{
    Address, Omission, Outcome as Verdict, Report, Request, Selection, Source, Token, WorkspaceReport,
};

use super::{
    connection::connect,
    console::{Console, Exit, Outcome, wrong_usage},
};

const AFTER_HELP: &str = "\
The source's token comes from TFE_TOKEN, TF_TOKEN_host, or what `terraform login` saved.
It is safe to run again. The exit status is 1 if any workspace failed or was skipped.";

#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct Command {
    /// The source's host, as in the cloud block
    #[arg(long, value_name = "HOST")]
    from: String,
    /// The organization there
    #[arg(long, value_name = "ORG")]
    organization: String,
    /// The service that will own the workspaces
    #[arg(long, value_name = "ID")]
    service: String,
    /// Only workspaces with this name or pattern; repeat for more
    #[arg(long = "workspace", value_name = "NAME|GLOB")]
    names: Vec<String>,
    /// Only workspaces with this tag, as NAME or KEY=VALUE; repeat to require more
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only workspaces of this project
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// Put this before each name, since names are shared by all services
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// production, the default, test, or one that an admin has added
    #[arg(long, value_name = "E")]
    environment: Option<String>,
    /// Change nothing on either side, and report what would happen
    #[arg(long)]
    dry_run: bool,
    /// Lock each workspace at the source before its state is read, and leave it locked
    #[arg(long)]
    lock: bool,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let Self { from, organization, service, names, tags, project, prefix, environment, dry_run, lock } = self;
        let address = Address::parse(&from)
            .map_err(|error| lockhouse_api::Problem { hint: error.hint, ..wrong_usage(error.message) })?;
        let (client, token) = (connect()?, Token::find(&address)?);
        let source = Source::connect(address, token).await?;
        let (selection, prefix) = (Selection { names, tags, project }, prefix.unwrap_or_default());
        let request = Request { organization, selection, service, environment, prefix, dry_run, lock };
        let on_start = |name: &str| console.note(&one_line(&format!("Reading {name}")));
        let report = lockhouse_migrate::run(&source, &client, &request, on_start).await?;
        console.print(&report, || describe(&report))?;
        Ok(if report.is_complete() { Exit::Done } else { Exit::Failed })
    }
}

fn describe(report: &Report) -> String {
    let mut lines: Vec<_> = report.workspaces.iter().flat_map(describe_workspace).collect();
    if !report.not_copied.is_empty() {
        lines.push("The organization".to_owned());
        lines.extend(report.not_copied.iter().flat_map(describe_omission).chain([String::new()]));
    }
    let verdicts =
        [Verdict::Created, Verdict::Updated, Verdict::Unchanged, Verdict::MovedOn, Verdict::Skipped, Verdict::Failed];
    let tally = verdicts.into_iter().filter_map(|verdict| {
        let count = report.workspaces.iter().filter(|workspace| workspace.outcome == verdict).count();
        (count > 0).then(|| format!("{count} {}", in_words(verdict)))
    });
    let total = counted(report.workspaces.len(), "workspace");
    lines.push(format!("{total}: {}.", tally.collect::<Vec<_>>().join(", ")));
    if report.dry_run {
        lines.push("That is what would happen. This was a dry run, and changed nothing.".to_owned());
    }
    lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n")
}

fn describe_workspace(report: &WorkspaceReport) -> Vec<String> {
    let WorkspaceReport { source, name, .. } = report;
    let renamed = if source == name { String::new() } else { format!(" as {name}") };
    let mut lines = vec![format!("{source}{renamed}: {}", in_words(report.outcome))];
    if let Some(reason) = &report.reason {
        lines.push(format!("  Reason: {reason}"));
        lines.extend(reason.hint.iter().map(|hint| format!("    {hint}")));
    }
    if let Some(state) = &report.state {
        lines.push(format!("  State: serial {}, {}", state.serial, counted(state.resources as usize, "resource")));
    }
    if !report.variables.is_empty() {
        lines.push(format!("  Variables: {}", report.variables.join(", ")));
    }
    if report.source_locked {
        lines.push("  It is locked at the source.".to_owned());
    } else if report.reason.is_none() {
        lines.push("  It can still run at the source. To switch over, migrate with --lock.".to_owned());
    }
    lines.extend(report.not_copied.iter().flat_map(describe_omission).chain([String::new()]));
    lines
}

fn describe_omission(omission: &Omission) -> [String; 2] {
    [format!("  Not copied: {}", omission.what), format!("    {}", omission.next_step)]
}

fn in_words(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Created => "created",
        Verdict::Updated => "updated",
        Verdict::Unchanged => "unchanged",
        Verdict::MovedOn => "moved on in Lockhouse",
        Verdict::Skipped => "skipped",
        Verdict::Failed => "failed",
    }
}

/// Text from the source must not be able to pose as a line of the report, such as a command to paste.
fn one_line(text: &str) -> String {
    text.replace('\n', "\\n")
}
