//! AWS IAM: for each grant, an inline policy on the holder's user. It copies a managed policy's statements and adds an
//! end time to each, so AWS itself refuses every call after that.

use std::collections::BTreeSet;

use async_trait::async_trait;
use lockhouse_domain::{Time, sha256_hex};
use lockhouse_kernel::config;
use percent_encoding::percent_decode_str;
use roxmltree::{Document, Node};
use serde_json::{Value, json};

use super::client::{Client, Refusal};
use crate::targets::{Binding, Entry, Fault, Mark, NAME_PREFIX, Probe, Target};
use lockhouse_kernel::aws::text_of;

const BEFORE: &str = "DateLessThan";
const NOW: &str = "aws:CurrentTime";
/// All the inline policies of one user together, without white space.
const ROOM: usize = 2_048;

pub(in crate::targets) struct Iam {
    client: Client,
    mark: Mark,
}

#[async_trait]
impl Target for Iam {
    async fn put(&self, binding: &Binding) -> Result<(), Fault> {
        let source = self.managed_policy(&binding.role.role).await.map_err(Fault::harmless)?;
        let document = ending(source, binding.expires_at)
            .map_err(|why| Fault::new(format!("{} {why}", binding.role.role)))?
            .to_string();
        let (user, name) = (self.user(binding), self.policy_name(binding));
        match self
            .client
            .iam("PutUserPolicy", &[("UserName", &user), ("PolicyName", &name), ("PolicyDocument", &document)])
            .await
        {
            Ok(_) => Ok(()),
            Err(Refusal { code, .. }) if code == "LimitExceeded" => Err(Fault::new(format!(
                "the inline policies of {user} may hold {ROOM} characters together, and this one has {}; release another grant",
                document.len()
            ))),
            Err(refusal) => Err(refusal.fault),
        }
    }

    async fn remove(&self, binding: &Binding) -> Result<(), Fault> {
        self.delete(&self.user(binding), &self.policy_name(binding)).await
    }

    async fn list(&self, _scopes: &BTreeSet<String>, _unseen: &mut Vec<Fault>) -> Result<Vec<Entry>, Fault> {
        let (mut entries, mut marker) = (Vec::new(), None::<String>);
        loop {
            let mut parameters = vec![("Filter.member.1", "User"), ("MaxItems", "200")];
            parameters.extend(marker.as_deref().map(|marker| ("Marker", marker)));
            let xml = self.client.iam("GetAccountAuthorizationDetails", &parameters).await?;
            let page = self.parsed(&xml)?;
            let lists = page.descendants().filter(|node| node.has_tag_name("UserPolicyList"));
            entries.extend(lists.flat_map(|list| list.children()).filter_map(|policy| self.entry(policy)));
            marker = text_of(page.root(), "Marker")
                .filter(|_| text_of(page.root(), "IsTruncated") == Some("true"))
                .map(str::to_owned);
            if marker.is_none() {
                return Ok(entries);
            }
        }
    }

    fn content(&self, binding: &Binding) -> Value {
        json!([self.user(binding).to_lowercase(), to_the_second(binding.expires_at)])
    }

    async fn remove_entry(&self, entry: &Entry) -> Result<(), Fault> {
        let (user, name) = entry.name.split_once('/').unwrap_or_default();
        self.delete(user, name).await
    }

    async fn probe(&self, scopes: &BTreeSet<String>) -> Result<Vec<Probe>, Fault> {
        let mut probes = vec![Probe::new("list users' policies", Ok(self.list(scopes, &mut Vec::new()).await?))];
        for arn in &self.client.config.allowed_roles {
            let copy = self
                .managed_policy(arn)
                .await
                .and_then(|source| ending(source, crate::targets::real_time()).map_err(Fault::new));
            probes.push(Probe::new(format!("copy {arn}"), copy));
        }
        Ok(probes)
    }
}

impl Iam {
    pub fn new(config: &config::Target, mark: Mark) -> Self {
        Self { client: Client::new(config), mark }
    }

    fn user(&self, binding: &Binding) -> String {
        self.client.config.subject(binding.holder.as_str())
    }

    /// A name is all that an inline policy has to be marked in.
    fn policy_name(&self, binding: &Binding) -> String {
        format!("{}.{}.{}", binding.name(), self.short_mark(), binding.service)
    }

    fn short_mark(&self) -> String {
        sha256_hex(self.mark.id().as_bytes())[..12].to_owned()
    }

