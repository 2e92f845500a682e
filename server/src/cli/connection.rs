//! Which server the CLI talks to, and as whom.

use std::{
    env,
    fs::{self, DirBuilder},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use lockhouse_api::{Client, Problem, Result, SecretText};
use lockhouse_domain::{Error, Secret, text::without_bom};
use serde::{Deserialize, Serialize};

use super::console::Console;

pub const URL_VARIABLE: &str = "LOCKHOUSE_URL";
pub const TOKEN_VARIABLE: &str = "LOCKHOUSE_TOKEN";

/// A client for the server of the environment, else for that of the saved login.
pub fn connect() -> Result<Client> {
    let (url, token) = (variable(URL_VARIABLE), variable(TOKEN_VARIABLE).map(Secret::new));
    if let (Some(url), Some(token)) = (&url, &token) {
        return Client::new(url, token);
    }
    if token.is_none() && env::var_os(TOKEN_VARIABLE).is_some() {
        Console { json: false }.note(&format!("warning: {TOKEN_VARIABLE} is empty, so it is not used"));
    }
    match (url, SavedLogin::load()?) {
        (None, Some(saved)) => Client::new(&saved.url, &token.unwrap_or(saved.token.0)),
        (None, None) => Err(not_signed_in("no server is known".into(), "URL")),
        (Some(url), saved) => {
            let url = Client::server_url(&url)?;
            match saved {
                Some(saved) if Client::server_url(&saved.url)? == url => Client::new(&saved.url, &saved.token.0),
                Some(saved) => {
                    let why = format!("the saved token is for {}, so it is not sent to {url}", saved.url);
                    Err(not_signed_in(why, url.as_str()))
                }
                None => Err(not_signed_in(format!("there is no token for {url}"), url.as_str())),
            }
        }
    }
}

fn not_signed_in(why: String, url: &str) -> Problem {
    let hint = format!("set {URL_VARIABLE} and {TOKEN_VARIABLE}, or run: lockhouse login {url}");
    Error::unauthenticated(why).hint(hint).into()
}

/// A blank variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    Some(env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

#[derive(Serialize, Deserialize)]
pub struct SavedLogin {
    pub url: String,
    pub token: SecretText,
}

impl SavedLogin {
    fn file() -> Option<PathBuf> {
        let folder = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let config = folder("XDG_CONFIG_HOME").or_else(|| Some(folder("HOME")?.join(".config")))?;
        Some(config.join("lockhouse/login.json"))
    }

    fn load() -> Result<Option<Self>> {
        let Some(file) = Self::file() else { return Ok(None) };
        let unreadable = |cause: String| {
            Error::unauthenticated(format!("cannot read the saved login {}: {cause}", file.display()))
                .hint("sign in again: lockhouse login URL")
                .into()
        };
        match fs::read_to_string(&file) {
            Ok(text) => serde_json::from_str(without_bom(&text))
                .map(Some)
                .map_err(|cause| unreadable(format!("line {} is damaged", cause.line()))),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(unreadable(cause.to_string())),
        }
    }

    /// Returns the file, which only its owner can read.
    pub fn save(&self) -> Result<PathBuf> {
        let hint = "set XDG_CONFIG_HOME to a folder that this user can write";
        let file = Self::file().ok_or_else(|| Error::unavailable("there is no home folder to save in").hint(hint))?;
        self.write(&file)
            .map_err(|cause| Error::unavailable(format!("cannot write {}: {cause}", file.display())).hint(hint))?;
        Ok(file)
    }

    fn write(&self, file: &Path) -> io::Result<()> {
        let folder = file.parent().unwrap_or(file);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(draft, "{}", serde_json::to_string_pretty(self)?)?;
        draft.persist(file)?;
        Ok(())
    }

    /// Returns whether there was one.
    pub fn forget() -> Result<bool> {
        let Some(file) = Self::file() else { return Ok(false) };
        match fs::remove_file(&file) {
            Ok(()) => Ok(true),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(cause) => Err(Error::unavailable(format!("cannot remove {}: {cause}", file.display())).into()),
        }
    }
}
