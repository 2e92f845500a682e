//! `[storage]` and `[retention]`: where state, plans and logs are kept, and for how long.

use std::path::{Path, PathBuf};

use lockhouse_domain::{Period, Result, Secret};
use serde::Deserialize;

use super::checks::{aws_name, aws_path};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Storage {
    /// The bucket's name.
    pub bucket: String,
    /// What the name of each object starts with.
    #[serde(default = "usual_path")]
    pub path: String,
    /// The AWS region.
    pub region: String,
    /// Replaces the address of AWS's API.
    pub endpoint: Option<String>,
    /// With `secret_access_key`, one of the two ways to log in.
    pub access_key_id: Option<String>,
    /// The secret of that access key.
    pub secret_access_key: Option<Secret>,
    pub secret_access_key_file: Option<PathBuf>,
    /// With `web_identity_token_file`, the other way: a role to assume.
    pub role_arn: Option<String>,
    /// Holds the OIDC token that the role trusts.
    pub web_identity_token_file: Option<PathBuf>,
}

fn usual_path() -> String {
    "lockhouse".to_owned()
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// How long a run's log is kept.
    pub logs: Option<Period>,
    /// How long its plan is kept.
    pub plans: Option<Period>,
}

reaches_aws!(Storage);

impl Storage {
    pub(super) fn settle(&mut self, folder: &Path) -> Result<()> {
        self.settle_aws(folder)?;
        aws_name("bucket", &self.bucket, "-.")?;
        aws_path(&mut self.path)
    }
}
