//! `[[targets]]`: the systems where access is granted.

use std::path::{Path, PathBuf};

use lockhouse_domain::{Error, Result, Secret, check_label, text::quoted, word_enum};
use serde::Deserialize;

use super::checks::{Keys, existing, private_url, secret_from_file};

/// Google puts no condition on these, so a binding of one could not expire by itself.
const BASIC_GOOGLE_ROLES: [&str; 3] = ["roles/owner", "roles/editor", "roles/viewer"];

word_enum! {
    pub enum TargetKind {
        Kubernetes = "kubernetes",
        Gcp = "gcp",
        ConfigConnector = "config-connector",
        AwsIdentityCenter = "aws-identity-center",
        AwsIam = "aws-iam",
        Postgres = "postgres",
    }
}

/// One table for every kind, so that an error can name its line. [`TargetKind::keys`] says which keys a kind takes.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// Its name in services' files.
    pub name: String,
    /// What kind of system it is.
    pub kind: TargetKind,
    /// The roles that services may offer. With none, the target grants nothing.
    #[serde(default)]
    pub allowed_roles: Vec<String>,
    /// Put before an account's name, to make the name that the target knows.
    #[serde(default)]
    pub user_prefix: String,
    /// Put after it.
    #[serde(default)]
    pub user_suffix: String,

    /// Reaches the cluster. Without it, the service account of the pod that Lockhouse runs in.
    pub kubeconfig: Option<PathBuf>,
    /// A context of that kubeconfig, in place of its current one.
    pub context: Option<String>,
    /// Where `IAMPolicyMember`s are made; by default, the namespace named like the project.
    pub namespace: Option<String>,
    /// Where `RoleBindingRequest`s are taken from.
    pub requests_namespace: Option<String>,
    /// Proves to the admission webhook that a call comes from this cluster.
    pub admission_token: Option<Secret>,
    pub admission_token_file: Option<PathBuf>,

    /// Replaces the cloud's own API address.
    pub endpoint: Option<String>,
    /// A Google service account's key, as JSON.
    pub credentials: Option<Secret>,
    pub credentials_file: Option<PathBuf>,
    /// The metadata server that gives Google tokens, in place of `credentials`.
    pub metadata_url: Option<String>,

    /// The AWS region.
    pub region: Option<String>,
    /// With `secret_access_key`, one of the two ways to log in.
    pub access_key_id: Option<String>,
    /// The secret of that access key.
    pub secret_access_key: Option<Secret>,
    pub secret_access_key_file: Option<PathBuf>,
    /// With `web_identity_token_file`, the other way: a role to assume.
    pub role_arn: Option<String>,
    /// Holds the OIDC token that the role trusts.
    pub web_identity_token_file: Option<PathBuf>,
    /// The instance of IAM Identity Center.
    pub instance_arn: Option<String>,
    /// Its identity store.
    pub identity_store_id: Option<String>,

    /// `postgres://…`, of a role that may grant the allowed roles.
    pub url: Option<Secret>,
    pub url_file: Option<PathBuf>,
}

impl TargetKind {
    /// The keys that it must have, and those that it may.
    fn keys(self) -> (&'static str, &'static str) {
        const AWS: &str = "endpoint region access_key_id secret_access_key role_arn web_identity_token_file";
        match self {
            Self::Kubernetes => ("", "kubeconfig context requests_namespace admission_token"),
            Self::ConfigConnector => ("", "kubeconfig context namespace"),
            Self::Gcp => ("", "endpoint credentials metadata_url"),
            Self::AwsIdentityCenter => ("region instance_arn identity_store_id", AWS),
            Self::AwsIam => ("", AWS),
            Self::Postgres => ("url", ""),
        }
    }

    /// What a role's `scope` names, if it has one.
    pub fn scope(self) -> Option<&'static str> {
        match self {
            Self::Kubernetes => Some("namespace"),
            Self::Gcp | Self::ConfigConnector => Some("project id"),
            Self::AwsIdentityCenter => Some("account id"),
            Self::Postgres => Some("database"),
            Self::AwsIam => None,
        }
    }

    pub fn is_valid_scope(self, scope: &str) -> bool {
        match self {
            Self::Kubernetes | Self::Gcp | Self::ConfigConnector => is_dns_label(scope),
            Self::AwsIdentityCenter => scope.len() == 12 && scope.bytes().all(|b| b.is_ascii_digit()),
            Self::Postgres => is_postgres_name(scope),
            Self::AwsIam => false,
        }
    }

    fn role_fault(self, role: &str) -> Option<&'static str> {
        match self {
            Self::Gcp | Self::ConfigConnector if BASIC_GOOGLE_ROLES.contains(&role) => {
                Some("is a basic role, which takes no condition and so cannot expire by itself")
            }
            Self::Gcp | Self::ConfigConnector if !role.contains("roles/") => {
                Some("must be written like roles/cloudsql.admin")
            }
            Self::AwsIam if !role.starts_with("arn:") || !role.contains(":policy/") => {
                Some("must be the ARN of a managed policy")
            }
            Self::Postgres if !is_postgres_name(role) => Some("must be a role's name, of 63 bytes at most"),
            _ => None,
        }
    }
}

