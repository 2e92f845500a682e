//! Checks of settings that end up in a path, an argument or the environment of a child process.

use std::path::PathBuf;

use lockhouse_domain::{Error, Result, text::quoted};
use url::Url;

const LONGEST_URL: usize = 2000;
const LONGEST_NAME: usize = 255;
const LONGEST_DIRECTORY: usize = 1000;

const RESERVED_PREFIXES: &[&str] = &["TF_HTTP_", "TF_CLI_ARGS", "TF_PLUGIN_CACHE_"];
const RESERVED_NAMES: &[&str] = &[
    "CHECKPOINT_DISABLE",
    "HOME",
    "PLUGIN_UNIX_SOCKET_DIR",
    "TERRAFORM_CONFIG",
    "TF_CLI_CONFIG_FILE",
    "TF_DATA_DIR",
    "TF_INPUT",
    "TF_IN_AUTOMATION",
    "TF_REATTACH_PROVIDERS",
    "TF_WORKSPACE",
    "TMPDIR",
];

/// An exact engine version, without a leading "v".
pub fn check_version(text: &str) -> Result<String> {
    let trimmed = text.trim();
    match semver::Version::parse(trimmed.strip_prefix('v').unwrap_or(trimmed)) {
        Ok(version) if version.build.is_empty() && trimmed.len() <= 64 => Ok(version.to_string()),
        _ => Err(Error::invalid("engine_version", format!("{} is not an engine version", quoted(text)))
            .hint("Give an exact version with three numbers, such as 1.11.5.")),
    }
}

/// Whether Git would read `url` from this machine's disk.
pub fn is_local_repository(url: &str) -> bool {
    match url.split_once(':') {
        Some((before, _)) => before.contains('/') || before.eq_ignore_ascii_case("file"),
        None => true,
    }
}

/// The folder that a local repository's address names.
pub(crate) fn local_path(url: &str) -> Option<PathBuf> {
    if url.starts_with("file://") {
        Url::parse(url).ok()?.to_file_path().ok()
    } else {
        url.starts_with('/').then(|| url.into())
    }
}

/// The refusal never quotes the address, which may hold a password.
pub fn check_repository_url(url: &str) -> Result<()> {
    let refuse = |why: &str| {
        Err(Error::invalid("repository", format!("the repository address {why}"))
            .hint("Use https://host/path, ssh://user@host/path, user@host:path or an absolute path."))
    };
    if url.is_empty() {
        return refuse("is empty");
    }
    if url.len() > LONGEST_URL {
        return refuse(&format!("is longer than {LONGEST_URL} characters"));
    }
    if url.starts_with('-') {
        return refuse("starts with a dash");
    }
    if url.contains(char::is_control) {
        return refuse("contains a control character");
    }
    if is_local_repository(url) {
        return if local_path(url).is_some() { Ok(()) } else { refuse("is neither a URL nor an absolute path") };
    }
    if url.contains(|c: char| c.is_whitespace() || c == '\\') {
        return refuse("contains a space or a backslash");
    }
    let (before, after) = url.split_once(':').unwrap_or_default();
    if after.starts_with(':') && !before.contains('[') {
        return refuse("names a Git remote helper");
    }
    if !after.starts_with("//") {
        let host = before.rsplit('@').next().unwrap_or(before);
        let plain = !host.is_empty() && !host.starts_with('-') && !after.is_empty() && !after.starts_with('-');
        return if plain { Ok(()) } else { refuse("needs a host and a path") };
    }
    if !matches!(before, "https" | "http" | "ssh" | "git") {
        return refuse("has a scheme other than https, http, ssh, git or file");
    }
    match Url::parse(url) {
        Ok(parsed) if parsed.password().is_some() => {
            Err(Error::invalid("repository", "the repository address contains a password")
                .hint("Leave it out of the address and give it as the workspace's token, which is stored encrypted."))
        }
        Ok(parsed)
            if parsed.host_str().is_some_and(|host| !host.starts_with('-'))
                && !parsed.username().starts_with('-')
                && !after.starts_with("///") =>
        {
            Ok(())
        }
        _ => refuse("has no valid host"),
    }
}

