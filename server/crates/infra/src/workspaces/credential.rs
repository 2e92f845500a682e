//! The token or SSH key with which a repository is read.

use lockhouse_domain::{Error, Result, Secret, text::without_bom};
use lockhouse_execution::{Credential, check_repository_url, is_local_repository};
use lockhouse_kernel::{Ctx, Vault};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{CredentialKind, Workspace};

const LARGEST: usize = 64 * 1024;

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Stored {
    Token { username: Option<String>, token: String },
    SshKey { private_key: String, known_hosts: Option<String> },
}

fn context(workspace: &Workspace) -> String {
    format!("{} credential", workspace.id)
}

pub(crate) fn set(vault: &Vault, workspace: &mut Workspace, credential: Option<Credential>) -> Result<()> {
    workspace.credential_kind = credential.as_ref().map(|credential| match credential {
        Credential::Token { .. } => CredentialKind::Token,
        Credential::SshKey { .. } => CredentialKind::SshKey,
    });
    workspace.sealed_credential =
        credential.map(|credential| seal(vault, &context(workspace), credential)).transpose()?;
    Ok(())
}

pub(crate) fn of(vault: &Vault, workspace: &Workspace) -> Result<Option<Credential>> {
    open(vault, &context(workspace), workspace.sealed_credential.as_deref())
}

/// Checks a repository that the caller names, and takes out a credential that is in its URL.
pub(crate) fn with_repository(
    ctx: &Ctx,
    repo: &str,
    given: Option<Credential>,
) -> Result<(String, Option<Credential>)> {
    let (repo, in_url) = split_from(repo);
    if given.is_some() && in_url.is_some() {
        return Err(Error::invalid("repo", "give the credential either in the URL or beside it"));
    }
    check_repository(ctx, &repo)?;
    Ok((repo, given.or(in_url)))
}

pub(crate) fn check_repository(ctx: &Ctx, repo: &str) -> Result<()> {
    if is_local_repository(repo) {
        ctx.authorize_admin("name a repository by a local path")
            .map_err(|error| error.field("repo").hint("give an https:// or ssh:// URL, or ask an admin"))?;
    }
    check_repository_url(repo).map_err(|error| error.field("repo"))
}

pub(crate) fn seal(vault: &Vault, context: &str, credential: Credential) -> Result<Vec<u8>> {
    vault.seal_json(context, &clean(credential)?)
}

pub(crate) fn open(vault: &Vault, context: &str, sealed: Option<&[u8]>) -> Result<Option<Credential>> {
    let Some(sealed) = sealed else { return Ok(None) };
    Ok(Some(match vault.open_json(context, sealed)? {
        Stored::Token { username, token } => Credential::Token { username, token: Secret::new(token) },
        Stored::SshKey { private_key, known_hosts } => {
            Credential::SshKey { private_key: Secret::new(private_key), known_hosts }
        }
    }))
}

fn clean(credential: Credential) -> Result<Stored> {
    let one_line = |field: &str, text: &str| {
        let text = without_bom(text).trim();
        if text.is_empty() || text.len() > LARGEST || text.chars().any(char::is_control) {
            return Err(Error::invalid(field, format!("the {field} must be one line of up to 64 KiB")));
        }
        Ok(text.to_owned())
    };
    // OpenSSH refuses a key with CRLF, or with no newline at its end.
    let lines = |text: &str| format!("{}\n", without_bom(text).trim().replace("\r\n", "\n"));
    match credential {
        Credential::Token { username, token } => Ok(Stored::Token {
            username: username.map(|name| one_line("username", &name)).transpose()?,
            token: one_line("token", token.expose())?,
        }),
        Credential::SshKey { private_key, known_hosts } => {
            let private_key = lines(private_key.expose());
            if !private_key.starts_with("-----BEGIN ")
                || !private_key.contains("PRIVATE KEY-----")
                || private_key.len() > LARGEST
            {
                return Err(Error::invalid("ssh_key", "that is not a private SSH key")
                    .hint("give the file that starts with -----BEGIN OPENSSH PRIVATE KEY-----, without a passphrase"));
            }
            if known_hosts.as_ref().is_some_and(|hosts| hosts.len() > LARGEST) {
                return Err(Error::invalid("known_hosts", "known_hosts is larger than the limit of 64 KiB"));
            }
            Ok(Stored::SshKey { private_key, known_hosts: known_hosts.as_deref().map(lines) })
        }
    }
}

/// Takes `user:token@` out of an HTTP URL, so that it is stored sealed and shown nowhere.
pub(crate) fn split_from(repo: &str) -> (String, Option<Credential>) {
    let parsed = Url::parse(repo).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let Some(mut url) = parsed.filter(|url| !url.username().is_empty() || url.password().is_some()) else {
        return (repo.to_owned(), None);
    };
    let decode = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let credential = match url.password() {
        Some(password) => Credential::Token {
            username: Some(decode(url.username())).filter(|name| !name.is_empty()),
            token: Secret::new(decode(password)),
        },
        // Git hosts take a token alone in place of the user's name.
        None => Credential::Token { username: None, token: Secret::new(decode(url.username())) },
    };
    let _ = (url.set_username(""), url.set_password(None));
    (url.into(), Some(credential))
}

/// What was typed as a repository, fit to show again.
pub fn without_credential(repo: &str) -> String {
    split_from(repo.trim()).0
}

/// Whether a credential for one repository would go to the same server for the other.
pub(crate) fn same_server(a: &str, b: &str) -> bool {
    let server = |repo: &str| match repo.split_once("://") {
        Some((scheme, rest)) => format!("{scheme}://{}", rest.split('/').next().unwrap_or_default()),
        None => repo.split(':').next().unwrap_or_default().to_owned(),
    };
    server(a) == server(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_leaves_the_url() {
        let (url, Some(Credential::Token { username, token })) = split_from("https://ci:p%40ss@git.example.com/a.git")
        else {
            panic!("no token");
        };
        assert_eq!(
            (url.as_str(), username.as_deref(), token.expose()),
            ("https://git.example.com/a.git", Some("ci"), "p@ss")
        );
        assert_eq!(split_from("https://tok@git.example.com/a.git").0, "https://git.example.com/a.git");
        for untouched in ["git@git.example.com:a.git", "ssh://git@git.example.com/a.git", "/srv/a"] {
            assert!(matches!(split_from(untouched), (url, None) if url == untouched));
        }
    }

    #[test]
    fn another_host_port_or_scheme_is_another_server() {
        assert!(same_server("https://git.example.com/a", "https://git.example.com/b"));
        assert!(same_server("git@git.example.com:a", "git@git.example.com:b"));
        for other in ["http://git.example.com/a", "https://git.example.com:8/a", "https://git.example.com.test/a"] {
            assert!(!same_server("https://git.example.com/a", other));
        }
    }
}
