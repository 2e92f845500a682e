//! Lockhouse as the issuer of runs' OIDC tokens.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Client, Moment, Result};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Issuer {
    pub issuer: String,
    /// The one in use comes first.
    pub keys: Vec<SigningKey>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SigningKey {
    pub id: String,
    pub created_at: Moment,
    pub retired_at: Option<Moment>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rotation {
    /// Withdraw the older keys at once, rather than after their last token has expired.
    pub revoke: bool,
}

impl Client {
    pub async fn issuer(&self) -> Result<Issuer> {
        self.get(&["issuer"]).send().await
    }

    pub async fn rotate_signing_key(&self, rotation: &Rotation) -> Result<Issuer> {
        self.post(&["issuer", "rotate"]).json(rotation).send().await
    }
}
