//! Unmanaged and managed mode, for admins.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Client, Result};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SwitchOver {
    /// `unmanaged` or `managed`.
    pub mode: String,
    pub local_accounts: Vec<LocalAccount>,
    /// In unmanaged mode, a plan in TOML to fill in.
    pub draft: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct LocalAccount {
    pub name: String,
    /// `local` in unmanaged mode; else `emergency`, `waiting` or `automation`; in either, `disabled`.
    pub standing: String,
    /// Whoever signs in under this name gets the account.
    pub identity: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountIdentity {
    /// What the provider sends as `oidc.username_claim`.
    pub identity: String,
}

impl Client {
    pub async fn switch_over(&self) -> Result<SwitchOver> {
        self.get(&["switch-over"]).send().await
    }

    pub async fn link_identity(&self, name: &str, identity: &AccountIdentity) -> Result<LocalAccount> {
        self.put(&["users", name, "identity"]).json(identity).send().await
    }
}
