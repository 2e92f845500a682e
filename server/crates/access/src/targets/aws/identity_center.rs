//! AWS IAM Identity Center: an account assignment, shared by all the grants that give one person the same thing.

use std::collections::{BTreeSet, HashMap};

use async_trait::async_trait;
use lockhouse_domain::{GrantId, Period};
use lockhouse_kernel::{Json, config, db::Db};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{
    assignments::{self, Change, Share},
    client::Client,
};
use crate::targets::{Binding, Entry, Fault, Probe, Target, real_time};

/// How long a change may stay unconfirmed before it counts as failed or, if it got no answer, as lost.
const PATIENCE: Period = Period::minutes(2);

pub(in crate::targets) struct IdentityCenter {
    client: Client,
    db: Db,
    /// ARNs by name. A permission set cannot be renamed.
    permission_sets: Mutex<HashMap<String, String>>,
}

#[async_trait]
impl Target for IdentityCenter {
    async fn put(&self, binding: &Binding) -> Result<(), Fault> {
        let (share, was_stored) = match assignments::of_grant(&self.db, &binding.grant).await? {
            Some(share) => (share, true),
            None => (self.new_share(binding).await.map_err(Fault::harmless)?, false),
        };
        let is_assigned = self
            .is_assigned_once_settled(&share)
            .await
            .map_err(|fault| Fault { may_have_written: was_stored, ..fault })?;
        let alike = share.all_alike(&self.db).await?;
        let standing = is_assigned && alike.iter().all(|other| other.standing);
        let share = Share { standing, expires_at: binding.expires_at, change: None, ..share };
        let assign = async {
            for other in alike.into_iter().filter(|other| other.standing != standing) {
                Share { standing, ..other }.save(&self.db).await?;
            }
            share.save(&self.db).await?;
            if is_assigned { Ok(()) } else { self.change(share, true).await }
        };
        // The share is stored from here on, and only a removal clears it.
        assign.await.map_err(Fault::in_doubt)
    }

    async fn remove(&self, binding: &Binding) -> Result<(), Fault> {
        self.end_share(&binding.grant).await
    }

    async fn list(&self, _scopes: &BTreeSet<String>, unseen: &mut Vec<Fault>) -> Result<Vec<Entry>, Fault> {
        let (mut entries, mut assigned) = (Vec::new(), HashMap::new());
        for share in assignments::of_target(&self.db, &self.client.config.name).await? {
            let place = (share.account.clone(), share.permission_set.clone());
            if !assigned.contains_key(&place) {
                let users = match self.assigned_users(&share.account, &share.permission_set).await {
                    // AWS refused this account alone. Its grants then count as missing, and show the cause when retried.
                    Err(fault) if fault.cause.contains("ResourceNotFound") || fault.cause.contains("AccessDenied") => {
                        unseen.push(fault);
                        Vec::new()
                    }
                    users => users?,
                };
                assigned.insert(place.clone(), users);
            }
            entries.push(Entry {
                name: share.grant_id.to_string(),
                content: json!([assigned[&place].contains(&share.principal), share.expires_at]),
                scope: Some(share.account),
                grant: Some(share.grant_id),
                service: Some(share.service_id),
                expires_at: Some(share.expires_at),
            });
        }
        if entries.is_empty() {
            // With nothing to compare, this still shows whether AWS answers.
            self.admin("ListPermissionSets", json!({ "MaxResults": 1 })).await?;
        }
        Ok(entries)
    }

    fn content(&self, binding: &Binding) -> Value {
        json!([true, binding.expires_at])
    }

    async fn remove_entry(&self, entry: &Entry) -> Result<(), Fault> {
        self.end_share(&entry.name.parse()?).await
    }

    async fn probe(&self, scopes: &BTreeSet<String>) -> Result<Vec<Probe>, Fault> {
        let mut probes =
            vec![Probe::new("list permission sets", Ok(self.admin("ListPermissionSets", json!({})).await?))];
        for name in &self.client.config.allowed_roles {
            let found = self.permission_set(name).await;
            for (account, arn) in scopes.iter().zip(found.iter().cycle()) {
                probes.push(Probe::new(
                    format!("list who has {name} in {account}"),
                    self.assigned_users(account, arn).await,
                ));
            }
            probes.push(Probe::new(format!("find {name}"), found));
        }
        Ok(probes)
    }
}

impl IdentityCenter {
    pub fn new(config: &config::Target, db: &Db) -> Self {
        Self { client: Client::new(config), db: db.clone(), permission_sets: Mutex::default() }
    }

    async fn admin(&self, action: &str, mut body: Value) -> Result<Value, Fault> {
        body["InstanceArn"] = json!(self.client.config.instance_arn);
        Ok(self.client.json("sso", action, &body).await?)
    }

    async fn pages(&self, action: &str, mut body: Value, field: &str) -> Result<Vec<Value>, Fault> {
        let mut items = Vec::new();
        loop {
            let page = self.admin(action, body.clone()).await?;
            items.extend(page[field].as_array().into_iter().flatten().cloned());
            match page["NextToken"].as_str().filter(|token| !token.is_empty()) {
                Some(token) => body["NextToken"] = token.into(),
                None => return Ok(items),
            }
        }
    }

