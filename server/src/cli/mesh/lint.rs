//! `mesh lint`.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};
use lockhouse_api::Result;
use lockhouse_domain::{Error, Period, check_label, text::counted};
use lockhouse_kernel::Clock;
use lockhouse_mesh::Cluster;
use lockhouse_mesh_rules::{Finding, Policy, Reading, Unreadable, fix, report};

use super::{is_stdin, rulebook, stdin};
use crate::cli::console::{Console, Exit, Outcome, wrong_usage};

const MOST_NAMED: usize = 20;

#[derive(Args)]
#[command(after_help = "It exits with 1 on an error or on a file that cannot be read. Warnings alone leave it at 0.")]
pub struct Lint {
    /// Files, folders of .yaml, .yml and .json files, or - for stdin
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Allowed fields, levels, exemptions and your own rules
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The same files before the change; turns on subset-in-use
    #[arg(long, value_name = "PATH")]
    base: Vec<PathBuf>,
    /// Lay the files over the objects of the cluster that KUBECONFIG names
    #[arg(long)]
    cluster: bool,
    /// For objects that name no namespace [default: default]
    #[arg(long, short, value_name = "NS")]
    namespace: Option<String>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Write short host names out in full, in place; for stdin, print the result
    #[arg(long)]
    fix: bool,
    /// Exit with 1 also on a warning, on an object that a namesake replaces, and if there is no object
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Github,
}

impl Lint {
    pub async fn run(self, console: Console) -> Outcome {
        if console.json && self.format == Format::Github {
            return Err(wrong_usage("--json cannot go with --format github"));
        }
        self.namespace.as_deref().map_or(Ok(()), |it| check_label("namespace", it))?;
        let rulebook = rulebook(self.policy.as_deref(), Period::seconds(30))?;
        let policy = &rulebook.policy;
        if self.fix && self.paths.iter().any(|it| is_stdin(it)) {
            return self.fix_stdin(policy, console);
        }
        let console = Console { json: console.json || matches!(self.format, Format::Json | Format::Sarif) };
        let (mut files, base) = (self.read(&self.paths, policy), self.read(&self.base, policy));
        if self.fix && files.unreadable.is_empty() {
            for fixed in fix::short_names(&files.inventory) {
                replace(Path::new(&fixed.file), &fixed.text)?;
                console.note(&format!("Wrote out {} in {}", counted(fixed.names, "short name"), fixed.file));
            }
            files = self.read(&self.paths, policy);
            note_names_left(&files, console);
        }
        let unreadable = [&files.unreadable[..], &base.unreadable].concat();
        if !unreadable.is_empty() {
            return self.refuse(&unreadable, console);
        }
        let cluster = match self.cluster {
            true => Some(Cluster::from_environment().await?.inventory(policy).await?),
            false => None,
        };
        files.inventory.hide_deleted_since(&base.inventory);
        let before = (!self.base.is_empty()).then_some(&base.inventory);
        let findings =
            rulebook.lint(&files.inventory, before, cluster.as_ref(), Clock::default().now().timestamp()).await?;

        match self.format {
            Format::Sarif => console.print(&report::sarif(&findings, &[]), String::new),
            Format::Github => console.print(&findings, || report::github(&findings, &[])),
            Format::Text | Format::Json => console.print(&findings, || report::text(&findings)),
        }?;
        files.replaced.iter().take(MOST_NAMED).for_each(|it| console.note(&format!("note: {it}")));
        console.note(&summary(&files, &findings));
        let is_doubtful = !findings.is_empty() || !files.replaced.is_empty() || files.checked() == 0;
        // Freeing each object would take a tenth of a large run, and the process ends now.
        std::mem::forget((files, base, cluster));
        Ok(if findings.iter().any(Finding::is_error) || self.strict && is_doubtful { Exit::Failed } else { Exit::Done })
    }

    fn read(&self, paths: &[PathBuf], policy: &Policy) -> Reading {
        let (mut reading, namespace) = (Reading::default(), self.namespace.as_deref());
        for paths in paths.chunk_by(|a, b| is_stdin(a) == is_stdin(b)) {
            match is_stdin(&paths[0]).then(stdin) {
                Some(Ok(source)) => reading.add(source, policy, namespace),
                Some(Err(unreadable)) => reading.unreadable.push(unreadable),
                None => reading.add_paths(paths, policy, namespace),
            }
        }
        reading
    }

    fn refuse(&self, unreadable: &[Unreadable], console: Console) -> Outcome {
        let rest =
            unreadable.len().checked_sub(MOST_NAMED + 1).map(|more| format!("and {}", counted(more + 1, "more file")));
        let lines: Vec<_> = unreadable.iter().take(MOST_NAMED).map(ToString::to_string).chain(rest).collect();
        let error = Error::invalid("path", lines.join("\n"))
            .hint("nothing was checked; mend the file, or name it under `exclude` in the policy");
        match self.format {
            Format::Sarif => console.print(&report::sarif(&[], unreadable), String::new)?,
            Format::Github => console.print(&(), || report::github(&[], unreadable))?,
            Format::Text | Format::Json => return Ok(console.refuse(error.into())),
        };
        Ok(Console { json: false }.refuse(error.into()))
    }

    fn fix_stdin(&self, policy: &Policy, console: Console) -> Outcome {
        if self.paths.len() > 1 || console.json || self.format != Format::Text {
            return Err(wrong_usage("--fix with - prints the fixed text, so it takes no other path and no format"));
        }
        let (mut reading, source) = (Reading::default(), stdin().map_err(|it| Error::invalid("path", it.to_string()))?);
        let unchanged = source.text().to_owned();
        reading.add(source, policy, self.namespace.as_deref());
        if !reading.unreadable.is_empty() {
            return self.refuse(&reading.unreadable, console);
        }
        let text = fix::short_names(&reading.inventory).pop().map_or(unchanged, |it| it.text);
        console.document(text.as_bytes()).map(|()| Exit::Done)
    }
}

fn note_names_left(files: &Reading, console: Console) {
    if let left @ 1.. = fix::count_short_names(&files.inventory) {
        let why = "an object with no namespace needs --namespace, and an anchor must be edited by hand";
        console.note(&format!("Left {}: {why}", counted(left, "short name")));
    }
}

fn summary(files: &Reading, findings: &[Finding]) -> String {
    let errors = findings.iter().filter(|it| it.is_error()).count();
    let [objects, read, others, errors, warnings] = [
        (files.checked(), "object"),
        (files.files, "file"),
        (files.others, "other document"),
        (errors, "error"),
        (findings.len() - errors, "warning"),
    ]
    .map(|(count, noun)| counted(count, noun));
    format!("Checked {objects} in {read}, and passed over {others}: {errors}, {warnings}.")
}

/// Whole or not at all, with the same permissions, and through a link if it is one.
fn replace(file: &Path, text: &str) -> Result<()> {
    let write = || {
        let file = file.canonicalize()?;
        let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().set_permissions(fs::metadata(&file)?.permissions())?;
        draft.persist(&file).map(drop).map_err(|failure| failure.error)
    };
    write()
        .map_err(|cause: std::io::Error| Error::unavailable(format!("cannot write {}: {cause}", file.display())).into())
}
