//! `[kms]`: the key in AWS KMS that wraps the master key.

use std::path::{Path, PathBuf};

use lockhouse_domain::{Result, Secret};
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kms {
    /// An id, an ARN or `alias/NAME`.
    pub key_id: String,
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

reaches_aws!(Kms);

impl Kms {
    pub(super) fn settle(&mut self, folder: &Path) -> Result<()> {
        self.settle_aws(folder)
    }
}