/// Git's rules for the name of a branch.
pub fn check_branch(branch: &str) -> Result<()> {
    let valid = branch.len() <= LONGEST_NAME
        && branch != "@"
        && !branch.starts_with('-')
        && !branch.ends_with('.')
        && !branch.contains("..")
        && !branch.contains("@{")
        && !branch.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        && branch.split('/').all(|part| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock"));
    if valid {
        return Ok(());
    }
    Err(Error::invalid("branch", format!("{} is not a branch name", quoted(branch)))
        .hint("Give a name such as main or release/1.2."))
}

pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A folder inside a repository, as `a/b`. The root is `.`.
pub fn clean_directory(text: &str) -> Result<String> {
    let refuse = |why: &str| {
        Err(Error::invalid("directory", format!("the folder {} {why}", quoted(text)))
            .hint("Give a path from the root of the repository, such as envs/production."))
    };
    let parts: Vec<&str> = text.trim().split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if text.len() > LONGEST_DIRECTORY {
        return refuse(&format!("is longer than {LONGEST_DIRECTORY} characters"));
    }
    if parts.contains(&"..") {
        return refuse("contains \"..\"");
    }
    if parts.iter().any(|part| part.contains(char::is_control) || part.trim() != *part) {
        return refuse("contains a control character, or a space beside a slash");
    }
    Ok(if parts.is_empty() { ".".to_owned() } else { parts.join("/") })
}

/// Refuses what is no name, and the names that would undo the state backend or the isolation.
pub fn check_env_name(name: &str) -> Result<()> {
    // Dots and dashes occur in TF_TOKEN_host and TF_VAR_name.
    let valid = name.len() <= LONGEST_NAME
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if !valid {
        return Err(Error::invalid("key", format!("{} is not a name for an environment variable", quoted(name)))
            .hint("Use letters, digits and underscores, and do not start with a digit."));
    }
    if RESERVED_NAMES.contains(&name) || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        return Err(Error::invalid("key", format!("{name} is reserved: Lockhouse controls it in every run"))
            .hint("Remove the variable. Lockhouse sets up the state backend, the folders and the engine's options."));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repository_addresses() {
        let remote = [
            "https://example.test/a/b.git",
            "http://user@127.0.0.1:3000/a",
            "ssh://git@example.test:2222/a.git",
            "git@example.test:a/b.git",
            "git@[::1]:a.git",
            "git://example.test/a",
        ];
        for url in remote {
            assert_eq!((check_repository_url(url), is_local_repository(url)), (Ok(()), false), "{url}");
        }
        for url in ["/srv/git/a b.git", "file:///srv/git/a", "/srv/a:b"] {
            assert_eq!((check_repository_url(url), is_local_repository(url)), (Ok(()), true), "{url}");
        }
        let refused = [
            "",
            "--upload-pack=x",
            "ext::sh",
            "fd::3",
            "ftp://example.test/a",
            "ssh://-oProxyCommand=x/a",
            "git@-host:a",
            "relative/path",
            "https:///a",
            "https://example.test/a\nb",
            "https://example.test\\@other.test/",
            "https://user:hunter2@example.test/a",
        ];
        for url in refused {
            assert!(!check_repository_url(url).expect_err(url).message.contains("hunter2"));
        }
    }

    #[test]
    fn branches_versions_and_environment_names() {
        for branch in ["main", "release/1.2", "größe"] {
            assert_eq!(check_branch(branch), Ok(()));
        }
        for branch in ["", "-b", "a..b", "a b", "a/", "a:b", "x.lock", "a@{1}", ".a"] {
            assert!(check_branch(branch).is_err(), "{branch}");
        }
        assert_eq!(check_version(" v1.11.0-rc1 ").unwrap(), "1.11.0-rc1");
        for version in ["", "1.11", "latest", "../1.0.0", "1.0.0+x"] {
            assert!(check_version(version).is_err(), "{version}");
        }
        for name in ["AWS_REGION", "TF_VAR_my-name", "TF_LOG"] {
            assert_eq!(check_env_name(name), Ok(()));
        }
        for name in ["", "A=B", "1A", "TF_HTTP_ADDRESS", "TF_CLI_ARGS_plan", "HOME", "TF_WORKSPACE"] {
            assert!(check_env_name(name).is_err(), "{name}");
        }
    }

    #[test]
    fn a_clean_directory_stays_inside_and_stays_clean() {
        assert_eq!(clean_directory(" /envs//./prod/ ").unwrap(), "envs/prod");
        assert_eq!(clean_directory("/").unwrap(), ".");
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: String = (0..rng.usize(..8)).map(|_| ["/", ".", "..", "a", " "][rng.usize(..5)]).collect();
            if let Ok(clean) = clean_directory(&text) {
                assert!(!clean.starts_with('/') && clean.split('/').all(|part| part != ".."), "{text:?}");
                assert_eq!(clean_directory(&clean).unwrap(), clean);
            }
        }
    }
}
