use lockhouse_domain::{Error, Period, Result, WorkspaceId, WorkspaceName, random_word};
use lockhouse_execution::check_branch;
use lockhouse_kernel::{
    Audit, Ctx, Json, Permission,
    catalogue::environments::{self, Class},
    sql,
};

use super::{Sandbox, Tend};
use crate::{
    variables,
    workspaces::{self, Automation, Workspace, credential},
};

const USUAL_TTL: Period = Period::days(3);
const USUAL_GRACE: Period = Period::days(1);

#[derive(Default)]
pub struct NewSandbox {
    pub name: Option<WorkspaceName>,
    /// By default, its source's.
    pub branch: Option<String>,
    pub environment: Option<String>,
    pub ttl: Option<Period>,
    pub grace: Option<Period>,
}

fn within(field: &str, asked: Option<Period>, usual: Period, most: Period) -> Result<Period> {
    match asked {
        Some(asked) if asked > most => {
            Err(Error::invalid(field, format!("the {field} of a sandbox can be at most {most}"))
                .hint(format!("an admin sets that with sandboxes.max_{field}")))
        }
        asked => Ok(asked.unwrap_or(usual.min(most))),
    }
}

pub async fn create(ctx: &Ctx, source: &WorkspaceName, new: NewSandbox) -> Result<Workspace> {
    let (user, limits, vault) = (ctx.user()?, &ctx.kernel().config().sandboxes, ctx.kernel().vault());
    let mut tx = ctx.begin().await?;
    let source = workspaces::authorized(ctx, &mut tx, source, Permission::Apply).await?;
    if let Some(sandbox) = &source.sandbox {
        return Err(Error::conflict(format!("{} is a sandbox itself", source.name))
            .hint(format!("copy its source, {}", sandbox.source)));
    }
    let environment = environments::get(&mut tx, new.environment.as_deref().unwrap_or("test")).await?;
    if environment.class != Class::Test {
        return Err(Error::invalid(
            "environment",
            format!(
                "a sandbox is applied without review, so it needs a test environment, which {} is not",
                environment.name
            ),
        ));
    }
    new.branch.as_deref().map(check_branch).transpose()?;
    let expires_at = ctx.now() + within("ttl", new.ttl, USUAL_TTL, limits.max_ttl)?;
    let destroy_at = expires_at + within("grace", new.grace, USUAL_GRACE, limits.max_grace)?;
    let all: Vec<Json<Sandbox>> =
        sql("SELECT sandbox FROM workspaces WHERE sandbox IS NOT NULL").column(&mut tx).await?;
    if all.iter().filter(|it| it.owner_id == user.id && it.destroyed_at.is_none()).count()
        >= limits.max_per_person.into()
    {
        let error = Error::conflict(format!("one person can have at most {} sandboxes", limits.max_per_person));
        return Err(error.hint("destroy and delete one first; see them: lockhouse sandbox list"));
    }
    let name = new.name.map_or_else(|| format!("{:.50}-sb-{}", source.name, random_word(5)).parse(), Ok)?;
    workspaces::claim_name(&mut tx, &name).await?;
    let sandbox = Sandbox {
        source: source.name.to_string(),
        owner: user.name.to_string(),
        owner_id: user.id.clone(),
        expires_at,
        destroy_at,
        notices: 0,
        clean_up: None,
        awaits_outcome: false,
        attempts: 0,
        problem: None,
        retry_at: None,
        destroyed_at: None,
    };
    let mut workspace = Workspace {
        id: WorkspaceId::random(),
        name,
        fabric: None,
        tags: Json::default(),
        state_only: false,
        state_readers: Json::default(),
        managed_by: None,
        // As with variables: unreviewed code must not reach production's network.
        pool: if source.environment == environment.name {
            source.pool.clone()
        } else {
            crate::pools::DEFAULT.to_owned()
        },
        environment: environment.name,
        description: format!("Sandbox of {} for {}", source.name, user.name),
        branch: new.branch.or(source.branch.clone()),
        require_other_confirmer: false,
        // The backend that the code names holds its source's state.
        starts_empty: true,
        automation: Json(Automation::none()),
        sandbox: Some(Json(sandbox)),
        created_by: user.name.to_string(),
        created_at: ctx.now(),
        ..source.clone()
    };
    credential::set(vault, &mut workspace, credential::of(vault, &source)?)?;
    workspaces::store::save(&mut tx, &workspace).await?;
    let copies_variables = source.environment == workspace.environment;
    if copies_variables {
        variables::store::copy(&mut tx, &source.id, &workspace.id).await?;
    }
    tx.enqueue(&Tend { workspace: workspace.id.clone() }).await?;
    let entry = Audit::new("sandbox.created", &workspace.name)
        .service(&workspace.service)
        .with("source", &source.name)
        .with("branch", &workspace.branch);
    tx.commit(
        entry
            .with("environment", &workspace.environment)
            .with("expires_at", expires_at)
            .with("destroy_at", destroy_at)
            .with("copied_variables", copies_variables),
    )
    .await?;
    Ok(workspace)
}

pub async fn list(ctx: &Ctx) -> Result<Vec<Workspace>> {
    let query = sql("SELECT * FROM workspaces WHERE sandbox IS NOT NULL AND");
    let mut found: Vec<Workspace> = ctx.scope(Permission::Read).limit(query, "service").all(ctx.db()).await?;
    found.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}
