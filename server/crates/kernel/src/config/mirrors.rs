//! `[[contract_mirrors]]`: where contracts are copied for readers outside Lockhouse.

use std::path::{Path, PathBuf};

use lockhouse_domain::{Error, Result, Secret, check_label, word_enum};
use serde::Deserialize;

use super::{
    AwsLogin,
    checks::{Keys, aws_name, aws_path, existing, private_url, secret_from_file},
};

word_enum! {
    pub enum MirrorKind {
        Ssm = "ssm",
        S3 = "s3",
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContractMirror {
    pub name: String,
    pub kind: MirrorKind,
    pub environment: String,
    /// Without it, the contracts outside any fabric.
    pub fabric: Option<String>,
    /// With no slash at either end, once it is read.
    #[serde(default = "usual_path")]
    pub path: String,
    pub bucket: Option<String>,
    /// Whether contracts that only some services may read are copied too.
    #[serde(default)]
    pub include_restricted: bool,

    pub region: String,
    pub endpoint: Option<String>,
    pub access_key_id: Option<String>,
    pub secret_access_key: Option<Secret>,
    pub secret_access_key_file: Option<PathBuf>,
    pub role_arn: Option<String>,
    pub web_identity_token_file: Option<PathBuf>,
}

fn usual_path() -> String {
    "configuration".to_owned()
}

impl ContractMirror {
    pub fn aws_login(&self) -> AwsLogin {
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
        match (self.kind, &self.bucket) {
            (MirrorKind::S3, None) => return Err(Error::invalid("bucket", "is missing; the kind s3 needs it")),
            (MirrorKind::Ssm, Some(_)) => return Err(Error::invalid("bucket", "is not a key of the kind ssm")),
            _ => {}
        }
        check_label("environment", &self.environment)?;
        self.fabric.iter().try_for_each(|fabric| check_label("fabric", fabric).map(drop))?;
        aws_name("region", &self.region, "-")?;
        self.bucket.iter().try_for_each(|bucket| aws_name("bucket", bucket, "-."))?;
        aws_path(&mut self.path)?;
        self.endpoint.iter().try_for_each(|url| private_url("endpoint", url))
    }

    pub(super) fn private_files(&self) -> [Option<PathBuf>; 2] {
        [self.secret_access_key_file.clone(), self.web_identity_token_file.clone()]
    }
}
