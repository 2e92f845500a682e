//! `[[contract_mirrors]]`: where contracts are copied for readers outside Lockhouse.

use std::path::{Path, PathBuf};

use lockhouse_domain::{Error, Result, Secret, check_label, word_enum};
use serde::Deserialize;

use super::checks::{aws_name, aws_path};

word_enum! {
    pub enum MirrorKind {
        Ssm = "ssm",
        S3 = "s3",
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContractMirror {
    /// Its name in Lockhouse.
    pub name: String,
    /// Parameters in SSM, or objects in a bucket.
    pub kind: MirrorKind,
    /// The environment whose contracts are copied.
    pub environment: String,
    /// The fabric whose contracts are copied. Without it, those outside any fabric.
    pub fabric: Option<String>,
    /// What the name of each copy starts with.
    #[serde(default = "usual_path")]
    pub path: String,
    /// For the kind `s3`.
    pub bucket: Option<String>,
    /// Whether contracts that only some services may read are copied too.
    #[serde(default)]
    pub include_restricted: bool,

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
    "configuration".to_owned()
}

reaches_aws!(ContractMirror);

impl ContractMirror {
    pub(super) fn settle(&mut self, folder: &Path) -> Result<()> {
        self.settle_aws(folder)?;
        match (self.kind, &self.bucket) {
            (MirrorKind::S3, None) => return Err(Error::invalid("bucket", "is missing; the kind s3 needs it")),
            (MirrorKind::Ssm, Some(_)) => return Err(Error::invalid("bucket", "is not a key of the kind ssm")),
            _ => {}
        }
        check_label("environment", &self.environment)?;
        self.fabric.iter().try_for_each(|fabric| check_label("fabric", fabric).map(drop))?;
        self.bucket.iter().try_for_each(|bucket| aws_name("bucket", bucket, "-."))?;
        aws_path(&mut self.path)
    }
}
