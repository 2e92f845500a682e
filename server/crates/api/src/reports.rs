//! Reports on access.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use crate::{Client, Result};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Report {
    /// The keys of each row, in the order to show them.
    pub columns: Vec<String>,
    #[schema(value_type = Vec<Object>)]
    pub rows: Vec<Map<String, Value>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReportQuery {
    pub service: Option<String>,
    pub person: Option<String>,
    /// For `access`: the moment. By default, now.
    pub at: Option<String>,
    /// For the others: requests made from this time on. By default, the last 90 days.
    pub since: Option<String>,
    pub until: Option<String>,
    /// `service`, `person`, `role`, `day`, `week` or `month`.
    pub by: Option<String>,
    /// For an export: `json`, the default, or `csv`.
    pub format: Option<String>,
}

impl Client {
    pub async fn report(&self, name: &str, query: &ReportQuery) -> Result<Report> {
        self.get(&["reports", name]).query(query).send().await
    }

    pub async fn export_report(&self, name: &str, query: &ReportQuery) -> Result<Vec<u8>> {
        self.get(&["reports", name, "export"]).query(query).download().await?.whole().await
    }
}
