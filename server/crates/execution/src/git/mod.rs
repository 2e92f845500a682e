//! Runs the git command, in a sandbox of its own.
//!
//! Credentials live in git's environment and home folder. The engine's sandbox includes neither, and the folder is
//! gone before the engine starts.

mod checkout;
mod mirror;
pub(crate) mod release;
mod writing;

use std::{
    fs::OpenOptions,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::Duration,
};

pub(crate) use checkout::check_out;
use lockhouse_domain::text::{quoted, without_bom};
pub(crate) use mirror::Turns;
pub use mirror::{Heads, Mirror, Snapshot};
pub use release::ModuleFile;
use tokio::process::Command;
use url::Url;
pub use writing::NewCommit;

use crate::{
    Credential, Failure, Source, check_branch, check_repository_url, class, executor::inherited,
    folder::create_private, is_local_repository, sandbox::Sandbox,
};

const LONGEST_COMMAND: Duration = Duration::from_secs(10 * 60);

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
            let reach = source.token_reach.clone().unwrap_or_else(|| url.origin().ascii_serialization());
            config += &format!("[credential {reach:?}]\nhelper = {TOKEN_HELPER:?}\n");
        }
        (Some(Credential::SshKey { private_key, .. }), _) => write("key", private_key.expose())?,
        _ => {}
    }
    write("known_hosts", known_hosts(source).unwrap_or_default())?;
    write(".gitconfig", &config)
}

/// What git printed: on standard output if it succeeded, on standard error if not.
type Answer<T> = Result<T, String>;

fn command(source: &Source, home: &Path, folder: &Path, sandbox: &Sandbox, args: &[&str]) -> Command {
    let host_keys = if known_hosts(source).is_some() { "yes" } else { "accept-new" };
    let protocols = if source.allow_local { "https:http:ssh:git:file" } else { "https:http:ssh:git" };
    let mut command = Command::new("git");
    command
        .args(args)
        .current_dir(folder)
        .env_clear()
        .envs(inherited())
        .envs([("HOME", home), ("TMPDIR", home)])
        .envs([("LC_ALL", "C"), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_TERMINAL_PROMPT", "0")])
        .env("GIT_ALLOW_PROTOCOL", protocols)
        .env("GIT_SSH_COMMAND", format!("{SSH} -o StrictHostKeyChecking={host_keys}"));
    if let Some(Credential::Token { username, token }) = &source.credential {
        command.envs([("REMOTE_USER", token_user(username)), ("REMOTE_TOKEN", token.expose().trim())]);
    }
    sandbox.confine(&mut command);
    command
}

fn explain(source: &Source, what: &str, said: &str) -> Failure {
    let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
    if let Some(branch) = source.branch.as_deref().filter(|_| says(&["not found in upstream"])) {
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
    let said = said.replace(&source.url, &without_user(&source.url));
    failure(format!("{what} could not be fetched. Git said: {}", said.trim()), next_step)
}
