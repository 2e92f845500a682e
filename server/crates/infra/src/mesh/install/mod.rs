//! One commit's description of a mesh, rendered and applied by `istioctl` or by `helm`.

mod file;
pub mod fuzzing;

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use lockhouse_domain::{Error, Result, sha256_hex};
use lockhouse_execution::{Mirror, ModuleFile, Scratch, Stopped, ToolCall, programs_named};
use lockhouse_kernel::config::MeshInstall;
use lockhouse_mesh_rules::{
    Source,
    diff::{self, Action, ObjectChange, Rendering},
};
use tokio_util::sync::CancellationToken;

use self::file::{Chart, InstallFile};
use crate::{Infra, vcs::unreadable};

const TIME_TO_RENDER: Duration = Duration::from_secs(120);
/// More than the ten minutes for which Helm is told to wait.
const TIME_TO_APPLY: Duration = Duration::from_secs(20 * 60);

#[derive(Clone, Copy)]
pub(super) struct Tools<'a> {
    pub infra: &'a Infra,
    pub cancel: &'a CancellationToken,
    /// Takes one line.
    pub log: &'a (dyn Fn(&str) + Sync),
}

pub(super) struct Installation<'a> {
    tools: Tools<'a>,
    file: InstallFile,
    scratch: Scratch,
    program: PathBuf,
    /// Of the charts that were downloaded. The commit fixes all else.
    pub digest: String,
}

pub(super) async fn files_at(mirror: &Mirror, install: &MeshInstall, commit: &str) -> Result<Vec<ModuleFile>> {
    mirror.module_files(commit, &install.dir).await.map_err(unreadable)?.map_err(|why| Error::invalid("dir", why))
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}

impl<'a> Installation<'a> {
    /// `None` if the files have no `istio.toml`.
    pub async fn open(tools: Tools<'a>, files: Vec<ModuleFile>) -> Result<Option<Self>> {
        let Some(file) = InstallFile::among(&files)? else { return Ok(None) };
        let scratch = tools.infra.executor.scratch(files).await.map_err(unreadable)?;
        let mut this = Self { tools, file, scratch, program: PathBuf::new(), digest: String::new() };
        this.program = this.find_program().await?;
        for index in 0..this.file.charts.len() {
            if this.file.charts[index].is_remote() {
                let archive = this.download(&this.file.charts[index], index).await?;
                this.digest += &sha256_hex(&fs::read(&archive)?);
                this.file.charts[index].chart = archive.display().to_string();
            }
        }
        Ok(Some(this))
    }

    pub fn version(&self) -> &str {
        &self.file.version
    }

    /// An `istioctl` holds the charts of its own version, so only that one will do.
    async fn find_program(&self) -> Result<PathBuf> {
        let name = if self.file.operator.is_some() { "istioctl" } else { "helm" };
        for program in programs_named(name, self.tools.infra.kernel.config().execution.engine_dirs.clone()).await {
            if name == "helm" {
                return Ok(program);
            }
            let said = self.call(&program, words(["version", "--remote=false", "--output=json"]), None).await;
            let said: serde_json::Value = serde_json::from_slice(&said.unwrap_or_default()).unwrap_or_default();
            if said["clientVersion"]["version"] == self.version() {
                return Ok(program);
            }
        }
        let wanted = if name == "helm" { name.to_owned() } else { format!("{name} {}", self.version()) };
        Err(Error::unavailable(format!(
            "the server has no {wanted}; an admin can put it in a folder of execution.engine_dirs"
        )))
    }

    async fn call(&self, program: &Path, args: Vec<String>, kubeconfig: Option<&Path>) -> Result<Vec<u8>> {
        let time_limit = if kubeconfig.is_some() { TIME_TO_APPLY } else { TIME_TO_RENDER };
        let outcome = self
            .scratch
            .run(ToolCall { program, args, kubeconfig, time_limit }, self.tools.cancel, self.tools.log)
            .await;
        outcome.map_err(|stopped| match stopped {
            Stopped::Failed(failure) => Error::unavailable(failure.message),
            Stopped::Canceled => Error::unavailable("it was stopped"),
        })
    }

    async fn run(&self, args: Vec<String>, kubeconfig: Option<&Path>) -> Result<Vec<u8>> {
        let line = format!("$ {} {}", self.program.file_name().unwrap_or_default().display(), args.join(" "));
        (self.tools.log)(&line.replace(&*self.scratch.downloads().to_string_lossy(), "downloads"));
        self.call(&self.program, args, kubeconfig).await
    }

    async fn download(&self, chart: &Chart, index: usize) -> Result<PathBuf> {
        let (folder, version) = (self.scratch.downloads().join(index.to_string()), chart.version.as_deref());
        fs::create_dir(&folder)?;
        let mut args = words(["pull", &chart.chart, "--version", version.unwrap_or(self.version())]);
        args.extend(
            chart
                .repository
                .iter()
                .map(|url| format!("--repo={url}"))
                .chain([format!("--destination={}", folder.display())]),
        );
        self.run(args, None).await?;
        let archive = fs::read_dir(folder)?.next().transpose()?;
        archive
            .map(|it| it.path())
            .ok_or_else(|| Error::unavailable(format!("helm downloaded nothing for {}", chart.release)))
    }

