//! Random ids. The prefix tells a person what an id names.

use std::{fmt, str::FromStr};

use crate::{Error, Result, random_word, text::quoted};

const RANDOM_CHARACTERS: usize = 16;

macro_rules! ids {
    ($($name:ident = $prefix:literal, $what:literal;)*) => {$(
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(String);

        impl $name {
            pub fn random() -> Self {
                Self(format!("{}{}", $prefix, random_word(RANDOM_CHARACTERS)))
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        /// Text that cannot be an id names nothing, so the error is "not found".
        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                match text.strip_prefix($prefix) {
                    Some(rest) if is_random_part(rest) => Ok(Self(text.to_owned())),
                    _ => Err(Error::not_found(format_args!("{} {}", $what, quoted(text)))),
                }
            }
        }

        crate::text_form!($name);
    )*};
}

fn is_random_part(text: &str) -> bool {
    text.len() == RANDOM_CHARACTERS && text.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
}

ids! {
    UserId = "usr-", "user";
    TokenId = "tok-", "token";
    WorkspaceId = "ws-", "workspace";
    RunId = "run-", "run";
    RequestId = "req-", "access request";
    GrantId = "grant-", "grant";
    OperationId = "op-", "operation";
    VariableSetId = "vars-", "variable set";
    RepositoryId = "repo-", "repository";
    PullId = "pull-", "pull request";
    ProposalId = "prop-", "proposal";
    FabricId = "fab-", "fabric";
    CampaignId = "camp-", "campaign";
    MeshUpgradeId = "mesh-", "upgrade of a mesh";
    UploadId = "cv-", "upload";
    BlobId = "blob-", "stored file";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_parses_only_as_its_own_kind() {
        let id = RunId::random();
        assert_eq!(id.as_str().parse(), Ok(id.clone()));
        assert!(id.as_str().parse::<RequestId>().is_err());
        assert!("run-../../etc/passwd".parse::<RunId>().is_err());
    }
}
