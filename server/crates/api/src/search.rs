//! Finding things by name or id.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Client, Result};

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct SearchResults {
    /// At most 50, the best first.
    pub hits: Vec<SearchHit>,
    /// Whether more may match.
    pub cut_short: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SearchHit {
    /// `service`, `workspace`, `module`, `resource`, `run` or `request`.
    pub kind: String,
    /// A name, an address or an id.
    pub name: String,
    /// The workspace of a resource or a run.
    pub workspace: Option<String>,
    pub detail: String,
    /// Its page in the portal.
    pub path: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SearchQuery {
    /// Part of a name, a description, a message or a reason, words of a resource's address, or an id. Only the first 200 characters count.
    pub q: Option<String>,
}

impl Client {
    pub async fn search(&self, text: &str) -> Result<SearchResults> {
        self.get(&["search"]).query(&SearchQuery { q: Some(text.to_owned()) }).send().await
    }
}