    fn about(verb: &[&str], chart: &Chart) -> Vec<String> {
        let mut args: Vec<_> = verb.iter().map(|word| (*word).to_owned()).collect();
        args.extend(words([&chart.release, &chart.chart, "--namespace", &chart.namespace]));
        args.extend(chart.values.iter().map(|file| format!("--values={file}")));
        args
    }

    /// Reaches no cluster.
    async fn render(&self) -> Result<Rendering> {
        let by_istioctl = self.file.operator.iter().map(|file| words(["manifest", "generate", "--filename", file]));
        let by_helm = self.file.charts.iter().map(|chart| Self::about(&["template", "--skip-tests"], chart));
        let mut rendering = Rendering::default();
        for args in by_istioctl.chain(by_helm).collect::<Vec<_>>() {
            let printed = self.run(args, None).await?;
            let read = Source::read("the rendered manifests".to_owned(), &printed[..], printed.len() as u64);
            read.and_then(|source| rendering.add(&source)).map_err(|it| Error::unavailable(it.to_string()))?;
        }
        Ok(rendering)
    }

    /// Helm would delete, with its releases, the objects that `istioctl` had just taken over.
    fn check_follows(&self, earlier: &[Release]) -> Result<()> {
        match self.file.operator.is_some() == earlier.is_empty() {
            true => Ok(()),
            false => Err(Error::conflict(
                "Lockhouse does not move a mesh between istioctl and Helm; move it by hand, then give it a new name in [[meshes]]",
            )),
        }
    }

    /// Releases that `earlier` has and this one lacks are removed last.
    pub async fn apply(&self, install: &MeshInstall, earlier: &[Release]) -> Result<()> {
        let context = |flag: &str| install.context.as_ref().map(|name| format!("{flag}={name}"));
        let mut steps = Vec::new();
        if let Some(file) = &self.file.operator {
            steps.push(
                [words(["install", "--skip-confirmation", "--filename", file]), Vec::from_iter(context("--context"))]
                    .concat(),
            );
        }
        let waiting = [words(["--wait", "--timeout=10m"]), Vec::from_iter(context("--kube-context"))].concat();
        for chart in &self.file.charts {
            steps.push(
                [
                    Self::about(&["upgrade", "--install", "--create-namespace", "--reset-values"], chart),
                    waiting.clone(),
                ]
                .concat(),
            );
        }
        let kept = self.releases();
        for (release, namespace) in earlier.iter().rev().filter(|it| !kept.contains(it)) {
            steps.push(
                [words(["uninstall", release, "--namespace", namespace, "--ignore-not-found"]), waiting.clone()]
                    .concat(),
            );
        }
        for args in steps {
            self.run(args, Some(&install.kubeconfig)).await?;
        }
        Ok(())
    }

    /// A chart's objects need not name their namespace, so a release that moves can render the same.
    fn removals_from(&self, earlier: &[Release]) -> Vec<ObjectChange> {
        let removal = |(release, namespace): &Release| ObjectChange {
            object: format!("Helm release {namespace}/{release}"),
            action: Action::Remove,
            fields: Vec::new(),
            left_out: 0,
        };
        earlier.iter().filter(|it| !self.releases().contains(it)).map(removal).collect()
    }

    pub fn releases(&self) -> Vec<Release> {
        self.file.charts.iter().map(|chart| (chart.release.clone(), chart.namespace.clone())).collect()
    }
}

/// A Helm release's name and namespace.
pub(super) type Release = (String, String);

/// What a change is measured from.
pub(super) struct Earlier {
    pub version: String,
    pub releases: Vec<Release>,
    rendering: Rendering,
}

impl Earlier {
    pub async fn of(installation: &Installation<'_>) -> Result<Self> {
        let rendering = installation.render().await?;
        Ok(Self { version: installation.version().to_owned(), releases: installation.releases(), rendering })
    }

    /// For one that can no longer be rendered, so that everything shows as added.
    pub fn unrendered(version: String, releases: Vec<Release>) -> Self {
        Self { version, releases, rendering: Rendering::default() }
    }
}

/// Without an earlier side, everything is added.
pub(super) async fn difference(earlier: Option<&Earlier>, later: &Installation<'_>) -> Result<Vec<ObjectChange>> {
    let Some(earlier) = earlier else { return Ok(diff::between(&Rendering::default(), &later.render().await?)) };
    later.check_follows(&earlier.releases)?;
    let mut changes = later.removals_from(&earlier.releases);
    changes.extend(diff::between(&earlier.rendering, &later.render().await?));
    Ok(changes)
}

pub(super) fn missing_file() -> Error {
    Error::invalid("dir", "the mesh's folder has no istio.toml")
}
