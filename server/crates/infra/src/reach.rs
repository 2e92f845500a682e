//! The workspaces that a variable set or a policy set applies to.

use std::fmt;

use lockhouse_domain::{Result, ServiceId};
use lockhouse_kernel::{
    Audit, Ctx, Permission, Tx,
    catalogue::{self, environments},
    db::Sql,
};

use crate::workspaces::Workspace;

/// `None` stands for all.
#[derive(Debug, Clone, Default, PartialEq, sqlx::FromRow)]
pub struct Reach {
    pub service: Option<ServiceId>,
    pub environment: Option<String>,
}

impl Reach {
    pub(crate) fn covers(&self, workspace: &Workspace) -> bool {
        self.service.as_ref().is_none_or(|service| *service == workspace.service)
            && self.environment.as_ref().is_none_or(|environment| *environment == workspace.environment)
    }

    /// Higher is narrower.
    pub(crate) fn narrowness(&self) -> u8 {
        2 * u8::from(self.service.is_some()) + u8::from(self.environment.is_some())
    }

    /// What is for every service is open to everyone.
    pub(crate) fn is_visible(&self, ctx: &Ctx) -> bool {
        self.service.as_ref().is_none_or(|service| ctx.can(Permission::Read, service))
    }

    pub fn can_manage(&self, ctx: &Ctx) -> bool {
        self.service.as_ref().map_or(ctx.is_admin(), |service| ctx.can(Permission::Manage, service))
    }

    /// `what` completes "only an admin may change …".
    pub(crate) fn authorize(&self, ctx: &Ctx, what: &str) -> Result<()> {
        match &self.service {
            Some(service) => ctx.authorize(Permission::Manage, service),
            None => ctx.authorize_admin(&format!("change {what} that is not limited to one service")),
        }
    }

    pub(crate) async fn check(&self, tx: &mut Tx) -> Result<()> {
        if let Some(service) = &self.service {
            catalogue::spec(&mut *tx, service).await.map_err(|error| error.field("service"))?;
        }
        if let Some(environment) = &self.environment {
            environments::get(tx, environment).await?;
        }
        Ok(())
    }

    /// Limits a statement on `workspaces` that has no `WHERE` yet.
    pub(crate) fn limit(&self, statement: Sql) -> Sql {
        statement
            .push(" WHERE TRUE")
            .push_if(" AND service = ", self.service.as_ref())
            .push_if(" AND environment = ", self.environment.as_ref())
    }

    pub(crate) fn entry(&self, action: &'static str, subject: &str) -> Audit {
        let entry = Audit::new(action, subject).with("environment", &self.environment);
        self.service.iter().fold(entry, |entry, service| entry.service(service))
    }
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.service, &self.environment) {
            (Some(service), Some(environment)) => write!(f, "{service} in {environment}"),
            (Some(service), None) => write!(f, "all of {service}"),
            (None, Some(environment)) => write!(f, "every service in {environment}"),
            (None, None) => f.write_str("every workspace"),
        }
    }
}
