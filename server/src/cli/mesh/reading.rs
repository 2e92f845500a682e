//! What the server knows of a mesh: findings, refusals, hosts, health and reviews.

use clap::{Args, Subcommand};
use lockhouse_api::{
    Client,
    changes::Differences,
    mesh::{Mesh, MeshFilter, MeshFinding, MeshHealthQuery, MeshHost, MeshReviewDetail, ProbeMeasure},
};
use lockhouse_domain::Error;

use super::WhichMesh;
use crate::cli::{
    changes,
    connection::connect,
    console::{Console, Exit, Outcome, wrong_usage},
    table::{cell, table, yes_or_no},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the meshes, with their last audits
    List,
    /// Audit a mesh now (its owners)
    Audit(WhichMesh),
    /// List what the last audit found; exits with 1 if any is an error
    Findings(Narrowed),
    /// List the changes that the webhook refused
    Refusals(Narrowed),
    /// List the hosts that have routes or subsets
    Hosts(Narrowed),
    /// Show a host's routes and subsets
    Host {
        /// In full
        host: String,
        /// Needed only if several namespaces configure it
        #[arg(long, short, value_name = "NS")]
        namespace: Option<String>,
        #[command(flatten)]
        which: WhichMesh,
    },
    /// Show how the probes fare; exits with 1 unless all are healthy
    Health {
        /// How far back the series in --json reach [default: 1h]
        #[arg(long, value_name = "D")]
        range: Option<String>,
        #[command(flatten)]
        which: WhichMesh,
    },
    /// List the open pull requests that touch a mesh, or show one's review
    Reviews {
        /// A pull request's id
        pull: Option<String>,
        #[command(flatten)]
        which: WhichMesh,
    },
}

#[derive(Args)]
pub struct Narrowed {
    /// Only this service's namespaces
    #[arg(long, value_name = "ID")]
    service: Option<String>,
    #[command(flatten)]
    which: WhichMesh,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = &connect()?;
        match self {
            Self::List => {
                let meshes = client.meshes().await?;
                console.print(&meshes, || describe_meshes(&meshes))
            }
            Self::Audit(which) => {
                let mesh = client.audit_mesh(&which.name(client).await?).await?;
                console.print(&mesh, || describe_meshes(std::slice::from_ref(&mesh)))
            }
            Self::Findings(Narrowed { service, which }) => {
                findings(client, &which.name(client).await?, service, console).await
            }
            Self::Refusals(Narrowed { service, which }) => {
                let found = client.mesh_refusals(&which.name(client).await?, &MeshFilter { service }).await?;
                let rows = found.iter().map(|it| {
                    let change = format!("{} {} {}/{}", it.operation.to_lowercase(), it.kind, it.namespace, it.name);
                    [it.at.to_string(), it.service.clone(), it.user.clone(), change, it.rules.join(", ")]
                });
                console.print(&found, || {
                    table(["AT", "SERVICE", "USER", "CHANGE", "RULES"], rows, "No change was refused lately.")
                })
            }
            Self::Hosts(Narrowed { service, which }) => {
                let found = client.mesh_hosts(&which.name(client).await?, &MeshFilter { service }).await?;
                let rows = found.iter().map(|it| {
                    let [routes, subsets] = [it.route_count, it.subset_count].map(|count| count.to_string());
                    [it.host.clone(), it.namespace.clone(), it.service.clone(), routes, subsets, yes_or_no(it.broken)]
                });
                console.print(&found, || {
                    table(
                        ["HOST", "NAMESPACE", "SERVICE", "ROUTES", "SUBSETS", "BROKEN"],
                        rows,
                        "There is no host that you may see.",
                    )
                })
            }
            Self::Host { host, namespace, which } => {
                let mesh = which.name(client).await?;
                let namespace = match namespace {
                    Some(namespace) => namespace,
                    None => only_namespace(client, &mesh, &host).await?,
                };
                let found = client.mesh_host(&mesh, &namespace, &host).await?;
                console.print(&found, || describe_host(&found))
            }
            Self::Health { range, which } => {
                let health = client.mesh_health(&which.name(client).await?, &MeshHealthQuery { range }).await?;
                let rows = health
                    .scenarios
                    .iter()
                    .map(|it| [it.name.clone(), it.status.clone(), describe_measure(it.measure.as_ref())]);
                console.print(&health, || {
                    table(["SCENARIO", "STATUS", "LATELY"], rows, "Unknown: no probe has reported.")
                })?;
                health.error.iter().for_each(|cause| console.note(&format!("warning: {cause}")));
                let is_healthy =
                    !health.scenarios.is_empty() && health.scenarios.iter().all(|it| it.status == "healthy");
                Ok(if is_healthy { Exit::Done } else { Exit::Failed })
            }
            Self::Reviews { pull: Some(pull), which } => {
                let review = client.mesh_review(&which.name(client).await?, &pull).await?;
                console.print(&review, || describe_review(&review))
            }
            Self::Reviews { pull: None, which } => {
                let found = client.mesh_reviews(&which.name(client).await?).await?;
                let rows = found
                    .iter()
                    .map(|it| [it.id.clone(), it.title.clone(), yes_or_no(!it.failed), it.headline.clone()]);
                console.print(&found, || {
                    table(["ID", "TITLE", "PASSES", "REVIEW"], rows, "No open pull request touches the mesh.")
                })
            }
        }
    }
}

