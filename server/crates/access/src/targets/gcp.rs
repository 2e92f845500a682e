//! Google Cloud IAM: one conditional binding for each grant, in the project's policy. Google ends it on time.

use std::{collections::BTreeSet, time::Duration};

use async_trait::async_trait;
use futures_util::{StreamExt, future::BoxFuture, stream};
use lockhouse_domain::Time;
use lockhouse_kernel::{
    config,
    outbound::{self, Answer},
};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Binding, Entry, Fault, Mark, Probe, Target, google_token::Tokens};

const API: &str = "https://cloudresourcemanager.googleapis.com";
/// Below this version, a policy's conditions are hidden when it is read and lost when it is written.
const POLICY_VERSION: u8 = 3;
const TRIES_ON_CONFLICT: u32 = 4;
const PROJECTS_AT_ONCE: usize = 8;
const PERMISSIONS: [&str; 2] = ["resourcemanager.projects.getIamPolicy", "resourcemanager.projects.setIamPolicy"];

pub(super) struct Gcp {
    config: config::Target,
    mark: Mark,
    tokens: Tokens,
}

pub(super) fn expression(until: Time) -> String {
    format!("request.time < timestamp(\"{until}\")")
}

pub(super) fn end_of(condition: &Value) -> Option<Time> {
    condition["expression"].as_str()?.strip_prefix("request.time < timestamp(\"")?.strip_suffix("\")")?.parse().ok()
}

pub(super) fn member(config: &config::Target, binding: &Binding) -> Result<String, Fault> {
    match config.subject(binding.holder.as_str()) {
        address if address.contains('@') => Ok(format!("user:{address}")),
        name => Err(Fault::new(format!(
            "Google knows people by address, and {name} is none; an admin can set user_suffix on {}",
            config.name
        ))),
    }
}

#[async_trait]
impl Target for Gcp {
    async fn put(&self, binding: &Binding) -> Result<(), Fault> {
        member(&self.config, binding)?;
        self.set_binding(binding.scope(), &binding.name(), Some(&self.policy_binding(binding))).await
    }

    async fn remove(&self, binding: &Binding) -> Result<(), Fault> {
        self.set_binding(binding.scope(), &binding.name(), None).await
    }

    async fn list(&self, scopes: &BTreeSet<String>, unseen: &mut Vec<Fault>) -> Result<Vec<Entry>, Fault> {
        let reads: Vec<BoxFuture<(&String, Result<Answer, Fault>)>> =
            scopes.iter().map(|project| Box::pin(async move { (project, self.read(project).await) }) as _).collect();
        let (mut entries, mut any_read) = (Vec::new(), false);
        for (project, answer) in stream::iter(reads).buffered(PROJECTS_AT_ONCE).collect::<Vec<_>>().await {
            match answer? {
                answer if answer.is_success() => {
                    entries
                        .extend(bindings(&self.policy(&answer)?).iter().filter_map(|found| self.entry(project, found)));
                    any_read = true;
                }
                // A deleted project reads like this too, and must not hide the others.
                answer if answer.status == 403 => unseen.push(self.refusal(project, "show", &answer)),
                answer => return Err(self.refusal(project, "show", &answer)),
            }
        }
        unseen.pop_if(|_| !any_read).map_or(Ok(entries), Err)
    }

    fn content(&self, binding: &Binding) -> Value {
        content(&self.policy_binding(binding))
    }

    async fn remove_entry(&self, entry: &Entry) -> Result<(), Fault> {
        self.set_binding(entry.scope.as_deref().unwrap_or_default(), &entry.name, None).await
    }

    async fn probe(&self, scopes: &BTreeSet<String>) -> Result<Vec<Probe>, Fault> {
        self.tokens.forget().await;
        let mut probes = vec![Probe::new("get an access token", Ok(self.tokens.get(&self.config).await?))];
        for project in scopes {
            let held = self.call(project, "testIamPermissions", &json!({ "permissions": PERMISSIONS })).await?.json();
            let has_all = PERMISSIONS
                .iter()
                .all(|needed| held["permissions"].as_array().is_some_and(|held| held.contains(&json!(needed))));
            probes.push(Probe::allowed(format!("read and set the policy of {project}"), has_all));
        }
        Ok(probes)
    }
}

