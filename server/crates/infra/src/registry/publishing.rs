//! One look at a module's repository: each new tag becomes a version, or a problem that is shown.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    time::{Duration, Instant},
};

use lockhouse_domain::{Error, Result, text::shortened};
use lockhouse_execution::{Mirror, Package};
use lockhouse_kernel::{Ctx, Json, blobs, sql};

use super::{Contents, Module, TagProblem, Version, address::version_of, schedule, store};
use crate::{Infra, vcs::unreadable, workspaces::credential};

const MOST_VERSIONS: usize = 1_000;
/// No tag is begun after this, which is less than a job or a call may take. The next look goes on from there.
const LONGEST_LOOK: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub struct Synced {
    /// The versions that this look published, newest first.
    pub published: Vec<String>,
    /// How many tags it had no time for.
    pub left: usize,
}

/// A repository whose tags have just been listed.
pub(super) struct Look {
    mirror: Mirror,
    /// Version, name and commit. Newest first, so that one fetch brings the commits of most others.
    tags: Vec<(semver::Version, String, String)>,
}

impl Look {
    pub async fn open(infra: &Infra, module: &Module) -> Result<Self> {
        let sealed = module.sealed_credential.as_deref();
        let credential = credential::open(infra.kernel.vault(), &module.credential_context(), sealed)?;
        let listed = async {
            let mirror = infra.executor.mirror(infra.forges.source(&module.repo, None, credential).await?).await?;
            Ok((mirror.tags().await?, mirror))
        };
        let advice = "check the repository's address and credential, and that the server can reach it";
        let (tags, mirror) = listed.await.map_err(|failure| unreadable(failure).hint(advice))?;
        let versioned = |(tag, commit): (String, String)| Some((version_of(&tag, &module.tag_prefix)?, tag, commit));
        let mut tags: Vec<_> = tags.into_iter().filter_map(versioned).collect();
        // Of 1.2.3 and v1.2.3, the second comes first.
        tags.sort_by_cached_key(|(version, tag, _)| Reverse((version.clone(), tag.len())));
        tags.truncate(MOST_VERSIONS);
        Ok(Self { mirror, tags })
    }

    /// `excused` are earlier problems, whose tags need not be tried again.
    pub async fn publish(self, ctx: &Ctx, module: &Module, excused: &[TagProblem]) -> Result<Synced> {
        let known = store::versions(ctx.db(), Some(module)).await?;
        let mut known: BTreeMap<_, _> = known.into_iter().map(|it| (it.version.clone(), it)).collect();
        let (started, mut synced, mut problems) = (Instant::now(), Synced::default(), Vec::new());
        let mut has_refused_one = false;
        for (number, tag, commit) in &self.tags {
            let problem = |message: String, is_lasting| TagProblem {
                tag: tag.clone(),
                commit: commit.clone(),
                message: shortened(&message, 1_000),
                is_lasting,
            };
            let earlier = excused.iter().find(|it| it.is_lasting && it.tag == *tag && it.commit == *commit);
            match (known.get(&number.to_string()), earlier) {
                (Some(version), _) => problems.extend(clash(version, tag, commit).map(|why| problem(why, false))),
                (None, Some(earlier)) => problems.push(earlier.clone()),
                _ if !number.build.is_empty() => {
                    problems.push(problem("engines cannot choose a version by what follows its +".to_owned(), true));
                }
                _ if known.len() >= MOST_VERSIONS => {
                    problems.push(problem("the module is at its limit of 1,000 versions".to_owned(), false));
                }
                _ if started.elapsed() > LONGEST_LOOK => synced.left += 1,
                _ => match self.package(module, tag, commit).await {
                    Ok(Ok(package)) => {
                        let version = keep(ctx, module, number.to_string(), (tag, commit), package).await?;
                        synced.published.push(version.version.clone());
                        known.insert(version.version.clone(), version);
                    }
                    Ok(Err(why)) => {
                        has_refused_one = true;
                        problems.push(problem(why, true));
                    }
                    Err(error) => problems.push(problem(error.message, false)),
                },
            }
        }
        let mut tx = ctx.begin().await?;
        let note = sql("UPDATE modules SET synced_at = $1, error = NULL, problems = $2 WHERE id = $3");
        note.bind(ctx.now()).bind(Json(problems)).bind(&module.id).execute(&mut tx).await?;
        if synced.left > 0 {
            // If all its time went on fetches that failed, the next look would do the same, without end.
            let is_stuck = synced.published.is_empty() && !has_refused_one;
            let next = if is_stuck { ctx.now() + ctx.kernel().config().git.poll_interval } else { ctx.now() };
            schedule::look_by(&mut tx, &module.id, next).await?;
        }
        tx.commit_bookkeeping().await?;
        Ok(synced)
    }

    /// The inner error is a fault of the commit.
    async fn package(&self, module: &Module, tag: &str, commit: &str) -> Result<Result<Package, String>> {
        self.mirror.fetch(&format!("refs/tags/{tag}"), commit).await.map_err(unreadable)?;
        let files = self.mirror.module_files(commit, &module.dir).await.map_err(unreadable)?;
        tokio::task::spawn_blocking(move || Package::of(&files?)).await.map_err(Error::internal)
    }
}

/// Looks at the repository. A failure to read it is kept with the module.
pub(super) async fn look(ctx: &Ctx, infra: &Infra, module: &Module, excused: &[TagProblem]) -> Result<Synced> {
    match Look::open(infra, module).await {
        Ok(look) => look.publish(ctx, module, excused).await,
        Err(error) => {
            let note = sql("UPDATE modules SET synced_at = $1, error = $2 WHERE id = $3");
            note.bind(ctx.now()).bind(&error.message).bind(&module.id).execute(ctx.db()).await?;
            Err(error)
        }
    }
}

fn clash(version: &Version, tag: &str, commit: &str) -> Option<String> {
    let Version { version: number, tag: first, commit: published, .. } = version;
    match (published == commit, first == tag) {
        (true, _) => None,
        (false, true) => {
            Some(format!("the tag has moved to {commit:.10}, and {number} stays as published from {published:.10}"))
        }
        (false, false) => Some(format!("{number} is already published from the tag {first}, at another commit")),
    }
}

async fn keep(ctx: &Ctx, module: &Module, number: String, from: (&str, &str), package: Package) -> Result<Version> {
    let blob = blobs::write(ctx.kernel(), &package.archive).await?;
    let version = Version {
        module_id: module.id.clone(),
        version: number,
        tag: from.0.to_owned(),
        commit: from.1.to_owned(),
        blob_id: blob.id,
        size: blob.size,
        sha256: blob.sha256,
        published_at: ctx.now(),
    };
    let mut tx = ctx.begin().await?;
    let now = store::by_id(&mut tx, &module.id).await?;
    if now.is_none_or(|now| (&now.repo, &now.dir, &now.tag_prefix) != (&module.repo, &module.dir, &module.tag_prefix)) {
        return Err(Error::conflict(format!("{} was changed or removed while its tags were read", module.address)));
    }
    let contents = Contents { readme: package.readme, interface: package.interface };
    // Another server may have been quicker.
    if store::insert_version(&mut tx, &version, &contents).await? {
        blobs::keep(&mut tx, &version.blob_id).await?;
        let entry = module.entry("module.published").with("version", &version.version).with("tag", &version.tag);
        tx.commit(entry.with("commit", &version.commit).with("sha256", &version.sha256)).await?;
    }
    Ok(version)
}
