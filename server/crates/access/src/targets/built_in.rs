//! The `lockhouse` target: a permission in Lockhouse itself, on the request's service.

use std::collections::BTreeSet;

use async_trait::async_trait;
use lockhouse_kernel::{
    db::Db,
    temporary_permissions::{self, Held},
};
use serde_json::{Value, json};

use super::{Binding, Entry, Fault, Probe, Target};

pub(super) struct BuiltIn {
    pub db: Db,
}

#[async_trait]
impl Target for BuiltIn {
    async fn put(&self, binding: &Binding) -> Result<(), Fault> {
        let permission = binding.role.permission();
        let held = Held {
            grant_id: binding.grant.clone(),
            user_id: binding.holder_id.clone(),
            service_id: binding.service.clone(),
            permission: permission.ok_or_else(|| Fault::new(format!("{} cannot be granted", binding.role.role)))?,
            expires_at: binding.expires_at,
        };
        temporary_permissions::give(&self.db, &held).await.map_err(|error| Fault::from(error).in_doubt())
    }

    async fn remove(&self, binding: &Binding) -> Result<(), Fault> {
        Ok(temporary_permissions::take(&self.db, &binding.grant).await?)
    }

    async fn list(&self, _scopes: &BTreeSet<String>, _unseen: &mut Vec<Fault>) -> Result<Vec<Entry>, Fault> {
        let entry = |held: Held| Entry {
            name: held.grant_id.to_string(),
            scope: None,
            expires_at: Some(held.expires_at),
            content: json!(held.expires_at),
            grant: Some(held.grant_id),
            service: Some(held.service_id),
        };
        Ok(temporary_permissions::all(&self.db).await?.into_iter().map(entry).collect())
    }

    fn content(&self, binding: &Binding) -> Value {
        json!(binding.expires_at)
    }

    async fn remove_entry(&self, entry: &Entry) -> Result<(), Fault> {
        match &entry.grant {
            Some(grant) => Ok(temporary_permissions::take(&self.db, grant).await?),
            None => Ok(()),
        }
    }

    async fn probe(&self, scopes: &BTreeSet<String>) -> Result<Vec<Probe>, Fault> {
        Ok(vec![Probe::new("read its own database", self.list(scopes, &mut Vec::new()).await)])
    }
}
