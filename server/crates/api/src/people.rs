//! Accounts, their sign-in links and their API tokens.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Client, Moment, Result, SecretText};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub id: String,
    pub name: String,
    pub email: Option<String>,
    pub groups: Vec<String>,
    pub admin: bool,
    pub disabled: bool,
    /// False for an account from the identity provider.
    pub local: bool,
    pub created_at: Moment,
    pub signed_in_at: Option<Moment>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: String,
    #[serde(default)]
    pub groups: Vec<String>,
    #[serde(default)]
    pub admin: bool,
}

/// A new account with its first credentials, which are never shown again.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AddedUser {
    #[serde(flatten)]
    pub user: User,
    pub token: SecretText,
    /// Signs in to the portal, once. Null in managed mode, where local sign-in is off.
    pub sign_in_url: Option<SecretText>,
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserEdit {
    pub groups: Option<Vec<String>>,
    pub admin: Option<bool>,
    pub disabled: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SignInLink {
    pub name: String,
    pub url: SecretText,
    pub expires_at: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: String,
    pub name: String,
    /// `active`, `expired` or `revoked`.
    pub status: String,
    pub created_at: Moment,
    pub expires_at: Moment,
    pub used_at: Option<Moment>,
    pub revoked_at: Option<Moment>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    /// A duration such as `30d`. The default is `90d`, the most `365d`.
    pub expires_in: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    #[serde(flatten)]
    pub details: Token,
    /// Never shown again.
    pub token: SecretText,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TokenQuery {
    /// Someone else's tokens; for admins.
    pub user: Option<String>,
}

impl Client {
    pub async fn me(&self) -> Result<User> {
        self.get(&["me"]).send().await
    }

    pub async fn end_sessions(&self) -> Result<()> {
        self.delete(&["me", "sessions"]).done().await
    }

    pub async fn users(&self) -> Result<Vec<User>> {
        self.get(&["users"]).send().await
    }

    pub async fn add_user(&self, new: &NewUser) -> Result<AddedUser> {
        self.post(&["users"]).json(new).send().await
    }

    pub async fn edit_user(&self, name: &str, edit: &UserEdit) -> Result<User> {
        self.patch(&["users", name]).json(edit).send().await
    }

    pub async fn create_link(&self, name: &str) -> Result<SignInLink> {
        self.post(&["users", name, "link"]).send().await
    }

    pub async fn tokens(&self, query: &TokenQuery) -> Result<Vec<Token>> {
        self.get(&["tokens"]).query(query).send().await
    }

    pub async fn create_token(&self, new: &NewToken) -> Result<IssuedToken> {
        self.post(&["tokens"]).json(new).send().await
    }

    pub async fn revoke_token(&self, id: &str) -> Result<Token> {
        self.delete(&["tokens", id]).send().await
    }
}
