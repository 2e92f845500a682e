//! The CLI configuration of a run: where its providers, its private modules and other workspaces' outputs come from.

use std::path::Path;

use crate::{Job, module::hcl_escaped};

/// The host of the `cloud` block that a run is given. No resolver knows it, so the token cannot leave by mistake.
pub(super) const OWN_HOST: &str = "lockhouse.invalid";
/// HashiCorp's name for "the server that this run is on".
const GENERIC_HOST: &str = "localterraform.com";

pub(super) fn text(job: &Job, provider_mirror: Option<&Path>) -> String {
    let mut text = "disable_checkpoint = true\n".to_owned();
    if let Some(path) = provider_mirror.map(|mirror| hcl_escaped(&mirror.to_string_lossy())) {
        text += &format!("provider_installation {{\n  filesystem_mirror {{ path = \"{path}\" }}\n}}\n");
    }
    let gateway = &job.gateway;
    if gateway.address.is_empty() {
        return text;
    }
    let (api, modules) = (format!("{}/api/v2/", gateway.address), format!("{}/modules/v1/", gateway.address));
    for host in gateway.hosts.iter().map(String::as_str).chain([OWN_HOST, GENERIC_HOST]) {
        text += &host_block(job, host, &[("modules.v1", &modules), ("tfe.v2", &api), ("tfe.v2.1", &api)]);
    }
    for host in &gateway.module_hosts {
        let providers = format!("https://{host}/v1/providers/");
        text += &host_block(job, host, &[("modules.v1", &modules), ("providers.v1", &providers)]);
    }
    text
}

/// A `host` block takes the place of service discovery.
fn host_block(job: &Job, host: &str, services: &[(&str, &str)]) -> String {
    let services: String = services.iter().map(|(id, url)| format!("    \"{id}\" = \"{url}\"\n")).collect();
    let token = job.backend.password.expose();
    format!(
        "host \"{host}\" {{\n  services = {{\n{services}  }}\n}}\ncredentials \"{host}\" {{\n  token = \"{token}\"\n}}\n"
    )
}
