//! `[[forges]]`: the Git hosts whose pull requests Lockhouse plans.

use std::path::{Path, PathBuf};

use lockhouse_domain::{Error, Result, Secret, word_enum};
use serde::Deserialize;

use super::checks::{Keys, private_url, secret_from_file};

word_enum! {
    pub enum ForgeKind {
        GitHub = "github",
        GitLab = "gitlab",
        Gitea = "gitea",
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forge {
    /// Which API it has.
    pub kind: ForgeKind,
    /// Its address. It may name an organization, to take only the repositories under that.
    pub url: String,
    /// The address of its API, where the host is not at the top of its domain.
    pub api_url: Option<String>,
    /// The token of Lockhouse's account there.
    pub token: Option<Secret>,
    pub token_file: Option<PathBuf>,
    /// The id of a GitHub App, in place of a token.
    pub app_id: Option<u64>,
    /// That App's key, as PEM.
    pub private_key: Option<Secret>,
    pub private_key_file: Option<PathBuf>,
    /// Whether workspaces and policies with no credential of their own clone with this one.
    #[serde(default = "yes")]
    pub lend_token: bool,
    /// Whether a login there is the Lockhouse account of the same name.
    #[serde(default)]
    pub same_names: bool,
}

fn yes() -> bool {
    true
}

impl Forge {
    pub(super) fn settle(&mut self, folder: &Path) -> Result<()> {
        secret_from_file("token", &mut self.token, &mut self.token_file, folder)?;
        secret_from_file("private_key", &mut self.private_key, &mut self.private_key_file, folder)?;
        for (key, url) in [("url", Some(&mut self.url)), ("api_url", self.api_url.as_mut())] {
            let Some(url) = url else { continue };
            private_url(key, url)?;
            if url.contains(['@', '?', '#']) {
                return Err(Error::invalid(
                    key,
                    "must have no user, password or query; the token has a key of its own",
                ));
            }
            *url = url.trim().trim_end_matches('/').to_owned();
        }
        let keys = given_keys!(self: token, app_id, private_key);
        match self.kind {
            ForgeKind::GitHub => keys.one_way(&["token", "app_id private_key"]),
            kind => keys.check(kind, ("token", "")),
        }
    }

    pub(super) fn private_files(&self) -> [Option<PathBuf>; 2] {
        [self.token_file.clone(), self.private_key_file.clone()]
    }
}