impl Gcp {
    pub fn new(config: &config::Target, mark: Mark) -> Self {
        Self { config: config.clone(), mark, tokens: Tokens::default() }
    }

    fn policy_binding(&self, binding: &Binding) -> Value {
        json!({
            "role": binding.role.role,
            "members": [member(&self.config, binding).unwrap_or_default()],
            "condition": { "title": binding.name(), "description": self.mark.line(binding), "expression": expression(binding.expires_at) },
        })
    }

    /// Makes `wanted` the only binding with this title. All the rest of the policy is written back as it was read.
    async fn set_binding(&self, project: &str, title: &str, wanted: Option<&Value>) -> Result<(), Fault> {
        let is_ours = |found: &Value| found["condition"]["title"] == title;
        let is_settled = |policy: &Value| {
            bindings(policy).iter().filter(|found| is_ours(found)).map(content).eq(wanted.map(content))
        };
        for attempt in 0..TRIES_ON_CONFLICT {
            let answer = self.read(project).await?;
            if !answer.is_success() {
                return Err(self.refusal(project, "show", &answer).harmless());
            }
            let mut policy = self.policy(&answer)?;
            if is_settled(&policy) {
                return Ok(());
            }
            let others = bindings(&policy).iter().filter(|found| !is_ours(found));
            policy["bindings"] = others.chain(wanted).cloned().collect();
            policy["version"] = POLICY_VERSION.into();
            let answer = self.call(project, "setIamPolicy", &json!({ "policy": policy })).await?;
            match answer.status {
                409 | 412 => tokio::time::sleep(Duration::from_millis(50 << attempt)).await,
                200 if self.policy(&answer).is_ok_and(|policy| is_settled(&policy)) => return Ok(()),
                200 => {
                    return Err(Fault::new(format!(
                        "{} took the policy of {project}, but not as it was sent",
                        self.config.name
                    ))
                    .in_doubt());
                }
                _ => return Err(self.refusal(project, "set", &answer)),
            }
        }
        Err(Fault::new(format!("others keep changing the policy of {project} at the same time")))
    }

    async fn read(&self, project: &str) -> Result<Answer, Fault> {
        let options = json!({ "options": { "requestedPolicyVersion": POLICY_VERSION } });
        self.call(project, "getIamPolicy", &options).await.map_err(Fault::harmless)
    }

    /// Without its etag, a write would replace the policy blindly.
    fn policy(&self, answer: &Answer) -> Result<Value, Fault> {
        let policy = Some(answer.json()).filter(|policy| policy["etag"].as_str().is_some_and(|etag| !etag.is_empty()));
        policy.ok_or_else(|| Fault::new(format!("{} answered with something other than a policy", self.config.name)))
    }

    async fn call(&self, project: &str, method: &str, body: &Value) -> Result<Answer, Fault> {
        let silence = |silence| Fault::silence(&self.config.name, silence);
        let url = format!(
            "{}/v3/projects/{project}:{method}",
            self.config.endpoint.as_deref().unwrap_or(API).trim_end_matches('/')
        );
        let token = self.tokens.get(&self.config).await?;
        let request = outbound::request(Method::POST, &url).map_err(silence)?.bearer_auth(token.expose()).json(body);
        let answer = outbound::send(request).await.map_err(silence)?;
        if answer.status == 401 {
            self.tokens.forget().await;
        }
        Ok(answer)
    }

    fn refusal(&self, project: &str, verb: &str, answer: &Answer) -> Fault {
        let deed = format!("{verb} the policy of {project}");
        Fault::refusal(&self.config.name, &deed, answer, answer.json()["error"]["message"].as_str().unwrap_or_default())
    }

    fn entry(&self, project: &str, found: &Value) -> Option<Entry> {
        let condition = &found["condition"];
        let (grant, service) = self.mark.read(condition["description"].as_str()?)?;
        let name = condition["title"].as_str()?.to_owned();
        Some(Entry {
            name,
            scope: Some(project.to_owned()),
            grant,
            service,
            expires_at: end_of(condition),
            content: content(found),
        })
    }
}

fn bindings(policy: &Value) -> &[Value] {
    policy["bindings"].as_array().map_or(&[], Vec::as_slice)
}

/// Google may give a member back in another case.
fn content(binding: &Value) -> Value {
    json!([binding["role"], binding["members"].to_string().to_lowercase(), binding["condition"]["expression"]])
}
