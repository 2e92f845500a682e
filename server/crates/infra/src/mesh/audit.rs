//! The periodic pass over a cluster. It finds what slipped past admission, and collects the webhook's refusals.

use std::collections::{BTreeMap, HashMap, HashSet};

use lockhouse_domain::{Error, Period, Result, Time, sha256_hex, text::shortened};
use lockhouse_kernel::{Audit, Ctx, Json, Permission, Tx, config::Mesh, sql};
use lockhouse_mesh::{Cluster, Refusal, Rulebook};
use lockhouse_mesh_rules::{Finding, Inventory, Reading, picture};

use super::{named, ownership::Owners, rulebook};
use crate::Infra;

/// Other writers wait for each portion.
const WRITTEN_AT_ONCE: usize = 100;
const REFUSALS_KEPT_FOR: Period = Period::days(30);

#[derive(Default, serde::Serialize)]
struct Namespace {
    findings: Vec<Finding>,
    hosts: Vec<picture::Host>,
}

/// Audits now. The mesh's summary then has the outcome.
pub async fn now(ctx: &Ctx, infra: &Infra, name: &str) -> Result<()> {
    let mesh = named(ctx, name)?;
    ctx.authorize(Permission::Plan, &mesh.service)?;
    let outcome = run(ctx, infra, mesh).await;
    ctx.begin().await?.commit(Audit::new("mesh.audited", name).service(&mesh.service)).await?;
    outcome
}

/// Never returns. Of several servers, the one that moves the due time does the pass.
pub(super) async fn repeat(infra: &Infra, mesh: &Mesh) {
    let (kernel, ctx) = (&infra.kernel, Ctx::system(&infra.kernel, None));
    loop {
        let claim = sql("UPDATE meshes SET audit_due_at = $1 WHERE name = $2 AND audit_due_at <= $3");
        let next = kernel.now() + mesh.audit_interval;
        if claim.bind(next).bind(&mesh.name).bind(kernel.now()).execute(kernel.db()).await == Ok(1)
            && let Err(error) = run(&ctx, infra, mesh).await
        {
            tracing::warn!(mesh = mesh.name, %error, "cannot audit a mesh");
        }
        kernel.clock().sleep_until(Some(next)).await;
    }
}

async fn run(ctx: &Ctx, infra: &Infra, mesh: &Mesh) -> Result<()> {
    let outcome = pass(ctx, infra, mesh).await;
    let note = sql("UPDATE meshes SET audit_error = $1 WHERE name = $2");
    note.bind(outcome.as_ref().err().map(|error| storable(&error.message, 2_000)))
        .bind(&mesh.name)
        .execute(ctx.db())
        .await?;
    outcome
}

fn storable(text: &str, most: usize) -> String {
    shortened(&text.replace('\0', " "), most)
}

pub(super) async fn cluster(mesh: &Mesh) -> Result<Option<Cluster>> {
    if mesh.manifests.is_some() {
        return Ok(None);
    }
    Cluster::from_file(mesh.kubeconfig.as_deref(), mesh.context.clone()).await.map(Some)
}

pub(super) async fn inventory(mesh: &Mesh, cluster: Option<&Cluster>, rulebook: &Rulebook) -> Result<Inventory> {
    if let Some(cluster) = cluster {
        return cluster.inventory(&rulebook.policy).await;
    }
    let (folders, policy) = (Vec::from_iter(mesh.manifests.clone()), rulebook.policy.clone());
    let read = tokio::task::spawn_blocking(move || {
        let mut reading = Reading::default();
        reading.add_paths(&folders, &policy, None);
        reading.unreadable.pop().map_or(Ok(reading.inventory), |it| Err(Error::unavailable(it.to_string())))
    });
    read.await.map_err(Error::internal)?
}

async fn pass(ctx: &Ctx, infra: &Infra, mesh: &Mesh) -> Result<()> {
    let (rulebook, cluster, started) = (rulebook(&infra.evaluator, mesh)?, cluster(mesh).await?, ctx.now());
    let inventory = inventory(mesh, cluster.as_ref(), &rulebook).await?;
    let mut namespaces: BTreeMap<String, Namespace> = BTreeMap::new();
    for finding in rulebook.lint(&inventory, None, None, started.timestamp()).await? {
        // A place on the server's disk is of no use to anyone who reads it.
        let finding = finding.without_places();
        namespaces.entry(storable(&finding.namespace, 300)).or_default().findings.push(finding);
    }
    for (namespace, hosts) in picture::hosts(&rulebook.policy, &inventory) {
        namespaces.entry(storable(namespace, 300)).or_default().hosts = hosts;
    }
    let owners = Owners::of(ctx.kernel(), mesh).await?;
    save(ctx, mesh, &owners, namespaces).await?;
    let objects = inventory.objects().filter(|it| it.key.kind.is_judged()).count() as i64;
    let done = sql("UPDATE meshes SET audited_at = $1, objects = $2 WHERE name = $3");
    done.bind(started).bind(objects).bind(&mesh.name).execute(ctx.db()).await?;
    match cluster {
        Some(cluster) => save_refusals(ctx, mesh, &owners, cluster.refusals().await?).await,
        None => Ok(()),
    }
}

