//! The flags that name a repository and its credential.

use std::path::PathBuf;

use clap::Args;
use lockhouse_api::{Result, SecretText, workspaces::RepositoryCredential};

use super::input;

#[derive(Args)]
pub struct Credential {
    /// A file with the token that reads the repository, or - for stdin
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The user name that goes with the token
    #[arg(long, value_name = "NAME", requires = "token_file")]
    username: Option<String>,
    /// A private SSH key that reads the repository, or - for stdin
    #[arg(long, value_name = "FILE", conflicts_with = "token_file")]
    ssh_key_file: Option<PathBuf>,
    /// The host keys to accept with the SSH key
    #[arg(long, value_name = "FILE", requires = "ssh_key_file")]
    known_hosts_file: Option<PathBuf>,
}

impl Credential {
    pub fn read(self) -> Result<Option<RepositoryCredential>> {
        let read = |file: Option<PathBuf>| file.map(|file| input::read_value(&file)).transpose();
        let credential = RepositoryCredential {
            token: read(self.token_file)?.map(SecretText::new),
            username: self.username,
            ssh_key: read(self.ssh_key_file)?.map(SecretText::new),
            known_hosts: read(self.known_hosts_file)?,
        };
        Ok(Some(credential).filter(|given| given.token.is_some() || given.ssh_key.is_some()))
    }
}

/// A relative path means what it does in the caller's folder, which the server does not know.
pub fn absolute_if_relative(repo: String) -> String {
    let found = Some(&repo).filter(|repo| !repo.starts_with('/')).and_then(|repo| std::fs::canonicalize(repo).ok());
    let found = found
        .or_else(|| Some(&repo).filter(|repo| repo.starts_with('.')).and_then(|repo| std::path::absolute(repo).ok()));
    found.map_or(repo, |path| path.display().to_string())
}
