//! Puts one commit's files in a run's folder.

use std::{
    collections::VecDeque,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::time::Instant;
use walkdir::WalkDir;

use super::{Answer, LONGEST_COMMAND, check, command, explain, failure, without_user, write_home};
use crate::{
    Commit, Failure, Pin, Source, Stopped, blocking,
    checks::local_path,
    executor::Session,
    folder::remove_all,
    is_commit_id,
    process::{Interruption, Limits, Stdout},
    sandbox::Sandbox,
};

const GRACE: Duration = Duration::from_secs(1);
const KEPT_ERROR_LINES: usize = 20;

/// Leaves the files of the pinned commit, or else of the branch's newest, in the run's tree, without any `.git`.
pub(crate) async fn check_out(
    session: &mut Session<'_>,
    source: &Source,
    pin: Option<&Pin>,
) -> Result<Commit, Stopped> {
    check(source)?;
    let (home, tree) = (session.folder.join("git"), session.folder.tree().root().to_owned());
    write_home(&home, source).map_err(|cause| Failure::internal("prepare git's settings", cause))?;
    let readable = local_path(&source.url).into_iter().collect();
    let sandbox = session.sandbox(readable, vec![home.clone(), tree.clone()]).await?;
    let git = Git { source, home: home.clone(), tree: tree.clone(), sandbox };

    let branch = pin.map(|pin| &pin.reference).or(source.branch.as_ref()).map_or("the default branch", String::as_str);
    session.log.write(&format!("Fetching {branch} of {}", without_user(&source.url))).await;
    match pin {
        Some(pin) => git.fetch_pinned(session, pin).await?,
        None => git.clone_branch(session).await?,
    }
    let commit = git.complete(session).await?;
    blocking(move || remove_traces(&home, &tree).map_err(|cause| Failure::internal("clean the checkout", cause)))
        .await?;
    session.log.write(&format!("Commit {}: {}\n", commit.sha, commit.subject)).await;
    Ok(commit)
}

fn remove_traces(home: &Path, tree: &Path) -> io::Result<()> {
    fs::remove_dir_all(home)?;
    remove_all(&tree.join(".git"))?;
    let of_submodules = WalkDir::new(tree).into_iter().flatten().filter(|entry| entry.file_name() == ".git");
    of_submodules.collect::<Vec<_>>().iter().try_for_each(|entry| remove_all(entry.path()))
}

struct Git<'a> {
    source: &'a Source,
    home: PathBuf,
    tree: PathBuf,
    sandbox: Sandbox,
}

impl Git<'_> {
    async fn clone_branch(&self, session: &mut Session<'_>) -> Result<(), Stopped> {
        let branch = self.source.branch.as_ref().map(|branch| format!("--branch={branch}"));
        let mut clone = vec!["clone", "--quiet", "--no-local", "--no-tags", "--single-branch", "--template="];
        clone.extend(branch.as_deref());
        let places = ["--", &self.source.url, "."];
        let mut answer = self.run(session, &[&clone[..], &["--depth=1"], &places].concat()).await?;
        // The dumb HTTP protocol serves whole histories only.
        if answer.as_ref().is_err_and(|said| said.contains("does not support shallow")) {
            answer = self.run(session, &[&clone[..], &places].concat()).await?;
        }
        Ok(answer.map(drop).map_err(|said| explain(self.source, "The repository", &said))?)
    }

    /// Only that commit will do, wherever its reference has moved since.
    async fn fetch_pinned(&self, session: &mut Session<'_>, Pin { reference, commit }: &Pin) -> Result<(), Stopped> {
        let failed = |said: String| explain(self.source, &format!("The commit {commit:.10}"), &said);
        if !is_commit_id(commit) {
            return Err(failed("that is not a commit's id".to_owned()).into());
        }
        let format = if commit.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        self.run(session, &["init", "--quiet", "--template=", format, "."]).await?.map_err(failed)?;
        self.run(session, &["remote", "add", "--", "origin", &self.source.url]).await?.map_err(failed)?;
        if self.run(session, &["fetch", "--quiet", "--no-tags", "--depth=1", "origin", commit]).await?.is_err() {
            self.run(session, &["fetch", "--quiet", "--no-tags", "--", "origin", reference]).await?.map_err(failed)?;
        }
        Ok(self.run(session, &["checkout", "--quiet", "--detach", commit]).await?.map(drop).map_err(failed)?)
    }

    /// Adds the submodules, and says which commit this is.
    async fn complete(&self, session: &mut Session<'_>) -> Result<Commit, Stopped> {
        let described = self.run(session, &["log", "-1", "--format=%H%n%an%n%s"]).await?.map_err(|_| {
            failure(
                "The repository has no commit on its default branch.",
                "Push the code, or name the branch in the workspace's settings.",
            )
        })?;
        if self.tree.join(".gitmodules").symlink_metadata().is_ok() {
            let update = ["submodule", "--quiet", "update", "--init", "--recursive"];
            if self.run(session, &[&update[..], &["--depth=1"]].concat()).await?.is_err() {
                // Not every host serves an older commit by its id. The second try must not find the shallow clones.
                self.run(session, &["submodule", "--quiet", "deinit", "--force", "--all"]).await?.ok();
                let modules = self.tree.join(".git/modules");
                blocking(move || remove_all(&modules).map_err(|e| Failure::internal("clean the checkout", e))).await?;
                self.run(session, &update).await?.map_err(|said| explain(self.source, "A submodule", &said))?;
            }
        }
        let mut lines = described.lines();
        let (sha, mut text) = (lines.next().unwrap_or_default(), || session.log.safe(lines.next().unwrap_or(""), 200));
        Ok(Commit { sha: sha.to_owned(), author: text(), subject: text() })
    }

    async fn run(&self, session: &mut Session<'_>, args: &[&str]) -> Result<Answer<String>, Stopped> {
        let command = command(self.source, &self.home, &self.tree, &self.sandbox, args);
        let deadline = session.limits.deadline.min(Instant::now() + LONGEST_COMMAND);
        let limits = Limits { deadline, grace: GRACE, ..session.limits.clone() };
        let (mut process, mut said) = (session.spawn(command, Stdout::Captured, limits)?, VecDeque::new());
        while let Some(line) = session.next_line(&mut process).await {
            said.push_back(session.log.safe(line.trim(), 300));
            if said.len() > KEPT_ERROR_LINES {
                said.pop_front();
            }
        }
        let exit = session.exit_of(process).await?;
        match exit.interruption {
            Some(Interruption::TimedOut) if deadline < session.limits.deadline => Err(Stopped::Failed(failure(
                "The repository could not be fetched within 10 minutes.",
                "Check the connection between the server and the Git host, then start a new run.",
            ))),
            Some(interruption) => Err(session.stopped_by(interruption)),
            None if exit.status.success() => Ok(Ok(String::from_utf8_lossy(&exit.captured).into_owned())),
            None => Ok(Err(Vec::from(said).join(" "))),
        }
    }
}