fn is_dns_label(name: &str) -> bool {
    check_label("name", name).is_ok() && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

fn is_postgres_name(name: &str) -> bool {
    (1..=63).contains(&name.len()) && !name.contains(char::is_control)
}

impl Target {
    /// The name by which the target knows an account.
    pub fn subject(&self, account: &str) -> String {
        format!("{}{account}{}", self.user_prefix, self.user_suffix)
    }

    pub fn aws_login(&self) -> super::AwsLogin {
        let Self { region, endpoint, access_key_id, secret_access_key, role_arn, web_identity_token_file, .. } =
            self.clone();
        super::AwsLogin { region, endpoint, access_key_id, secret_access_key, role_arn, web_identity_token_file }
    }

    /// The account behind such a name.
    pub fn account<'a>(&self, subject: &'a str) -> Option<&'a str> {
        subject.strip_prefix(&self.user_prefix)?.strip_suffix(&self.user_suffix)
    }

    /// An error's field is a key of this table.
    pub(super) fn settle(&mut self, folder: &Path) -> Result<()> {
        secret_from_file("admission_token", &mut self.admission_token, &mut self.admission_token_file, folder)?;
        secret_from_file("credentials", &mut self.credentials, &mut self.credentials_file, folder)?;
        secret_from_file("secret_access_key", &mut self.secret_access_key, &mut self.secret_access_key_file, folder)?;
        secret_from_file("url", &mut self.url, &mut self.url_file, folder)?;
        for (key, path) in
            [("kubeconfig", &mut self.kubeconfig), ("web_identity_token_file", &mut self.web_identity_token_file)]
        {
            path.iter_mut().try_for_each(|path| existing(key, path, folder))?;
        }
        let given = given_keys!(self: kubeconfig, context, namespace, requests_namespace, admission_token, endpoint, credentials, metadata_url,
            region, access_key_id, secret_access_key, role_arn, web_identity_token_file, instance_arn, identity_store_id, url);
        given.check(self.kind, self.kind.keys())?;
        match self.kind {
            TargetKind::Kubernetes => given.one_way(&["", "requests_namespace admission_token"])?,
            TargetKind::Gcp => given.one_way(&["credentials", "metadata_url"])?,
            TargetKind::AwsIam | TargetKind::AwsIdentityCenter => {
                given.one_way(&["access_key_id secret_access_key", "role_arn web_identity_token_file"])?;
            }
            TargetKind::ConfigConnector | TargetKind::Postgres => {}
        }
        self.check_values()
    }

    fn check_values(&self) -> Result<()> {
        for (index, role) in self.allowed_roles.iter().enumerate() {
            if let Some(fault) = self.kind.role_fault(role) {
                return Err(Error::invalid(format!("allowed_roles[{index}]"), format!("{} {fault}", quoted(role))));
            }
        }
        for (key, name) in
            [("namespace", &self.namespace), ("requests_namespace", &self.requests_namespace), ("region", &self.region)]
        {
            if let Some(name) = name.as_ref().filter(|name| !is_dns_label(name)) {
                return Err(Error::invalid(key, format!("{} is not a valid name", quoted(name))));
            }
        }
        let is_weak =
            |token: &Secret| token.expose().len() < 32 || !token.expose().bytes().all(|b| b.is_ascii_alphanumeric());
        if self.admission_token.as_ref().is_some_and(is_weak) {
            return Err(Error::invalid(
                "admission_token",
                "must be 32 or more letters and digits: openssl rand -hex 32",
            ));
        }
        if self.url.as_ref().is_some_and(|url| !url.expose().starts_with("postgres")) {
            return Err(Error::invalid("url", "must start with postgres://"));
        }
        self.metadata_url.iter().try_for_each(|url| super::checks::web_url("metadata_url", url).map(drop))?;
        self.endpoint.iter().try_for_each(|url| private_url("endpoint", url))
    }

    pub(super) fn private_files(&self) -> [Option<PathBuf>; 6] {
        let Self {
            kubeconfig,
            admission_token_file,
            credentials_file,
            secret_access_key_file,
            web_identity_token_file,
            url_file,
            ..
        } = self;
        [kubeconfig, admission_token_file, credentials_file, secret_access_key_file, web_identity_token_file, url_file]
            .map(Clone::clone)
    }
}
