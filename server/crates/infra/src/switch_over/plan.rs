//! The file that says what becomes of each local account and repository.

use lockhouse_domain::UserName;
use serde::Deserialize;

use crate::workspaces::without_credential;

pub const LARGEST_PLAN: usize = 512 * 1024;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Plan {
    pub accounts: Vec<Account>,
    pub repositories: Vec<Repository>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Account {
    pub name: UserName,
    /// Text, so that one that the draft left empty is reported beside the other problems.
    #[serde(default)]
    pub identity: String,
    #[serde(default)]
    pub automation: bool,
    #[serde(default)]
    pub disable: bool,
    #[serde(default)]
    pub forge_login: String,
    /// Its URL, where there are several.
    pub forge: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Repository {
    pub from: String,
    /// It may hold a token.
    #[serde(default)]
    pub to: String,
    #[serde(default)]
    pub keep: bool,
}

impl Repository {
    /// The new one, fit to show.
    pub fn address(&self) -> Option<String> {
        Some(without_credential(&self.to)).filter(|address| !address.is_empty())
    }
}
