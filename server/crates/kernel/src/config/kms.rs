//! `[kms]`: the key in AWS KMS that wraps the master key.

use std::path::{Path, PathBuf};

use lockhouse_domain::{Result, Secret};
use serde::Deserialize;

use super::{
    AwsLogin,
    checks::{Keys, aws_name, existing, private_url, secret_from_file},
};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kms {
    /// An id, an ARN or `alias/NAME`.
    pub key_id: String,
    pub region: String,
    pub endpoint: Option<String>,
    pub access_key_id: Option<String>,
    pub secret_access_key: Option<Secret>,
    pub secret_access_key_file: Option<PathBuf>,
    pub role_arn: Option<String>,
    pub web_identity_token_file: Option<PathBuf>,
}

impl Kms {
    pub(crate) fn aws_login(&self) -> AwsLogin {
        let Self { region, endpoint, access_key_id, secret_access_key, role_arn, web_identity_token_file, .. } =
            self.clone();
        AwsLogin { region: Some(region), endpoint, access_key_id, secret_access_key, role_arn, web_identity_token_file }
    }

    pub(super) fn settle(&mut self, folder: &Path) -> Result<()> {
        secret_from_file("secret_access_key", &mut self.secret_access_key, &mut self.secret_access_key_file, folder)?;
        if let Some(path) = &mut self.web_identity_token_file {
            existing("web_identity_token_file", path, folder)?;
        }
        given_keys!(self: access_key_id, secret_access_key, role_arn, web_identity_token_file)
            .one_way(&["access_key_id secret_access_key", "role_arn web_identity_token_file"])?;
        aws_name("region", &self.region, "-")?;
        self.endpoint.iter().try_for_each(|url| private_url("endpoint", url))
    }

    pub(super) fn private_files(&self) -> [Option<PathBuf>; 2] {
        [self.secret_access_key_file.clone(), self.web_identity_token_file.clone()]
    }
}
