//! `[[contract_mirrors]]`: where contracts are copied for readers outside Lockhouse.

use std::path::{Path, PathBuf};

use lockhouse_domain::{Error, Result, Secret, check_label, text::quoted, word_enum};
use serde::Deserialize;

use super::{
    AwsLogin,
    checks::{Keys, existing, private_url, secret_from_file},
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

/// Safe in a host name, a URL's path and a parameter's name.
fn is_plain(part: &str, signs: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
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
        for (key, name, signs) in [("region", Some(&self.region), "-"), ("bucket", self.bucket.as_ref(), "-.")] {
            if let Some(name) = name.filter(|name| !is_plain(name, signs)) {
                return Err(Error::invalid(key, format!("{} is not a valid name", quoted(name))));
            }
        }
        self.path = self.path.trim_matches('/').to_owned();
        if !self.path.split('/').all(|part| is_plain(part, "-_.")) {
            let rule = "must be like /configuration: names of letters, digits, -, _ and ., with slashes between them";
            return Err(Error::invalid("path", rule));
        }
        self.endpoint.iter().try_for_each(|url| private_url("endpoint", url))
    }

    pub(super) fn private_files(&self) -> [Option<PathBuf>; 2] {
        [self.secret_access_key_file.clone(), self.web_identity_token_file.clone()]
    }
}