async fn save(ctx: &Ctx, mesh: &Mesh, owners: &Owners<'_>, namespaces: BTreeMap<String, Namespace>) -> Result<()> {
    let stored = sql("SELECT namespace, digest FROM mesh_namespaces WHERE mesh = $1").bind(&mesh.name);
    let mut stored: HashMap<String, String> = stored.all(ctx.db()).await?.into_iter().collect();
    let mut changes = Vec::new();
    for (name, namespace) in namespaces {
        let digest =
            sha256_hex(&serde_json::to_vec(&(owners.of_namespace(&name), &namespace)).map_err(Error::internal)?);
        if stored.remove(&name).as_ref() != Some(&digest) {
            changes.push((name, Some((namespace, digest))));
        }
    }
    changes.extend(stored.into_keys().map(|gone| (gone, None)));
    for portion in changes.chunks(WRITTEN_AT_ONCE) {
        let mut tx = ctx.begin().await?;
        for (name, contents) in portion {
            sql("DELETE FROM mesh_namespaces WHERE mesh = $1 AND namespace = $2")
                .bind(&mesh.name)
                .bind(name)
                .execute(&mut tx)
                .await?;
            if let Some((namespace, digest)) = contents {
                insert(&mut tx, mesh, owners, name, namespace, digest).await?;
            }
        }
        tx.commit_bookkeeping().await?;
    }
    Ok(())
}

async fn insert(
    tx: &mut Tx,
    mesh: &Mesh,
    owners: &Owners<'_>,
    name: &str,
    found: &Namespace,
    digest: &str,
) -> Result<()> {
    let errors = found.findings.iter().filter(|it| it.is_error()).count() as i64;
    sql("INSERT INTO mesh_namespaces (mesh, namespace, service, errors, warnings, findings, digest) VALUES ($1, $2, $3, $4, $5, $6, $7)")
        .bind(&mesh.name)
        .bind(name)
        .bind(owners.of_namespace(name))
        .bind(errors)
        .bind(found.findings.len() as i64 - errors)
        .bind(Json(&found.findings))
        .bind(digest)
        .execute(&mut *tx)
        .await?;
    for host in &found.hosts {
        sql("INSERT INTO mesh_hosts (mesh, namespace, host, routes, subsets, is_broken, picture)
             VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING")
        .bind(&mesh.name)
        .bind(name)
        .bind(storable(&host.host, 300))
        .bind(host.routes.len() as i64)
        .bind(host.subsets.len() as i64)
        .bind(host.routes.iter().flat_map(|route| &route.targets).any(|to| to.is_missing))
        .bind(Json(host))
        .execute(&mut *tx)
        .await?;
    }
    Ok(())
}

async fn save_refusals(ctx: &Ctx, mesh: &Mesh, owners: &Owners<'_>, mut refusals: Vec<Refusal>) -> Result<()> {
    let time = |it: &Refusal| Time::from_millis(it.at.as_millisecond());
    let (oldest, limit) = (refusals.iter().map(time).min().unwrap_or(ctx.now()), ctx.now() - REFUSALS_KEPT_FOR);
    let known = sql("SELECT id FROM mesh_refusals WHERE mesh = $1 AND refused_at >= $2").bind(&mesh.name).bind(oldest);
    let known: HashSet<String> = known.column(ctx.db()).await?.into_iter().collect();
    refusals.retain(|it| !known.contains(&it.id) && time(it) >= limit);
    for portion in refusals.chunks(WRITTEN_AT_ONCE) {
        let mut tx = ctx.begin().await?;
        for it in portion {
            sql("INSERT INTO mesh_refusals (mesh, id, service, kind, namespace, name, refused_at, writer, operation, rules, message)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT DO NOTHING")
            .bind(&mesh.name)
            .bind(&it.id)
            .bind(owners.of_namespace(&it.object.namespace))
            .bind(it.object.kind)
            .bind(&it.object.namespace)
            .bind(&it.object.name)
            .bind(time(it))
            .bind(&it.user)
            .bind(&it.operation)
            .bind(&it.rules)
            .bind(&it.message)
            .execute(&mut tx)
            .await?;
        }
        tx.commit_bookkeeping().await?;
    }
    let forget = sql("DELETE FROM mesh_refusals WHERE mesh = $1 AND refused_at < $2").bind(&mesh.name).bind(limit);
    forget.execute(ctx.db()).await.map(drop)
}
