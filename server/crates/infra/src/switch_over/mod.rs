//! From unmanaged mode, which depends on nothing, to an identity provider, a forge and PostgreSQL.
//!
//! Everything is checked first. Then one transaction on the new database takes the data and every change.

mod accounts;
mod draft;
mod history;
mod plan;
mod repositories;

pub use draft::{Standing, standing};
use lockhouse_domain::{Error, Result};
use lockhouse_kernel::{
    Audit, Ctx, TomlFile,
    checkup::Check,
    identity::{managed, oidc},
    notices::Occasion,
    relocation::Relocation,
};
pub use plan::LARGEST_PLAN;

use self::plan::Plan;
use crate::Infra;

/// A plan that has been checked against the installation and the outside world.
pub struct Examined {
    pub checks: Vec<Check>,
    accounts: Vec<accounts::Change>,
    moves: Vec<repositories::Move>,
}

/// What a switch-over did.
#[derive(serde::Serialize)]
pub struct Switched {
    pub rows: usize,
    pub accounts: usize,
    pub repositories: usize,
}

/// Changes nothing. `infra` is built on `relocation.present`.
pub async fn examine(relocation: &Relocation<'_>, infra: &Infra, name: &str, text: &str) -> Result<Examined> {
    let (ctx, file) = (Ctx::system(&relocation.present, None), TomlFile::new(name, text).up_to(LARGEST_PLAN));
    if managed::is_on(ctx.db()).await? {
        return Err(Error::conflict("Lockhouse is in managed mode already")
            .hint("start the server with this configuration, then see: lockhouse switch-over status"));
    }
    let plan: Plan = file.parse()?;
    let mut findings = Findings { file: &file, checks: relocation.checks().await? };
    findings.checks.extend(provider(&ctx).await?);
    findings.checks.extend(match ctx.kernel().config().forges.is_empty() {
        true => vec![Check::failed("forge", "the configuration has no [[forges]] table")],
        false => {
            let on_forges: Vec<_> = plan.repositories.iter().filter_map(|it| it.address()).collect();
            infra.forges.checks(&on_forges).await
        }
    });
    if !ctx.kernel().config().channels.iter().any(|it| it.takes(Occasion::EmergencyAdminUsed, None)) {
        let message = "no channel takes emergency_admin.used, so only the audit trail will show that account's use";
        findings.checks.push(Check::warning("channels", message));
    }
    let accounts = accounts::examine(&ctx, infra, &plan.accounts, &mut findings).await?;
    let moves = repositories::examine(&ctx, infra, &plan.repositories, &mut findings).await?;
    Ok(Examined { checks: findings.checks, accounts, moves })
}

impl Examined {
    pub fn has_passed(&self) -> bool {
        !self.checks.iter().any(Check::has_failed)
    }

    pub async fn perform(&self, relocation: &Relocation<'_>) -> Result<Switched> {
        if !self.has_passed() {
            return Err(Error::conflict("a check failed, so nothing was changed"));
        }
        let (accounts, repositories) = (self.accounts.len(), self.moves.len());
        let issuer = relocation.present.config().oidc.as_ref().map(|oidc| &oidc.issuer);
        let entry = Audit::new("installation.switched_over", "lockhouse").with("issuer", issuer);
        let rows =
            relocation.perform(entry.with("accounts", accounts).with("repositories", repositories), async |tx| {
                managed::turn_on(tx).await?;
                accounts::change(tx, &self.accounts).await?;
                repositories::change(tx, &self.moves).await
            });
        Ok(Switched { rows: rows.await?, accounts, repositories })
    }
}

struct Findings<'a> {
    file: &'a TomlFile<'a>,
    checks: Vec<Check>,
}

impl Findings<'_> {
    /// For an error whose field is a key of the plan's table `area[index]`.
    fn refuse(&mut self, area: &'static str, index: usize, error: Error) {
        let key = format!("{area}[{index}].{}", error.field.as_deref().unwrap_or_default());
        let error = self.file.locate(error.field(key.trim_end_matches('.')));
        self.checks.push(Check::refused(area, error));
    }

    /// Says `message` unless something in `area` has failed.
    fn pass(&mut self, area: &'static str, message: String) {
        if !self.checks.iter().any(|check| check.area == area && check.has_failed()) {
            self.checks.push(Check::ok(area, message));
        }
    }
}

async fn provider(ctx: &Ctx) -> Result<Vec<Check>> {
    let config = ctx.kernel().config();
    let Some(settings) = &config.oidc else {
        return Ok(vec![Check::failed("oidc", "the configuration has no [oidc] table")]);
    };
    let Some(public_url) = &config.public_url else {
        return Ok(vec![Check::failed("oidc", "the configuration has no public_url, which sign-in and webhooks need")]);
    };
    let mut all = vec![oidc::Provider::new(ctx.kernel(), settings, public_url)?.check().await];
    if settings.admin_groups.is_empty() {
        all.push(Check::failed("oidc", "oidc.admin_groups is empty, so nobody would sign in as an admin"));
    }
    if settings.username_claim != "email" || settings.trust_unverified_email {
        let claim = &settings.username_claim;
        let risk = format!("an account goes to the first who signs in with its identity as their {claim}");
        all.push(Check::warning("oidc", format!("{risk}; see that the provider does not let people choose that")));
    }
    Ok(all)
}
