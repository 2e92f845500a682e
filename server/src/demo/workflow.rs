//! A sample of each thing that workspaces share: a variable set, a policy set and a module.

use lockhouse_domain::{Result, Secret};
use lockhouse_infra::{
    Infra, Reach,
    policies::{self, Level, NewPolicySet},
    registry::{self, Origin},
    variables::{NewVariable, VariableKind, sets},
};
use lockhouse_kernel::{Ctx, Kernel};

use super::repositories;

/// Once, so that what people change or delete stays that way.
pub async fn create(kernel: &Kernel, infra: &Infra) -> Result<()> {
    let (system, marker) = (Ctx::system(kernel, None), kernel.data_dir().join("demo-sets"));
    if marker.exists() {
        return Ok(());
    }
    std::fs::write(marker, "The demo's variable set, policy set and module have been made.\n")?;
    let reach = Reach { service: Some("payments".parse()?), environment: Some("test".to_owned()) };
    sets::create(&system, "payments-test", "What the ledger needs in a test environment, sandboxes included", reach)
        .await?;
    let (key, value) = ("database_password".to_owned(), Secret::token(""));
    let password = NewVariable { key, kind: VariableKind::Terraform, value, hcl: false, sensitive: true };
    sets::set_variable(&system, "payments-test", password).await?;

    let repo = repositories::folder(kernel).join("modules").display().to_string();
    let origin = Origin { repo: Some(repo), dir: Some("bucket".to_owned()), ..Origin::default() };
    registry::add(&system, infra, &"payments/bucket/demo".parse()?, origin).await?;

    let set = NewPolicySet {
        name: "house-rules".to_owned(),
        level: Level::Overridable,
        reach: Reach::default(),
        repo: repositories::folder(kernel).join("policies").display().to_string(),
        branch: None,
        dir: ".".to_owned(),
        credential: None,
        overriders: vec!["group:payments-leads".parse()?],
    };
    policies::save(&system, infra, set).await.map(drop)
}
