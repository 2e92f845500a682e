//! The pages of the module registry and the provider mirror.

use lockhouse_app::{
    Permit::Allowed,
    pages::registry::{catalogue as registry, *},
    *,
};

use super::Gallery;
use crate::samples::{NOW, Samples};

pub fn pages(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Infrastructure));
    let summary = Summary {
        address: s.text("platform/network/aws"),
        latest: Some(s.text("1.1.0")),
        published_at: NOW,
        version_count: 2,
        workspace_count: 2,
        error: Some(s.text("The repository could not be fetched.")),
        problems: vec![(s.text("v0.1.0"), s.text("the module's folder holds no .tf files"))],
    };
    show!(gallery, &shell, registry { modules: vec![summary.clone()], add: Allowed });
    let form = s.refused(&[("repo", "typed")], "repo", "the repository could not be fetched");
    show!(gallery, &shell, module_new { services: s.texts(&["platform"]), form: form.clone(), add: Allowed });
    let required = module::Declared {
        name: s.text("cidr"),
        description: s.text("Its addresses"),
        kind: Some(s.text("string")),
        is_required: true,
        is_sensitive: true,
        ..Default::default()
    };
    let optional = module::Declared { default: Some(s.text("null")), is_required: false, ..required.clone() };
    let version = module::Version {
        number: s.text("1.0.0"),
        tag: s.text("v1.0.0"),
        commit: s.text("4f9a1c"),
        published_at: NOW,
        readme: s.texts(&["# Inputs", "# Inputs", "[Above](#inputs), [nowhere](#gone)", "<div>"]).join("\n\n"),
        inputs: vec![optional, required.clone()],
        outputs: vec![required],
        unread: s.texts(&["main.tf line 3"]),
    };
    let (workspace, environment, run) = (s.text("ledger"), s.text("test"), s.text("run-1"));
    show!(
        gallery,
        &shell,
        module {
            module: summary,
            service: s.text("platform"),
            source: s.text("lockhouse.example.com/platform/network/aws"),
            repo: s.text("https://git.example.com/modules.git"),
            dir: s.text("network"),
            synced_at: Some(NOW),
            versions: s.texts(&["1.1.0", "1.0.0"]),
            shown: Some(version),
            uses: vec![module::Use { workspace, environment, version: s.text("1.0.0"), run, at: NOW }],
            hidden_workspaces: 1,
            manage: Allowed,
            form: form,
        }
    );
    let release = providers::Release {
        provider: s.text("registry.example.com/hashicorp/null"),
        version: s.text("3.2.4"),
        platforms: s.texts(&["linux_amd64"]),
    };
    let url = s.text("https://lockhouse.example.com/registry/providers/");
    show!(gallery, &shell, providers { is_configured: true, url: url, releases: vec![release] });
    gallery
}
