//! A policy with the Rego that it names, and a whole pass of both.

use std::{fs, path::Path, sync::Arc};

use jiff::Timestamp;
use lockhouse_domain::{Error, Result};
use lockhouse_mesh_rules::{Finding, Inventory, Policy, Source, View, check};
use lockhouse_policy::{Evaluator, Files, is_policy_file};
use walkdir::WalkDir;

use crate::custom::Custom;

/// Cheap to clone.
#[derive(Clone)]
pub struct Rulebook {
    pub policy: Arc<Policy>,
    rego: Arc<Files>,
    evaluator: Evaluator,
}

fn text_of(file: &Path) -> Result<String> {
    Ok(Source::open(file).map_err(|it| Error::invalid("policy", it.to_string()))?.text().to_owned())
}

impl Rulebook {
    /// Without a file, the default policy.
    pub fn load(file: Option<&Path>, evaluator: Evaluator) -> Result<Self> {
        let policy = match file {
            Some(file) => Policy::parse(&file.display().to_string(), &text_of(file)?, file.parent().unwrap_or(file))?,
            None => Policy::default(),
        };
        let mut rego = Files::new();
        for root in &policy.rego {
            let refuse = |why: &dyn std::fmt::Display| {
                Error::invalid("rego", format!("the policy's rego, {}, {why}", root.display()))
            };
            fs::metadata(root).map_err(|cause| refuse(&format!("cannot be read: {cause}")))?;
            // A mounted ConfigMap has each file a second time, in a hidden folder.
            let is_shown =
                |it: &walkdir::DirEntry| it.depth() == 0 || !it.file_name().to_string_lossy().starts_with('.');
            let count = rego.len();
            for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_shown) {
                let entry = entry.map_err(|cause| refuse(&cause))?;
                // The path of a data file is its place under `data`.
                let path = entry.path().display().to_string();
                let within = entry.path().strip_prefix(root).unwrap_or(root).display().to_string();
                if entry.file_type().is_file() && is_policy_file(&path) {
                    rego.insert(if path.ends_with(".rego") { path } else { within }, text_of(entry.path())?);
                }
            }
            if rego.len() == count {
                return Err(refuse(&"holds no .rego file"));
            }
        }
        Ok(Self { policy: policy.into(), rego: rego.into(), evaluator })
    }

    pub(crate) async fn custom(&self) -> Result<Option<Custom>> {
        if self.rego.is_empty() {
            return Ok(None);
        }
        Custom::start(&self.evaluator, (*self.rego).clone()).await.map(Some)
    }

    /// Judges `files`, as they would be in `cluster`. `base` has them as they were before the change.
    pub async fn lint(
        &self,
        files: &Inventory,
        base: Option<&Inventory>,
        cluster: Option<&Inventory>,
        now: Timestamp,
    ) -> Result<Vec<Finding>> {
        let (before, after) =
            (View(base.into_iter().chain(cluster).collect()), View(cluster.into_iter().chain([files]).collect()));
        let mut findings = check(&self.policy, files, &after, Some(&before).filter(|it| !it.0.is_empty()), false);
        if let Some(mut custom) = self.custom().await? {
            for layer in &after.0 {
                custom.store(layer.entries().map(|(key, object)| (key.clone(), object.cloned())).collect()).await?;
            }
            findings.extend(custom.check(files, &[]).await?);
        }
        Ok(self.policy.settle(findings, now))
    }
}
