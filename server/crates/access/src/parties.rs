//! The requesters and the services of a whole list, read at once.

use std::collections::BTreeSet;

use lockhouse_domain::{Result, ServiceId, UserId};
use lockhouse_kernel::{
    Ctx, Scope,
    catalogue::{self, ServiceSpec},
    identity::User,
    sql,
};

#[derive(Default)]
pub struct Parties {
    requesters: Vec<User>,
    specs: Vec<ServiceSpec>,
}

impl Parties {
    pub async fn load(ctx: &Ctx, pairs: Vec<(UserId, ServiceId)>) -> Result<Self> {
        if pairs.is_empty() {
            return Ok(Self::default());
        }
        let (requesters, services): (BTreeSet<_>, Vec<_>) = pairs.into_iter().unzip();
        let requesters = sql("SELECT * FROM users").push_in(" WHERE id", &requesters).all(ctx.db()).await?;
        Ok(Self { requesters, specs: catalogue::specs(ctx, &Scope::Only(services)).await? })
    }

    pub fn of(&self, requester: &UserId, service: &ServiceId) -> Option<(&User, &ServiceSpec)> {
        self.requesters
            .iter()
            .find(|user| user.id == *requester)
            .zip(self.specs.iter().find(|spec| spec.id == *service))
    }
}
