//! Finds the root modules of a repository, and offers a workspace for each.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use lockhouse_domain::{EngineKind, Error, Result, ServiceId, text};
use lockhouse_execution::{Credential, Failure, ModuleGraph, check_branch, is_code_file};
use lockhouse_kernel::{Audit, Ctx, Permission, catalogue, sql};

use super::atlantis;
use crate::{
    Infra,
    workspaces::{AutomationEdit, Edit, Workspace, credential},
};

const MOST_OFFERED: usize = 300;
const TEST_WORDS: &[&str] = &["dev", "development", "test", "testing", "staging", "stage", "qa", "sandbox"];

#[derive(Debug, Clone)]
pub struct Candidate {
    /// Valid, and free.
    pub name: String,
    pub dir: String,
    /// Guessed from the names.
    pub environment: String,
    pub engine: Option<EngineKind>,
    pub engine_version: Option<String>,
    pub plan_pull_requests: bool,
    pub also_watch: Vec<String>,
    pub notes: Vec<String>,
    /// A workspace of the service that already runs this folder.
    pub existing: Option<String>,
}

impl Candidate {
    pub(super) fn at(dir: String) -> Self {
        let (environment, engine, engine_version, also_watch, notes, existing) = Default::default();
        Self {
            name: dir.clone(),
            dir,
            environment,
            engine,
            engine_version,
            plan_pull_requests: true,
            also_watch,
            notes,
            existing,
        }
    }
}

pub struct Survey {
    /// With no credential in it.
    pub repo: String,
    branch: Option<String>,
    credential: Option<Credential>,
    pub from_atlantis: bool,
    pub candidates: Vec<Candidate>,
}

fn ticket_context(ctx: &Ctx, repo: &str) -> String {
    format!("credential of {} for {repo}", ctx.actor_name())
}

impl Survey {
    pub fn settings(&self, candidate: &Candidate) -> Edit {
        let Candidate { dir, environment, engine, engine_version, plan_pull_requests, also_watch, .. } =
            candidate.clone();
        Edit {
            repo: Some(self.repo.clone()),
            branch: Some(self.branch.clone()),
            credential: Some(self.credential.clone()),
            dir: Some(dir),
            environment: Some(environment),
            engine,
            engine_version,
            automation: AutomationEdit {
                plan_pull_requests: Some(plan_pull_requests),
                also_watch: Some(also_watch),
                ..AutomationEdit::default()
            },
            ..Edit::default()
        }
    }

    /// The credential, sealed for this caller and repository, so that a form can carry it to its next step.
    pub fn ticket(&self, ctx: &Ctx) -> Result<String> {
        let sealed = self
            .credential
            .clone()
            .map(|it| credential::seal(ctx.kernel().vault(), &ticket_context(ctx, &self.repo), it))
            .transpose()?;
        Ok(BASE64_STANDARD.encode(sealed.unwrap_or_default()))
    }
}

pub fn credential_in(ctx: &Ctx, repo: &str, ticket: &str) -> Option<Credential> {
    credential::open(ctx.kernel().vault(), &ticket_context(ctx, repo), Some(&BASE64_STANDARD.decode(ticket).ok()?))
        .ok()?
}

/// Runs nothing, and creates nothing.
pub async fn survey(
    ctx: &Ctx,
    infra: &Infra,
    service: &ServiceId,
    repo: &str,
    branch: Option<String>,
    given: Option<Credential>,
) -> Result<Survey> {
    catalogue::spec(ctx.db(), service).await?;
    ctx.authorize(Permission::Manage, service)?;
    let (repo, credential) = credential::with_repository(ctx, &text::line("repo", repo, 2_000)?, given)?;
    branch.as_deref().map(check_branch).transpose()?;
    let unreadable = |failure: Failure| {
        Error::invalid("repo", failure.message).hint("check the address, and give a credential that may read it")
    };
    let mirror = infra
        .executor
        .mirror(infra.forges.source(&repo, None, credential.clone()).await.map_err(unreadable)?)
        .await
        .map_err(unreadable)?;
    let heads = mirror.heads().await.map_err(unreadable)?;
    let (name, commit) = heads.of(branch.as_deref()).ok_or_else(|| {
        Error::invalid("branch", format!("the repository has no branch {}", branch.as_deref().unwrap_or("yet")))
    })?;
    mirror.fetch(&format!("refs/heads/{name}"), commit).await.map_err(unreadable)?;
    let snapshot =
        mirror.snapshot(commit, |path| path == atlantis::FILE || is_code_file(path)).await.map_err(unreadable)?;
    drop(mirror);
    let read = move || {
        (
            snapshot.files.get(atlantis::FILE).map(|text| atlantis::projects(text)).transpose(),
            ModuleGraph::new(&snapshot),
        )
    };
    let (projects, graph) = tokio::task::spawn_blocking(read).await.map_err(Error::internal)?;
    let projects = projects?.filter(|projects| !projects.is_empty());
    let from_atlantis = projects.is_some();
    let mut candidates =
        projects.unwrap_or_else(|| graph.roots().into_iter().map(|dir| Candidate::at(dir.to_owned())).collect());
    if candidates.len() > MOST_OFFERED {
        return Err(Error::invalid("repo", format!("the repository has more than {MOST_OFFERED} root modules"))
            .hint("create its workspaces with a script"));
    }

    let known: Vec<Workspace> = sql("SELECT * FROM workspaces").all(ctx.db()).await?;
    let mut taken: BTreeSet<_> =
        known.iter().map(|it| it.name.as_str().to_lowercase()).chain(["new".to_owned()]).collect();
    let mut alike: Vec<_> = known
        .iter()
        .filter(|it| {
            it.service == *service
                && it.sandbox.is_none()
                && infra.forges.address(&it.repo) == infra.forges.address(&repo)
        })
        .collect();
    for it in &mut candidates {
        let words: Vec<_> = it
            .name
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect();
        let is_test = words.iter().any(|word| TEST_WORDS.contains(&word.as_str()))
            && !words.iter().any(|word| word.starts_with("prod"));
        it.environment = if is_test { "test" } else { catalogue::environments::DEFAULT }.to_owned();
        let own = words.iter().map(String::as_str).filter(|word| *word != service.as_str());
        let stem = format!("{:.58}", [service.as_str()].into_iter().chain(own).collect::<Vec<_>>().join("-"))
            .trim_end_matches(['-', '_', '.'])
            .to_owned();
        it.name = (1..)
            .map(|count| if count == 1 { stem.clone() } else { format!("{stem}-{count}") })
            .find(|name| taken.insert(name.to_lowercase()))
            .unwrap_or(stem);
        it.existing = alike.iter().position(|known| known.dir == it.dir).map(|at| alike.remove(at).name.to_string());
        it.notes.extend(
            graph
                .backend(&it.dir)
                .map(|place| format!("Its state is in {place}. The first plan offers to take that over.")),
        );
        it.notes.extend((!graph.has_module(&it.dir)).then(|| "Its folder holds no .tf file.".to_owned()));
    }
    ctx.begin()
        .await?
        .commit(Audit::new("repository.surveyed", &repo).service(service).with("found", candidates.len()))
        .await?;
    Ok(Survey { repo, branch, credential, from_atlantis, candidates })
}
