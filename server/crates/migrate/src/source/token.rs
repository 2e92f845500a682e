//! Finds the source's token where HashiCorp's own tools keep it.

use std::{collections::BTreeMap, env, fs, io, path::PathBuf};

use lockhouse_domain::{Error, Result, Secret, text::without_bom};
use serde::Deserialize;

use super::Address;

pub struct Token {
    pub(super) secret: Secret,
    /// The variable or the file that held it.
    pub(super) place: String,
}

#[derive(Deserialize)]
struct CredentialsFile {
    #[serde(default)]
    credentials: BTreeMap<String, Credential>,
}

#[derive(Deserialize)]
struct Credential {
    token: Option<Secret>,
}

impl Token {
    pub fn find(address: &Address) -> Result<Self> {
        let variables =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let variables: BTreeMap<_, _> = variables.filter(|(_, value)| !value.trim().is_empty()).collect();
        let host = address.to_string();
        if let Some(token) = Self::in_variables(&host, &variables) {
            return Ok(token);
        }
        let files =
            [("HOME", ".terraform.d"), ("XDG_CONFIG_HOME", "opentofu")].into_iter().filter_map(|(base, dir)| {
                Some(PathBuf::from_iter([variables.get(base)?.as_str(), dir, "credentials.tfrc.json"]))
            });
        files.map(|file| Self::in_file(&host, file)).find_map(Result::transpose).unwrap_or_else(|| {
            let hint = format!(
                "set TFE_TOKEN, with no other host in TFE_HOSTNAME or TFE_ADDRESS, or run: terraform login {host}"
            );
            Err(Error::unauthenticated(format!("there is no token for {host}")).hint(hint))
        })
    }

    fn in_variables(host: &str, variables: &BTreeMap<String, String>) -> Option<Self> {
        let is_host = |name: &str| Address::parse(name).is_ok_and(|address| address.to_string() == host);
        let general = variables.get_key_value("TFE_TOKEN");
        // Either says whose token it is. With pytfe, that may well be Lockhouse.
        let is_for_host = |variable: &str| variables.get(variable).is_none_or(|name| is_host(name));
        let general = general.filter(|_| is_for_host("TFE_HOSTNAME") && is_for_host("TFE_ADDRESS"));
        let (name, value) = general.or_else(|| {
            variables.iter().find(|(name, _)| {
                name.strip_prefix("TF_TOKEN_").is_some_and(|rest| is_host(&rest.replace("__", "-").replace('_', ".")))
            })
        })?;
        Some(Self { secret: Secret::new(value.trim()), place: name.clone() })
    }

    fn in_file(host: &str, file: PathBuf) -> Result<Option<Self>> {
        let place = file.display().to_string();
        let unreadable = |cause: String| {
            Error::unauthenticated(format!("cannot read {place}: {cause}")).hint("repair it, or set TFE_TOKEN")
        };
        let text = match fs::read_to_string(&file) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|cause| unreadable(cause.to_string()))?,
        };
        let parsed: CredentialsFile = serde_json::from_str(without_bom(&text))
            .map_err(|cause| unreadable(format!("line {} is damaged", cause.line())))?;
        let found = parsed.credentials.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(host));
        Ok(found.and_then(|(_, credential)| credential.token).map(|secret| Self { secret, place }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_for_another_host_is_not_taken() {
        let place = |names: &[(&str, &str)]| {
            let variables = names.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
            Token::in_variables("my-tfe.example.test", &variables).map(|token| token.place)
        };
        let own = ("TF_TOKEN_my__tfe_example_test", "a");
        assert_eq!(place(&[own, ("TFE_TOKEN", "b")]).unwrap(), "TFE_TOKEN");
        assert_eq!(place(&[own, ("TFE_TOKEN", "b"), ("TFE_HOSTNAME", "other.test")]).unwrap(), own.0);
        assert_eq!(place(&[("TFE_TOKEN", "b"), ("TFE_ADDRESS", "https://other.test")]), None);
        assert!(place(&[("TFE_TOKEN", "b"), ("TFE_ADDRESS", "https://my-tfe.example.test")]).is_some());
        assert!(place(&[("TF_TOKEN_my-tfe_EXAMPLE_test", "a")]).is_some());
        assert_eq!(place(&[("TF_TOKEN_my_tfe_example_test", "a"), ("TF_TOKEN_example_test", "b")]), None);
    }
}
