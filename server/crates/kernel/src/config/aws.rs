//! The keys that say how to reach AWS, which several tables have.

use std::path::PathBuf;

use lockhouse_domain::Secret;

#[derive(Debug, Clone)]
pub struct AwsLogin {
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub access_key_id: Option<String>,
    pub secret_access_key: Option<Secret>,
    pub role_arn: Option<String>,
    pub web_identity_token_file: Option<PathBuf>,
}

/// Gives a table with these keys its methods. Flattening a shared struct would lose the line of an error.
macro_rules! reaches_aws {
    ($table:ident) => {
        impl $table {
            pub fn aws_login(&self) -> super::AwsLogin {
                let Self { region, endpoint, access_key_id, secret_access_key, role_arn, web_identity_token_file, .. } =
                    self.clone();
                let region = Some(region);
                super::AwsLogin { region, endpoint, access_key_id, secret_access_key, role_arn, web_identity_token_file }
            }

            fn settle_aws(&mut self, folder: &std::path::Path) -> lockhouse_domain::Result<()> {
                use super::checks::{Keys, aws_name, existing, private_url, secret_from_file};

                let (secret, file) = (&mut self.secret_access_key, &mut self.secret_access_key_file);
                secret_from_file("secret_access_key", secret, file, folder)?;
                if let Some(path) = &mut self.web_identity_token_file {
                    existing("web_identity_token_file", path, folder)?;
                }
                given_keys!(self: access_key_id, secret_access_key, role_arn, web_identity_token_file)
                    .one_way(&["access_key_id secret_access_key", "role_arn web_identity_token_file"])?;
                aws_name("region", &self.region, "-")?;
                self.endpoint.iter().try_for_each(|url| private_url("endpoint", url))
            }

            pub(super) fn private_files(&self) -> [Option<std::path::PathBuf>; 2] {
                [self.secret_access_key_file.clone(), self.web_identity_token_file.clone()]
            }
        }
    };
}
