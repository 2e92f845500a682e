//! From what a provider says about a person to an account.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use lockhouse_domain::{Error, Principal, Result, Time, UserName};
use openidconnect::{AdditionalClaims, core::CoreIdToken};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{config::Oidc, identity::User};

const MOST_GROUPS: usize = 1_000;
const EMAIL_CLAIMS: [&str; 2] = ["email", "email_verified"];

/// Untyped, because the configuration chooses which claims matter.
#[derive(Debug, Serialize, Deserialize)]
pub struct Claims {
    #[serde(flatten)]
    all: Map<String, Value>,
}

impl AdditionalClaims for Claims {}

impl Claims {
    pub fn of_verified(token: &CoreIdToken) -> Result<Self> {
        let payload = token.to_string().split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
        let claims = payload.and_then(|json| serde_json::from_slice(&json).ok());
        claims.ok_or_else(|| Error::internal("a verified ID token has no claims"))
    }

    /// Whether the userinfo endpoint might add something that matters.
    pub fn are_incomplete(&self, config: &Oidc) -> bool {
        let wanted = [config.username_claim.as_str(), &config.groups_claim].into_iter().chain(EMAIL_CLAIMS);
        wanted.into_iter().any(|name| self.get(name).is_none())
    }

    /// The ID token's claims stand, except that an address and its verification always come from one source.
    pub fn complete_from(&mut self, mut user_info: Self) {
        let has_pair = |claims: &Self| EMAIL_CLAIMS.iter().all(|name| claims.get(name).is_some());
        let takes_theirs = self.get("email").is_none() || !has_pair(self) && has_pair(&user_info);
        let overruled = if takes_theirs { &mut self.all } else { &mut user_info.all };
        overruled.retain(|name, _| !EMAIL_CLAIMS.contains(&name.as_str()));
        user_info.all.extend(std::mem::take(&mut self.all).into_iter().filter(|(_, value)| !value.is_null()));
        *self = user_info;
    }

    pub fn person(&self, config: &Oidc, now: Time) -> Result<User> {
        let subject = self.text("sub").filter(|subject| !subject.contains(char::is_control));
        let subject = subject.ok_or_else(|| missing("sub"))?;
        let email = self.text("email").filter(|_| config.trust_unverified_email || self.is_true("email_verified"));
        let (name, groups) = (self.name(config, email.is_some())?, self.groups(&config.groups_claim)?);
        let admin = groups.iter().any(|group| config.admin_groups.contains(group));
        Ok(User {
            issuer: Some(config.issuer.clone()),
            subject: Some(subject.to_owned()),
            email: email.map(str::to_owned),
            signed_in_at: Some(now),
            ..User::local(name, groups, admin, now)
        })
    }

    fn name(&self, config: &Oidc, email_is_trusted: bool) -> Result<UserName> {
        let name: UserName =
            (self.text(&config.username_claim).ok_or_else(|| missing(&config.username_claim))?.parse())
                .map_err(|error: Error| Error::forbidden(error.message).hint("an admin can set oidc.username_claim"))?;
        if config.username_claim == "email" && !email_is_trusted {
            return Err(Error::forbidden(format!("the identity provider has not verified the address {name}")).hint(
                "verify it there; for a provider that never says, an admin can set oidc.trust_unverified_email",
            ));
        }
        Ok(name)
    }

    fn groups(&self, claim: &str) -> Result<Vec<String>> {
        let is_elsewhere = self.get("_claim_names").is_some_and(|names| names.get(claim).is_some())
            || claim == "groups" && self.is_true("hasgroups");
        let listed = match self.get(claim) {
            None if is_elsewhere => {
                return Err(Error::forbidden("you are in too many groups for the identity provider to list them").hint(
                    "an admin can have it send only this application's groups, or set oidc.groups_claim = \"roles\"",
                ));
            }
            None => &[],
            Some(Value::Array(groups)) => groups.as_slice(),
            Some(group) => std::slice::from_ref(group),
        };
        let names: Option<Vec<&str>> = listed.iter().map(Value::as_str).collect();
        let mut names = names.ok_or_else(|| {
            Error::forbidden(format!("the claim {claim} is not a list of names"))
                .hint("an admin can set oidc.groups_claim")
        })?;
        // No service file could name such a group.
        names.retain(|group| Principal::check_group(claim, group).is_ok());
        names.sort_unstable();
        names.dedup();
        if names.len() > MOST_GROUPS {
            return Err(Error::forbidden(format!("you are in {} groups; the limit is {MOST_GROUPS}", names.len()))
                .hint("an admin can have the identity provider send only this application's groups"));
        }
        Ok(names.into_iter().map(str::to_owned).collect())
    }

