//! Lints the manifests as they would be after the merge, laid over the cluster's objects.

use std::{collections::BTreeMap, path::Path, time::Duration};

use lockhouse_domain::{Error, Result};
use lockhouse_execution::{Mirror, Snapshot};
use lockhouse_kernel::{
    Ctx,
    config::{LintedFolder, Mesh},
};
use lockhouse_mesh::Rulebook;
use lockhouse_mesh_rules::{Finding, Reading, Source, is_manifest};

use super::{Lint, Proposed, Review};
use crate::{
    Infra,
    mesh::{audit, is_within, rulebook},
    vcs::unreadable,
};

const TIME_FOR_THE_CLUSTER: Duration = Duration::from_secs(20);
const MOST_ERRORS: usize = 20;

pub(super) struct Manifests {
    rulebook: Rulebook,
    base: Reading,
    merged: Reading,
    /// Why each file that was left out was.
    unread: Vec<String>,
}

impl Manifests {
    /// `None` if no manifest is among the changes.
    pub async fn read(
        infra: &Infra,
        mesh: &Mesh,
        proposed: &Proposed<'_>,
        mirror: &Mirror,
        changed: &[String],
    ) -> Result<Option<Self>> {
        let rulebook = rulebook(&infra.evaluator, mesh)?;
        let is_installation =
            |path: &str| proposed.install.is_some_and(|it| !it.dir.is_empty() && is_within(&it.dir, path));
        let folder_of = |path: &str| {
            let has = |folder: &&LintedFolder| {
                let inner = Path::new(path).strip_prefix(&folder.dir).ok();
                let is_passed_over = |it: &Path| {
                    rulebook.policy.excludes(it)
                        || it.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'))
                };
                inner.is_some_and(|inner| !inner.ancestors().any(is_passed_over))
            };
            proposed
                .linted
                .iter()
                .copied()
                .filter(has)
                .max_by_key(|it| it.dir.len())
                .filter(|_| is_manifest(path) && !is_installation(path))
        };
        if changed.iter().all(|path| folder_of(path).is_none()) {
            return Ok(None);
        }
        let is_changed = |path: &str| changed.iter().any(|it| it == path);
        let base = mirror.snapshot(proposed.base, |path| folder_of(path).is_some()).await.map_err(unreadable)?;
        let tree = mirror.merged(proposed.base, proposed.commit).await.map_err(unreadable)?;
        let Snapshot { files: mut merged, left_out: mut too_large, links } = mirror
            .snapshot(tree.as_deref().unwrap_or(proposed.commit), |path| folder_of(path).is_some() && is_changed(path))
            .await
            .map_err(unreadable)?;
        merged.extend(
            base.files.iter().filter(|(path, _)| !is_changed(path)).map(|(path, text)| (path.clone(), text.clone())),
        );
        too_large.extend(base.left_out.into_iter().filter(|path| !is_changed(path)));
        let read = |files: BTreeMap<String, String>| {
            let mut reading = Reading::default();
            for (path, text) in files {
                let namespace = folder_of(&path).and_then(|it| it.namespace.as_deref());
                reading.add(Source::new(&path, text), &rulebook.policy, namespace);
            }
            reading
        };
        let (base, merged) = (read(base.files), read(merged));
        let too_large =
            too_large.iter().map(|path| format!("{path}: is over the limit of 4 MiB a file, or 64 MiB in all"));
        let links = links.keys().filter(|path| folder_of(path).is_some() && is_changed(path));
        let unread =
            too_large.chain(links.map(|path| format!("{path}: is a symbolic link, which is not followed"))).collect();
        Ok(Some(Self { rulebook, base, merged, unread }))
    }

    /// What a stranger's pull request is told names no object of the cluster.
    pub async fn judge(mut self, ctx: &Ctx, mesh: &Mesh, is_fork: bool, review: &mut Review) {
        let broken: Vec<_> = self
            .unread
            .into_iter()
            .chain(self.merged.unreadable.iter().map(ToString::to_string))
            .take(MOST_ERRORS)
            .collect();
        if !broken.is_empty() {
            return review.errors.extend(broken);
        }
        // An object that another hides is not judged, so a pull request may not add one.
        let hides_more = self.merged.replaced.len() > self.base.replaced.len();
        if hides_more { &mut review.errors } else { &mut review.notes }
            .extend(self.merged.replaced.iter().take(MOST_ERRORS).cloned());
        let read = async { audit::inventory(mesh, audit::cluster(mesh).await?.as_ref(), &self.rulebook).await };
        let cluster = match is_fork {
            true => None,
            false => tokio::time::timeout(TIME_FOR_THE_CLUSTER, read).await.ok().and_then(Result::ok),
        };
        if cluster.is_none() {
            review.notes.push("the cluster was not read, so only these files were compared".to_owned());
        }
        self.merged.inventory.hide_deleted_since(&self.base.inventory);
        let (base, now) = (&self.base.inventory, ctx.now().timestamp());
        let linted = async {
            let earlier = self.rulebook.lint(base, None, cluster.as_ref(), now).await?;
            let mut findings = self.rulebook.lint(&self.merged.inventory, Some(base), cluster.as_ref(), now).await?;
            let all = findings.len();
            Finding::keep_new(&mut findings, &earlier);
            Ok::<_, Error>(Lint { objects: self.merged.checked(), earlier_findings: all - findings.len(), findings })
        };
        match linted.await {
            Ok(lint) => review.lint = Some(lint),
            Err(error) => review.errors.push(error.message),
        }
    }
}