    async fn new_share(&self, binding: &Binding) -> Result<Share, Fault> {
        let config = &self.client.config;
        let user = json!({ "AttributePath": "userName", "AttributeValue": config.subject(binding.holder.as_str()) });
        let query =
            json!({ "IdentityStoreId": config.identity_store_id, "AlternateIdentifier": { "UniqueAttribute": user } });
        let found = self.client.json("identitystore", "GetUserId", &query).await?;
        Ok(Share {
            grant_id: binding.grant.clone(),
            target: config.name.clone(),
            service_id: binding.service.clone(),
            account: binding.scope().to_owned(),
            permission_set: self.permission_set(&binding.role.role).await?,
            principal: found["UserId"].as_str().unwrap_or_default().to_owned(),
            standing: false,
            expires_at: binding.expires_at,
            change: None,
        })
    }

    async fn permission_set(&self, name: &str) -> Result<String, Fault> {
        let mut known = self.permission_sets.lock().await;
        if !known.contains_key(name) {
            for arn in self.pages("ListPermissionSets", json!({}), "PermissionSets").await? {
                let arn = arn.as_str().unwrap_or_default();
                if !known.contains_key(name) && !known.values().any(|seen| seen == arn) {
                    let described = self.admin("DescribePermissionSet", json!({ "PermissionSetArn": arn })).await?;
                    known.insert(
                        described["PermissionSet"]["Name"].as_str().unwrap_or_default().to_owned(),
                        arn.to_owned(),
                    );
                }
            }
        }
        known
            .get(name)
            .cloned()
            .ok_or_else(|| Fault::new(format!("{} has no permission set named {name}", self.client.config.name)))
    }

    async fn assigned_users(&self, account: &str, permission_set: &str) -> Result<Vec<String>, Fault> {
        let place = json!({ "AccountId": account, "PermissionSetArn": permission_set });
        let found = self.pages("ListAccountAssignments", place, "AccountAssignments").await;
        if found.as_ref().is_err_and(|fault| fault.cause.contains("ResourceNotFound")) {
            // The permission set may have been deleted and made again.
            self.permission_sets.lock().await.clear();
        }
        let users = found?.into_iter().filter(|assignment| assignment["PrincipalType"] == "USER");
        Ok(users.filter_map(|assignment| assignment["PrincipalId"].as_str().map(str::to_owned)).collect())
    }

    /// Whether the assignment exists, once no change to it is under way. A change that lands late could otherwise take
    /// a new grant's access away, or be mistaken for standing access.
    async fn is_assigned_once_settled(&self, share: &Share) -> Result<bool, Fault> {
        let mut unanswered = Vec::new();
        for other in share.all_alike(&self.db).await? {
            match other.change.clone() {
                Some(Json(Change { creates, request_id: Some(id), at })) => {
                    let noun = if creates { "Creation" } else { "Deletion" };
                    let query = json!({ format!("AccountAssignment{noun}RequestId"): id });
                    let said = self.admin(&format!("DescribeAccountAssignment{noun}Status"), query).await?;
                    self.conclude(other, &said[format!("AccountAssignment{noun}Status")], at).await?;
                }
                Some(change) => unanswered.push((other, change)),
                None => {}
            }
        }
        let is_assigned = self.assigned_users(&share.account, &share.permission_set).await?.contains(&share.principal);
        for (other, change) in unanswered {
            if change.creates != is_assigned && real_time() < change.at + PATIENCE {
                return Err(Fault::unfinished("an earlier call got no answer, and may still take effect"));
            }
            Share { change: None, ..other }.save(&self.db).await?;
        }
        Ok(is_assigned)
    }

    async fn conclude(&self, share: Share, status: &Value, since: lockhouse_domain::Time) -> Result<(), Fault> {
        let name = &self.client.config.name;
        if status["Status"] == "IN_PROGRESS" {
            let cause = format!("{name} is still changing the assignment");
            return Err(if real_time() < since + PATIENCE { Fault::unfinished(cause) } else { Fault::new(cause) });
        }
        Share { change: None, ..share }.save(&self.db).await?;
        match status["Status"] == "SUCCEEDED" {
            true => Ok(()),
            false => Err(Fault::new(format!(
                "{name} failed to change the assignment: {}",
                status["FailureReason"].as_str().unwrap_or("no reason given")
            ))),
        }
    }

    async fn change(&self, mut share: Share, creates: bool) -> Result<(), Fault> {
        let (verb, noun) = if creates { ("Create", "Creation") } else { ("Delete", "Deletion") };
        let change = Change { creates, request_id: None, at: real_time() };
        share.change = Some(Json(change.clone()));
        share.save(&self.db).await?;
        let assignment = json!({
            "TargetType": "AWS_ACCOUNT", "TargetId": share.account, "PermissionSetArn": share.permission_set,
            "PrincipalType": "USER", "PrincipalId": share.principal,
        });
        let said = match self.admin(&format!("{verb}AccountAssignment"), assignment).await {
            Err(fault) if !fault.may_have_written => {
                Share { change: None, ..share }.save(&self.db).await?;
                return Err(fault);
            }
            said => said?,
        };
        let (status, since) = (&said[format!("AccountAssignment{noun}Status")], change.at);
        share.change = Some(Json(Change { request_id: status["RequestId"].as_str().map(str::to_owned), ..change }));
        share.save(&self.db).await?;
        self.conclude(share, status, since).await
    }

    async fn end_share(&self, grant: &GrantId) -> Result<(), Fault> {
        let Some(share) = assignments::of_grant(&self.db, grant).await? else { return Ok(()) };
        let is_assigned = self.is_assigned_once_settled(&share).await?;
        if is_assigned && !share.standing && share.all_alike(&self.db).await?.len() == 1 {
            self.change(share.clone(), false).await?;
        }
        Ok(share.delete(&self.db).await?)
    }
}
