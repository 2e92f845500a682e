//! A workspace's attributes in this API, as a change to its settings.

use std::convert::Infallible;

use axum::{extract::FromRequestParts, http::request::Parts};
use lockhouse_domain::{EngineKind, Error, Result, text::quoted};
use lockhouse_execution::{Engine, Release, rewrite::Version};
use lockhouse_infra::workspaces::{AutomationEdit, Edit, OnPush, Workspace};
use serde::{Deserialize, de::IgnoredAny};

use super::{tags, wire::Resource, workspaces::applies_by_itself};
use crate::{App, headers};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Attributes {
    pub name: Option<String>,
    description: Option<String>,
    auto_apply: Option<bool>,
    execution_mode: Option<String>,
    operations: Option<bool>,
    terraform_version: Option<String>,
    working_directory: Option<String>,
    global_remote_state: Option<bool>,
    /// pytfe always sends it, empty.
    vcs_repo: Option<std::collections::BTreeMap<String, IgnoredAny>>,
}

/// The engine and version of the stock CLI that calls, if one does.
#[derive(Clone)]
pub struct Client(pub Option<Release>);

impl<S: Send + Sync> FromRequestParts<S> for Client {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let is_tofu = headers::text(&parts.headers, "user-agent").is_some_and(|agent| agent.starts_with("OpenTofu"));
        let kind = if is_tofu { EngineKind::Tofu } else { EngineKind::Terraform };
        let version = headers::text(&parts.headers, "terraform-version");
        Ok(Self(version.map(|version| Release { kind, version: version.to_owned() })))
    }
}

pub async fn edit(app: &App, client: Client, before: Option<&Workspace>, sent: Resource<Attributes>) -> Result<Edit> {
    let tags = tags::after(before, &sent)?;
    let sent = sent.attributes;
    refuse_unsupported(before, &sent)?;
    let state_only = match sent.execution_mode.as_deref() {
        None => sent.operations.map(|operations| !operations),
        Some("remote") => Some(false),
        Some("local") => Some(true),
        Some(other) => {
            return Err(Error::invalid("execution-mode", format!("{} is not \"remote\" or \"local\"", quoted(other))));
        }
    };
    let release = match sent.terraform_version.as_deref().map(str::trim).filter(|version| !version.is_empty()) {
        Some(wanted) => {
            let own = before.and_then(|workspace| workspace.engine);
            Some(release(&app.infra.engines().installed().await, client, own, wanted)?)
        }
        None => None,
    };
    let changes_auto_apply = |wanted: &bool| *wanted != before.is_some_and(applies_by_itself);
    let on_push =
        sent.auto_apply.filter(changes_auto_apply).map(|is_on| if is_on { OnPush::Apply } else { OnPush::Plan });
    let (engine, engine_version) = release.map(|release| (release.kind, release.version)).unzip();
    Ok(Edit {
        description: sent.description,
        dir: sent.working_directory.map(|dir| if dir.trim_matches('/').is_empty() { ".".to_owned() } else { dir }),
        engine,
        engine_version,
        automation: AutomationEdit { on_push, ..AutomationEdit::default() },
        tags,
        state_only,
        ..Edit::default()
    })
}

/// To pass these over would leave a client believing in something that matters.
fn refuse_unsupported(before: Option<&Workspace>, sent: &Attributes) -> Result<()> {
    let refuse = |field, message, hint| Err(Error::invalid(field, message).hint(hint));
    if before.zip(sent.name.as_deref()).is_some_and(|(workspace, name)| workspace.name.as_str() != name) {
        return refuse("name", "a workspace keeps its name", "make another, and push the state to it");
    }
    if sent.vcs_repo.as_ref().is_some_and(|it| !it.is_empty()) {
        return refuse(
            "vcs-repo",
            "this API connects no repository",
            "lockhouse workspace update WORKSPACE --repo URL",
        );
    }
    if sent.global_remote_state == Some(true) {
        let hint = "lockhouse workspace update WORKSPACE --state-reader 'SERVICE/*'";
        return refuse("global-remote-state", "a workspace names those that read its outputs", hint);
    }
    Ok(())
}

/// A workspace stays on one exact version, so "latest" and a constraint are resolved now.
fn release(installed: &[Engine], Client(client): Client, own: Option<EngineKind>, wanted: &str) -> Result<Release> {
    let field = "terraform-version";
    if wanted == "latest" || wanted.starts_with(['~', '<', '>', '=', '!']) {
        let fits = |engine: &&Engine| {
            wanted == "latest" || Version::parse(&engine.version).is_some_and(|version| version.meets(wanted))
        };
        let best = installed.iter().filter(fits).min_by_key(|engine| Some(engine.kind) != own);
        let none = || {
            Error::invalid(field, format!("no installed engine is {}", quoted(wanted))).hint("name an exact version")
        };
        return best.map(Release::from).ok_or_else(none);
    }
    // A CLI names its own version for a workspace that it has made. Another patch of it will do, and needs no download.
    let kind = client.filter(|client| client.version == wanted).map(|client| client.kind);
    let series = wanted.rsplit_once('.').map_or(wanted, |(series, _)| series);
    let has_it = installed.iter().any(|engine| Some(engine.kind) == kind && engine.version == wanted);
    let near = (kind.is_some() && !has_it).then(|| Release::choose(installed, kind, own, series).ok()).flatten();
    let is_before_tofu = Release { kind: EngineKind::Terraform, version: wanted.to_owned() }.is_before_tofu();
    let own = if is_before_tofu { Some(EngineKind::Terraform) } else { own.or(Some(EngineKind::Tofu)) };
    near.map_or_else(|| Release::choose(installed, kind, own, wanted), Ok).map_err(|error| error.field(field))
}

#[cfg(test)]
mod tests {
    use EngineKind::{Terraform, Tofu};

    use super::*;

    #[test]
    fn a_version_resolves_to_one_release_of_the_right_engine() {
        let installed = [(Tofu, "1.11.5"), (Tofu, "1.9.1"), (Terraform, "1.9.8"), (Terraform, "1.5.7")]
            .map(|(kind, version)| Engine { kind, version: version.to_owned(), path: Default::default() });
        for (client, wanted, expected) in [
            (Some(Terraform), "1.9.1", Some("Terraform 1.9.8")),
            (Some(Tofu), "1.9.1", Some("OpenTofu 1.9.1")),
            (Some(Terraform), "1.14.0", Some("Terraform 1.14.0")),
            (None, "1.9.8", Some("Terraform 1.9.8")),
            (None, "1.4.2", Some("Terraform 1.4.2")),
            (None, "latest", Some("OpenTofu 1.11.5")),
            (None, "~> 1.9.0", Some("OpenTofu 1.9.1")),
            (None, ">= 1.5, < 1.6", Some("Terraform 1.5.7")),
            (None, ">= 7", None),
            (None, "soon", None),
        ] {
            let client = Client(client.map(|kind| Release { kind, version: wanted.to_owned() }));
            let found = release(&installed, client, Some(Tofu), wanted).ok().map(|release| release.to_string());
            assert_eq!(found.as_deref(), expected, "{wanted}");
        }
    }
}