    fn parsed<'a>(&self, xml: &'a str) -> Result<Document<'a>, Fault> {
        Document::parse(xml)
            .map_err(|_| Fault::new(format!("{} answered with something other than XML", self.client.config.name)))
    }

    async fn managed_policy(&self, arn: &str) -> Result<Value, Fault> {
        let policy = self.client.iam("GetPolicy", &[("PolicyArn", arn)]).await?;
        let version = text_of(self.parsed(&policy)?.root(), "DefaultVersionId").unwrap_or_default().to_owned();
        let xml = self.client.iam("GetPolicyVersion", &[("PolicyArn", arn), ("VersionId", &version)]).await?;
        Ok(text_of(self.parsed(&xml)?.root(), "Document").map(decoded).unwrap_or_default())
    }

    async fn delete(&self, user: &str, name: &str) -> Result<(), Fault> {
        match self.client.iam("DeleteUserPolicy", &[("UserName", user), ("PolicyName", name)]).await {
            Err(refusal) if refusal.code != "NoSuchEntity" => Err(refusal.fault),
            _ => Ok(()),
        }
    }

    fn entry(&self, policy: Node) -> Option<Entry> {
        let name = text_of(policy, "PolicyName")?;
        let [grant, mark, service] =
            name.strip_prefix(NAME_PREFIX)?.splitn(3, '.').collect::<Vec<_>>().try_into().ok()?;
        if self.mark.0.is_some() && mark != self.short_mark() {
            return None;
        }
        let user = text_of(policy.parent()?.parent()?, "UserName")?;
        let document = decoded(text_of(policy, "PolicyDocument")?);
        let ends: BTreeSet<_> =
            document["Statement"].as_array()?.iter().map(|it| it["Condition"][BEFORE][NOW].as_str()).collect();
        let end = ends.first().copied().flatten().filter(|_| ends.len() == 1);
        Some(Entry {
            name: format!("{user}/{name}"),
            scope: None,
            grant: Some(grant.parse().ok()?),
            service: service.parse().ok(),
            expires_at: end.and_then(|end| end.parse().ok()),
            content: json!([user.to_lowercase(), end]),
        })
    }
}

/// IAM gives policies percent-encoded.
fn decoded(document: &str) -> Value {
    serde_json::from_str(document)
        .or_else(|_| serde_json::from_str(&percent_decode_str(document).decode_utf8_lossy()))
        .unwrap_or_default()
}

fn to_the_second(time: Time) -> String {
    format!("{:.0}", time.timestamp())
}

/// The error completes a sentence about the policy.
fn ending(mut policy: Value, at: Time) -> Result<Value, String> {
    let mut statements = match policy.get_mut("Statement").map(Value::take) {
        Some(Value::Array(statements)) => statements,
        one => Vec::from_iter(one),
    };
    if statements.is_empty() {
        return Err("has no statements".to_owned());
    }
    for statement in &mut statements {
        let is_table = |value: &Value| value.is_object() || value.is_null();
        let dates = &statement["Condition"][BEFORE];
        let has_an_end = dates.as_object().is_some_and(|keys| keys.keys().any(|key| key.eq_ignore_ascii_case(NOW)));
        if !statement.is_object() || !is_table(&statement["Condition"]) || !is_table(dates) || has_an_end {
            return Err("has a statement that cannot take an end time".to_owned());
        }
        statement["Condition"][BEFORE][NOW] = to_the_second(at).into();
    }
    policy["Statement"] = statements.into();
    match policy.to_string().len() {
        size if size > ROOM => {
            Err(format!("would take {size} characters inline, and AWS allows {ROOM}; offer it through Identity Center"))
        }
        _ => Ok(policy),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_statement_ends_and_keeps_its_own_conditions() {
        let (at, mfa) = (Time::from_millis(1_999), json!({ "aws:MultiFactorAuthPresent": "true" }));
        let copy = ending(json!({ "Statement": { "Effect": "Allow", "Condition": { "Bool": mfa } } }), at).unwrap();
        assert_eq!(copy["Statement"][0]["Condition"], json!({ "Bool": mfa, BEFORE: { NOW: "1970-01-01T00:00:01Z" } }));
        let ended = json!([{ "Condition": { BEFORE: { "AWS:currenttime": "2030-01-01" } } }]);
        for statements in
            [json!([]), json!(["text"]), json!([{ "Condition": [] }]), ended, json!([{ "Action": "a".repeat(ROOM) }])]
        {
            assert!(ending(json!({ "Statement": statements }), at).is_err(), "{statements}");
        }
        assert_eq!(decoded("%7B%22a%22%3A%201%7D"), json!({ "a": 1 }));
    }

    #[test]
    fn a_policy_has_2048_characters() {
        let with = |size: usize| ending(json!({ "Statement": [{ "Action": "a".repeat(size) }] }), Time::from_millis(0));
        let room = 2_048 - with(0).unwrap().to_string().len();
        with(room).unwrap();
        assert!(with(room + 1).unwrap_err().contains("2049 characters inline, and AWS allows 2048"));
    }
}
