//! How to point a stock CLI at a workspace.

use super::*;
use crate::WorkspaceHead;

/// `url` is where people reach this server.
pub fn instructions(head: &WorkspaceHead, url: &str, state_only: bool) -> Html {
    let (WorkspaceHead { name, service, .. }, host) = (head, url.split_once("://").map_or(url, |(_, host)| host));
    let cloud = format!(
        "terraform {{\n  cloud {{\n    hostname     = \"{host}\"\n    organization = \"{service}\"\n    \
         workspaces {{ name = \"{name}\" }}\n  }}\n}}"
    );
    let address = format!("{url}/tfstate/{name}");
    let http = format!(
        "terraform {{\n  backend \"http\" {{\n    address        = \"{address}\"\n    lock_address   = \"{address}\"\n    \
         unlock_address = \"{address}\"\n    username       = \"token\"\n  }}\n}}"
    );
    let needs_tls = (!url.starts_with("https://")).then(|| {
        let how =
            "A `cloud` block works only over HTTPS. An admin can set `[tls]`, or an HTTPS `public_url` behind a proxy.";
        notice(Tone::Warning, "This server has no TLS", paragraph(prose(how)))
    });
    let with_cloud = parts![
        needs_tls,
        paragraph(prose(&format!("Put this in the root module, then run `tofu login {host}` and `tofu init`."))),
        listing("The cloud block", &cloud),
    ];
    let with_http = state_only.then(|| {
        let how = "Or use the `http` backend, with an API token in `TF_HTTP_PASSWORD`.";
        parts![paragraph(prose(how)), listing("The http backend", &http)]
    });
    parts![with_cloud, with_http].html()
}
