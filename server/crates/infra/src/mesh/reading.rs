//! What the audits found. A person sees their services' namespaces; a reader of the mesh's own service sees all.

use lockhouse_domain::{Error, Result, ServiceId, Time, text::quoted};
use lockhouse_kernel::{Ctx, Json, Permission, Scope, catalogue, config::Mesh, db::Sql, sql};
use lockhouse_mesh_rules::{Finding, picture};

use super::named;

const MOST_REFUSALS: i64 = 200;

pub struct Summary {
    pub name: String,
    pub service: ServiceId,
    pub audited_at: Option<Time>,
    pub audit_error: Option<String>,
    pub objects: i64,
    /// These two count only what the caller may see.
    pub errors: i64,
    pub warnings: i64,
}

#[derive(sqlx::FromRow)]
pub struct Refusal {
    pub service: ServiceId,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub refused_at: Time,
    pub writer: String,
    pub operation: String,
    /// With spaces between them.
    pub rules: String,
    pub message: String,
}

#[derive(sqlx::FromRow)]
pub struct ListedHost {
    pub service: ServiceId,
    pub namespace: String,
    pub host: String,
    pub routes: i64,
    pub subsets: i64,
    /// A route leads to a subset that is missing.
    pub is_broken: bool,
}

/// Appends to a query that ends in `WHERE` or `AND`.
fn visible(ctx: &Ctx, mesh: &Mesh, query: Sql, service: Option<&ServiceId>) -> Sql {
    let scope = if ctx.can(Permission::Read, &mesh.service) { Scope::All } else { ctx.scope(Permission::Read) };
    scope.limit(query, "service").push_bind(" AND mesh = ", &mesh.name).push_if(" AND service = ", service)
}

/// The same, for a service that must exist: a misspelt one would read as clean.
async fn narrowed(ctx: &Ctx, name: &str, query: Sql, service: Option<&ServiceId>) -> Result<Sql> {
    let mesh = named(ctx, name)?;
    if let Some(service) = service.filter(|it| **it != mesh.service) {
        catalogue::spec(ctx.db(), service).await?;
    }
    Ok(visible(ctx, mesh, query, service))
}

pub async fn summary(ctx: &Ctx, name: &str) -> Result<Summary> {
    let mesh = named(ctx, name)?;
    let state = sql("SELECT audited_at, audit_error, objects FROM meshes WHERE name = $1").bind(name);
    let (audited_at, audit_error, objects): (_, Option<String>, _) = state.one(ctx.db()).await?;
    let sums = sql("SELECT CAST(COALESCE(SUM(errors), 0) AS BIGINT), CAST(COALESCE(SUM(warnings), 0) AS BIGINT)
                    FROM mesh_namespaces WHERE");
    let (errors, warnings) = visible(ctx, mesh, sums, None).one(ctx.db()).await?;
    let audit_error = audit_error.map(|cause| match ctx.can(Permission::Read, &mesh.service) {
        true => cause,
        false => format!("the owners of {} can see why", mesh.service),
    });
    Ok(Summary {
        name: mesh.name.clone(),
        service: mesh.service.clone(),
        audited_at,
        audit_error,
        objects,
        errors,
        warnings,
    })
}

pub async fn summaries(ctx: &Ctx) -> Result<Vec<Summary>> {
    let mut all = Vec::new();
    for mesh in &ctx.kernel().config().meshes {
        all.push(summary(ctx, &mesh.name).await?);
    }
    Ok(all)
}

/// Errors first, then by service.
pub async fn findings(ctx: &Ctx, name: &str, service: Option<&ServiceId>) -> Result<Vec<(ServiceId, Finding)>> {
    let query = sql("SELECT service, findings FROM mesh_namespaces WHERE errors + warnings > 0 AND");
    let query = narrowed(ctx, name, query, service).await?.push(" ORDER BY service, namespace");
    let rows: Vec<(ServiceId, Json<Vec<Finding>>)> = query.all(ctx.db()).await?;
    let mut all: Vec<_> = rows
        .into_iter()
        .flat_map(|(service, Json(found))| found.into_iter().map(move |it| (service.clone(), it)))
        .collect();
    all.sort_by_key(|(_, it)| it.severity);
    Ok(all)
}

/// The newest 200, newest first.
pub async fn refusals(ctx: &Ctx, name: &str, service: Option<&ServiceId>) -> Result<Vec<Refusal>> {
    let query = narrowed(ctx, name, sql("SELECT * FROM mesh_refusals WHERE"), service).await?;
    query.push_bind(" ORDER BY refused_at DESC, id LIMIT ", MOST_REFUSALS).all(ctx.db()).await
}

pub async fn hosts(ctx: &Ctx, name: &str, service: Option<&ServiceId>) -> Result<Vec<ListedHost>> {
    let query = sql("SELECT service, namespace, host, routes, subsets, is_broken
                     FROM mesh_hosts JOIN mesh_namespaces USING (mesh, namespace) WHERE");
    narrowed(ctx, name, query, service).await?.push(" ORDER BY is_broken DESC, namespace, host").all(ctx.db()).await
}

/// Also gives its service, and the findings about the objects that configure it.
pub async fn host(
    ctx: &Ctx,
    name: &str,
    namespace: &str,
    host: &str,
) -> Result<(ServiceId, picture::Host, Vec<Finding>)> {
    let mesh = named(ctx, name)?;
    let query = sql("SELECT service, picture, findings FROM mesh_hosts JOIN mesh_namespaces USING (mesh, namespace)
                     WHERE mesh = $1 AND namespace = $2 AND host = $3");
    let found =
        query.bind(name).bind(namespace.replace('\0', "")).bind(host.replace('\0', "")).optional(ctx.db()).await?;
    let (service, Json(picture), Json(mut findings)): (ServiceId, Json<picture::Host>, Json<Vec<Finding>>) = found
        .ok_or_else(|| {
            Error::not_found(format_args!("host {} of the namespace {}", quoted(host), quoted(namespace)))
                .hint("see them: lockhouse mesh hosts")
        })?;
    if !ctx.can(Permission::Read, &mesh.service) {
        ctx.authorize(Permission::Read, &service)?;
    }
    findings.retain(|it| picture.objects.contains(&it.object()));
    Ok((service, picture, findings))
}