    fn get(&self, name: &str) -> Option<&Value> {
        self.all.get(name).filter(|value| !value.is_null())
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| *value == true || *value == "true")
    }
}

fn missing(claim: &str) -> Error {
    Error::forbidden(format!("the identity provider sent no {claim} claim"))
        .hint("an admin should check oidc.username_claim and oidc.scopes")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn claims(value: Value) -> Claims {
        serde_json::from_value(value).unwrap()
    }

    fn person(keys: &str, claims: &Claims) -> Result<User> {
        let config = format!("issuer = 'https://id.example'\nclient_id = 'a'\nadmin_groups = ['platform']\n{keys}");
        claims.person(&toml::from_str(&config).unwrap(), Time::from_millis(0))
    }

    fn verified_with(name: &str, value: Value) -> Claims {
        claims(json!({"sub": "1", "email": "developer@example.com", "email_verified": true, name: value}))
    }

    #[test]
    fn groups_are_one_name_or_a_list() {
        for (sent, groups, admin) in [
            (json!("platform"), vec!["platform"], true),
            (json!(["b", "a", "b", "", "Platform"]), vec!["Platform", "a", "b"], false),
            (json!(null), vec![], false),
        ] {
            let user = person("", &verified_with("groups", sent)).unwrap();
            assert_eq!((&user.groups.0, user.admin), (&groups.into_iter().map(String::from).collect(), admin));
        }
        assert!(person("", &verified_with("groups", json!([{"name": "a"}]))).is_err());
    }

    #[test]
    fn groups_left_out_for_their_number_are_not_no_groups() {
        for claims in
            [verified_with("_claim_names", json!({"groups": "src1"})), verified_with("hasgroups", json!(true))]
        {
            assert!(person("", &claims).unwrap_err().message.contains("too many groups"));
            assert!(person("groups_claim = 'roles'", &claims).is_ok());
        }
    }

    #[test]
    fn an_address_counts_only_when_verified_or_trusted() {
        let silent = claims(json!({"sub": "1", "email": "owner@example.com", "nickname": "outsider"}));
        assert!(person("", &silent).unwrap_err().message.contains("has not verified"));
        assert_eq!(person("username_claim = 'nickname'", &silent).unwrap().email, None);
        assert_eq!(person("trust_unverified_email = true", &silent).unwrap().name.as_str(), "owner@example.com");
    }

    #[test]
    fn one_source_never_verifies_the_address_of_the_other() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..500 {
            let mut source = |email: &str| {
                let (email, verified) =
                    (rng.bool().then_some(email), rng.choice([None, Some(false), Some(true)]).unwrap());
                let vouched = email.filter(|_| verified == Some(true)).map(str::to_owned);
                (claims(json!({"sub": "1", "email": email, "email_verified": verified})), vouched)
            };
            let ((mut token, by_token), (user_info, by_user_info)) = (source("a@example.com"), source("b@example.com"));
            token.complete_from(user_info);
            let email = person("username_claim = 'sub'", &token).unwrap().email;
            assert!(email == by_token || by_token.is_none() && email == by_user_info, "{token:?}");
        }
    }

    #[test]
    fn a_name_that_kubernetes_reserves_is_refused() {
        let claims = verified_with("nickname", json!("system:admin"));
        assert!(person("username_claim = 'nickname'", &claims).unwrap_err().message.contains("not a valid user name"));
    }
}