async fn findings(client: &Client, mesh: &str, service: Option<String>, console: Console) -> Outcome {
    let found = client.mesh_findings(mesh, &MeshFilter { service }).await?;
    // An empty list from a mesh that was never read must not pass for a clean one.
    match client.meshes().await?.into_iter().find(|it| it.name == mesh).map(|it| (it.audited_at, it.audit_error)) {
        Some((None, cause)) => {
            return Err(Error::unavailable("no audit of this mesh has finished yet")
                .hint(cause.unwrap_or_else(|| "try again shortly".to_owned()))
                .into());
        }
        Some((Some(at), Some(cause))) => {
            console.note(&format!("warning: this is from {at}; the last audit did not finish: {cause}"))
        }
        _ => {}
    }
    console.print(&found, || if found.is_empty() { "No findings.".to_owned() } else { describe_findings(&found) })?;
    Ok(if found.iter().any(|it| it.severity == "error") { Exit::Failed } else { Exit::Done })
}

async fn only_namespace(client: &Client, mesh: &str, host: &str) -> lockhouse_api::Result<String> {
    let hosts = client.mesh_hosts(mesh, &MeshFilter::default()).await?;
    let mut namespaces: Vec<_> = hosts.into_iter().filter(|it| it.host == host).map(|it| it.namespace).collect();
    match namespaces.len() {
        0 => Err(Error::not_found(format_args!("host {host}")).hint("see them: lockhouse mesh hosts").into()),
        1 => Ok(namespaces.remove(0)),
        _ => Err(wrong_usage(format!("give --namespace one of: {}", namespaces.join(", ")))),
    }
}

fn describe_meshes(meshes: &[Mesh]) -> String {
    let rows = meshes.iter().map(|it| {
        let [objects, errors, warnings] =
            [it.objects, it.errors, it.warnings].map(|count| cell(it.audited_at.as_ref().map(|_| count)));
        [
            it.name.clone(),
            it.service.clone(),
            objects,
            errors,
            warnings,
            cell(it.audited_at.as_ref()),
            cell(it.audit_error.as_ref()),
        ]
    });
    let empty = "The server has no mesh. An admin can add [[meshes]] to its configuration.";
    table(["NAME", "SERVICE", "OBJECTS", "ERRORS", "WARNINGS", "AUDITED", "PROBLEM"], rows, empty)
}

fn describe_findings(findings: &[MeshFinding]) -> String {
    let describe = |it: &MeshFinding| {
        let place = it.file.as_ref().zip(it.line).map(|(file, line)| format!("{file}:{line}"));
        let notes = [
            ("service", cell(it.service.as_ref())),
            ("file", cell(place)),
            ("field", it.field.clone()),
            ("fix", it.fix.clone()),
        ];
        let notes =
            notes.into_iter().filter(|(_, note)| !note.is_empty()).map(|(label, note)| format!("  = {label}: {note}"));
        let lines = [format!("{}[{}]: {} {}/{}: {}", it.severity, it.rule, it.kind, it.namespace, it.name, it.message)]
            .into_iter()
            .chain(notes);
        lines.map(|line| line.replace('\n', " ") + "\n").collect::<String>() + "\n"
    };
    findings.iter().map(describe).collect()
}

fn describe_host(host: &MeshHost) -> String {
    let routes = host.routes.iter().map(|it| {
        let targets = it.targets.iter().map(|to| {
            let share = to.percent.map_or_else(|| "mirror".to_owned(), |it| format!("{it}%"));
            let other = Some(to.host.as_str()).filter(|it| *it != host.host || to.subset.is_none());
            let words = [Some(share.as_str()), other, to.subset.as_deref(), to.missing.then_some("(missing)")];
            words.into_iter().flatten().collect::<Vec<_>>().join(" ")
        });
        let takes = if it.condition.is_empty() { "everything" } else { &it.condition }.to_owned();
        [
            it.name.clone(),
            it.virtual_service.clone(),
            it.gateways.join(", "),
            takes,
            targets.collect::<Vec<_>>().join(", "),
        ]
    });
    let subsets = host
        .subsets
        .iter()
        .map(|it| [it.name.clone(), it.destination_rule.clone(), it.labels.clone(), yes_or_no(it.used)]);
    let routes = table(["ROUTE", "VIRTUALSERVICE", "FROM", "TAKES", "SENDS TO"], routes, "No routes.\n");
    let subsets = table(["SUBSET", "DESTINATIONRULE", "LABELS", "IN USE"], subsets, "No subsets.\n");
    [routes, subsets, describe_findings(&host.findings)].join("\n")
}

fn describe_review(it: &MeshReviewDetail) -> String {
    let said =
        it.errors.iter().map(|it| format!("error: {it}\n")).chain(it.notes.iter().map(|it| format!("note: {it}\n")));
    let changed = changes::describe(&Differences { resources: it.changes.clone(), outputs: Vec::new() });
    format!(
        "{}\n{}\n{}\n{}{changed}",
        it.review.url,
        it.review.headline,
        said.collect::<String>(),
        describe_findings(&it.findings)
    )
}

pub(super) fn describe_measure(measure: Option<&ProbeMeasure>) -> String {
    let Some(it) = measure else { return "no data".to_owned() };
    let latency = it.p99_seconds.map(|seconds| format!(", p99 {:.1} ms", seconds * 1e3)).unwrap_or_default();
    format!("{:.2}% of {:.0} requests{latency}", (it.success * 10_000.0).floor() / 100.0, it.requests)
}
