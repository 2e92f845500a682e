//! What a run takes from the server's environment, and which of its values are secret.

use std::{env, ffi::OsString, path::PathBuf};

use base64::{Engine as _, engine::general_purpose::STANDARD};
use lockhouse_domain::Secret;

use crate::{Credential, Job, VariableKind, git::token_user, module::hcl_texts};

pub(super) const STATE_USER: &str = "run";

const PLAIN: &[&str] = &["PATH", "LANG", "LC_ALL", "TZ", "NO_PROXY", "no_proxy", "AWS_EC2_METADATA_DISABLED"];
const PROXIES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];
const CERTIFICATES: &[&str] = &[
    "AWS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

pub(crate) fn inherited() -> impl Iterator<Item = (&'static str, OsString)> {
    PLAIN.iter().chain(PROXIES).chain(CERTIFICATES).filter_map(|name| Some((*name, env::var_os(name)?)))
}

pub(crate) fn certificate_paths() -> Vec<PathBuf> {
    let lists = CERTIFICATES.iter().filter_map(env::var_os);
    lists.flat_map(|list| env::split_paths(&list).collect::<Vec<_>>()).filter(|path| path.is_absolute()).collect()
}

/// Every value that must not show in the run's log, summary or failure.
pub(super) fn secrets_of(job: &Job, credential: Option<&Credential>) -> Vec<Secret> {
    let basic = |user: &str, password: &Secret| Secret::new(STANDARD.encode(format!("{user}:{}", password.expose())));
    let mut secrets = job.secrets.clone();
    secrets.extend([job.backend.password.clone(), basic(STATE_USER, &job.backend.password)]);
    for variable in job.variables.iter().filter(|variable| variable.sensitive) {
        let value = variable.value.expose();
        secrets.push(variable.value.clone());
        let may_be_hcl = variable.kind == VariableKind::Terraform || variable.key.starts_with("TF_VAR_");
        if may_be_hcl && (variable.hcl || value.trim_start().starts_with(['[', '{'])) {
            secrets.extend(hcl_texts(value).into_iter().map(Secret::new));
        }
    }
    match credential {
        Some(Credential::Token { username, token }) => {
            secrets.extend([token.clone(), basic(token_user(username), token)])
        }
        Some(Credential::SshKey { private_key, .. }) => secrets.push(private_key.clone()),
        None => {}
    }
    let proxies = PROXIES.iter().filter_map(|name| url::Url::parse(&env::var(name).ok()?).ok());
    secrets.extend(proxies.filter_map(|proxy| proxy.password().map(Secret::new)));
    secrets
}
