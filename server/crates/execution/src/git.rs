//! Checks out a repository with the git command, in a sandbox of its own.
//!
//! Credentials live in git's environment and home folder. The engine's sandbox includes neither, and the folder is
//! gone before the engine starts.

use std::{
    collections::VecDeque,
    fs::{self, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use lockhouse_domain::text::{quoted, without_bom};
use tokio::{process::Command, time::Instant};
use url::Url;
use walkdir::WalkDir;

use crate::{
    Commit, Credential, Failure, Source, Stopped, blocking, check_branch, check_repository_url,
    checks::local_path,
    class,
    executor::{Session, inherited},
    folder::{create_private, remove_all},
    is_local_repository,
    process::{Interruption, Limits, Stdout},
    sandbox::Sandbox,
};

const LONGEST_COMMAND: Duration = Duration::from_secs(10 * 60);
const GRACE: Duration = Duration::from_secs(1);
const KEPT_ERROR_LINES: usize = 20;

/// `safe.directory`: a local repository may belong to another user, and the sandbox confines what its settings run.
const CONFIG: &str = "[safe]\ndirectory = *\n[http]\nlowSpeedLimit = 1\nlowSpeedTime = 60\n[gc]\nauto = 0\n";
const TOKEN_HELPER: &str = r#"!f() { printf 'username=%s\npassword=%s\n' "$REMOTE_USER" "$REMOTE_TOKEN"; }; f"#;
const SSH: &str = "ssh -F /dev/null -i \"$HOME/key\" -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes \
    -o ConnectTimeout=20 -o ServerAliveInterval=20 -o LogLevel=ERROR -o GlobalKnownHostsFile=/dev/null \
    -o UserKnownHostsFile=\"\\\"$HOME/known_hosts\\\"\"";

/// Hosts that take a token accept any user name with it, and GitHub's app tokens need this one.
pub(crate) fn token_user(username: &Option<String>) -> &str {
    username.as_deref().map(str::trim).filter(|name| !name.is_empty()).unwrap_or("x-access-token")
}

fn failure(message: impl Into<String>, next_step: impl Into<String>) -> Failure {
    Failure::new(class::REPOSITORY, message, next_step)
}

/// Leaves the files of the branch's newest commit in the run's tree, without any `.git`.
pub(crate) async fn check_out(session: &mut Session<'_>, source: &Source) -> Result<Commit, Stopped> {
    check(source)?;
    let (home, tree) = (session.folder.join("git"), session.folder.tree().root().to_owned());
    write_home(&home, source).map_err(|cause| Failure::internal("prepare git's settings", cause))?;
    let readable = local_path(&source.url).into_iter().collect();
    let sandbox = session.sandbox(readable, vec![home.clone(), tree.clone()]).await?;
    let git = Git { source, home: home.clone(), tree: tree.clone(), sandbox };

    let branch = source.branch.as_deref().unwrap_or("the default branch");
    session.log.write(&format!("Fetching {branch} of {}", without_user(&source.url))).await;
    let commit = git.fetch(session).await?;
    blocking(move || remove_traces(&home, &tree).map_err(|cause| Failure::internal("clean the checkout", cause)))
        .await?;
    session.log.write(&format!("Commit {}: {}\n", commit.sha, commit.subject)).await;
    Ok(commit)
}

fn check(source: &Source) -> Result<(), Failure> {
    let checked = check_repository_url(&source.url).and(source.branch.as_deref().map_or(Ok(()), check_branch));
    checked.map_err(|error| failure(error.message, error.hint.unwrap_or_default()))?;
    if is_local_repository(&source.url) && !source.allow_local {
        return Err(failure(
            "This workspace may not use a repository on the server's own disk.",
            "Give the repository's https or ssh address, or ask an admin to set the path.",
        ));
    }
    if let Some(Credential::Token { username, token }) = &source.credential
        && [token_user(username), token.expose().trim()].iter().any(|text| text.contains(char::is_control))
    {
        return Err(failure("The repository's token or user name has a line break in it.", "Enter it again."));
    }
    Ok(())
}

/// People put tokens where the user name goes.
fn without_user(address: &str) -> String {
    match Url::parse(address) {
        Ok(mut url) if url.scheme().starts_with("http") => {
            url.set_username("").ok();
            url.into()
        }
        _ => address.to_owned(),
    }
}

fn known_hosts(source: &Source) -> Option<&str> {
    match &source.credential {
        Some(Credential::SshKey { known_hosts: Some(hosts), .. }) if !hosts.trim().is_empty() => Some(hosts),
        _ => None,
    }
}

fn write_home(home: &Path, source: &Source) -> io::Result<()> {
    // Text pasted into a form comes with CRLF and without the last line end, and ssh refuses such a key.
    let write = |name: &str, text: &str| {
        let text: String = without_bom(text).trim().lines().flat_map(|line| [line.trim(), "\n"]).collect();
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(home.join(name))?.write_all(text.as_bytes())
    };
    create_private(home)?;
    let mut config = CONFIG.to_owned();
    match (&source.credential, Url::parse(&source.url)) {
        // Bound to the origin, so that neither a redirect nor a submodule carries the token to another host.
        (Some(Credential::Token { .. }), Ok(url)) if url.scheme().starts_with("http") => {
            config += &format!("[credential {:?}]\nhelper = {TOKEN_HELPER:?}\n", url.origin().ascii_serialization());
        }
        (Some(Credential::SshKey { private_key, .. }), _) => write("key", private_key.expose())?,
        _ => {}
    }
    write("known_hosts", known_hosts(source).unwrap_or_default())?;
    write(".gitconfig", &config)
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

/// What git printed: on standard output if it succeeded, on standard error if not.
type Answer = Result<String, String>;

impl Git<'_> {
    async fn fetch(&self, session: &mut Session<'_>) -> Result<Commit, Stopped> {
        let branch = self.source.branch.as_ref().map(|branch| format!("--branch={branch}"));
        let mut clone = vec!["clone", "--quiet", "--no-local", "--no-tags", "--single-branch", "--template="];
        clone.extend(branch.as_deref());
        let places = ["--", &self.source.url, "."];
        let mut answer = self.run(session, &[&clone[..], &["--depth=1"], &places].concat()).await?;
        // The dumb HTTP protocol serves whole histories only.
        if answer.as_ref().is_err_and(|said| said.contains("does not support shallow")) {
            answer = self.run(session, &[&clone[..], &places].concat()).await?;
        }
        answer.map_err(|said| self.explain("The repository", &said))?;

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
                self.run(session, &update).await?.map_err(|said| self.explain("A submodule", &said))?;
            }
        }
        let mut lines = described.lines();
        let (sha, mut text) = (lines.next().unwrap_or_default(), || session.log.safe(lines.next().unwrap_or(""), 200));
        Ok(Commit { sha: sha.to_owned(), author: text(), subject: text() })
    }

    async fn run(&self, session: &mut Session<'_>, args: &[&str]) -> Result<Answer, Stopped> {
        let host_keys = if known_hosts(self.source).is_some() { "yes" } else { "accept-new" };
        let protocols = if self.source.allow_local { "https:http:ssh:git:file" } else { "https:http:ssh:git" };
        let mut command = Command::new("git");
        command
            .args(args)
            .current_dir(&self.tree)
            .env_clear()
            .envs(inherited())
            .envs([("HOME", &self.home), ("TMPDIR", &self.home)])
            .envs([("LC_ALL", "C"), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_TERMINAL_PROMPT", "0")])
            .env("GIT_ALLOW_PROTOCOL", protocols)
            .env("GIT_SSH_COMMAND", format!("{SSH} -o StrictHostKeyChecking={host_keys}"));
        if let Some(Credential::Token { username, token }) = &self.source.credential {
            command.envs([("REMOTE_USER", token_user(username)), ("REMOTE_TOKEN", token.expose().trim())]);
        }
        self.sandbox.confine(&mut command);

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

    fn explain(&self, what: &str, said: &str) -> Failure {
        let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
        if let Some(branch) = self.source.branch.as_deref().filter(|_| says(&["not found in upstream"])) {
            return failure(
                format!("The repository has no branch {}.", quoted(branch)),
                "Push that branch, or correct its name in the workspace's settings.",
            );
        }
        let next_step = if says(&["Host key verification failed"]) {
            "The host's key is not among the workspace's known hosts. Check it with the host's admin, then update them."
        } else if says(&["Authentication failed", "could not read Username", "could not read Password", "error: 403"]) {
            "Give the workspace a token that may read the repository, then start a new run."
        } else if says(&["Permission denied (", "Load key"]) {
            "Give the workspace an SSH key without a passphrase that may read the repository, then start a new run."
        } else {
            "Check the repository's address and credential, and that the server can reach it, then start a new run."
        };
        let said = said.split("Please make sure you have").next().unwrap_or(said).replace("fatal: ", "");
        let said = said.replace(&self.source.url, &without_user(&self.source.url));
        failure(format!("{what} could not be fetched. Git said: {}", said.trim()), next_step)
    }
}
