//! Where a provider comes from, when the code gives only its name.

use std::collections::BTreeMap;

use super::{Goal, WITH_LOCKS, modules::Module, providers};

/// Providers that Terraform 0.12 found by name, and that others now publish.
const PUBLISHED_ELSEWHERE: [&str; 30] = [
    "akamai/akamai",
    "aliyun/alicloud",
    "auth0/auth0",
    "cloudflare/cloudflare",
    "cyrilgdn/postgresql",
    "cyrilgdn/rabbitmq",
    "datadog/datadog",
    "digitalocean/digitalocean",
    "dnsimple/dnsimple",
    "fastly/fastly",
    "gitlabhq/gitlab",
    "grafana/grafana",
    "heroku/heroku",
    "hetznercloud/hcloud",
    "integrations/github",
    "kreuzwerker/docker",
    "launchdarkly/launchdarkly",
    "linode/linode",
    "mongodb/mongodbatlas",
    "newrelic/newrelic",
    "ns1-terraform/ns1",
    "okta/okta",
    "opsgenie/opsgenie",
    "oracle/oci",
    "ovh/ovh",
    "pagerduty/pagerduty",
    "rancher/rancher2",
    "scaleway/scaleway",
    "terraform-provider-openstack/openstack",
    "vancluever/acme",
];

/// In a state, these say only that the provider's publisher was not known.
const NO_NAMESPACE: [&str; 2] = ["-", "terraform-providers"];

pub(super) struct Origins {
    by_name: BTreeMap<String, String>,
    /// The code is from a time when a provider needed no source.
    pub are_missing: bool,
}

impl Origins {
    /// What the code says in another module wins over what the state says, and that over the list above.
    pub fn new(modules: &[Module], goal: &Goal) -> Self {
        if goal.from >= WITH_LOCKS {
            return Self { by_name: BTreeMap::new(), are_missing: false };
        }
        let in_state = goal.in_state.iter().filter_map(|address| Some(address.split_once('/')?.1));
        let named = PUBLISHED_ELSEWHERE.into_iter().chain(in_state).filter_map(|source| {
            let (namespace, name) = source.split_once('/')?;
            (!NO_NAMESPACE.contains(&namespace)).then(|| (name.to_owned(), source.to_owned()))
        });
        let entries =
            modules.iter().rev().flat_map(providers::requirements).flat_map(|(_, block)| block.body.attributes());
        let declared = entries.filter_map(|entry| {
            Some((entry.key.as_str().to_owned(), providers::field(&entry.value, "source")?.as_str()?.to_owned()))
        });
        // A source is written between quotes as it is.
        let is_address = |source: &str| source.chars().all(|c| c.is_alphanumeric() || "-_./:".contains(c));
        Self { by_name: named.chain(declared).filter(|(_, source)| is_address(source)).collect(), are_missing: true }
    }

    pub fn source_of(&self, name: &str) -> String {
        self.by_name.get(name).cloned().unwrap_or_else(|| format!("hashicorp/{name}"))
    }
}
