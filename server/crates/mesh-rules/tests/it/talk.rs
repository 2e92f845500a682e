//! The examples of Raphael Fraysse's talk "Preparing guardrails for Istio at scale", from which the five rules come.

use super::*;

fn service(name: &str, host: &str, subset: &str) -> String {
    let to = format!("{{destination: {{host: test.default@, subset: {subset}}}}}");
    object("VirtualService", name, &format!("hosts: [{host}], http: [{{name: default, route: [{to}]}}]"))
}

fn rules(findings: &[Finding]) -> Vec<&str> {
    findings.iter().map(|it| it.rule.as_str()).collect()
}

fn subsets(names: &str) -> String {
    rule("default/test", "test.default@", names, "")
}

#[test]
fn payments_are_not_sent_to_a_version_that_is_not_there() {
    let mesh = |subsets, used| {
        rule("payment-prod/payment", "payment.payment-prod@", subsets, "")
            + &route("payment-prod/payment", "payment.payment-prod@", used)
    };
    assert_eq!(lint(&mesh("v1", "v1")), []);
    assert_eq!(rules(&lint(&mesh("v1", "v2"))), ["missing-subset"]);
    assert_eq!(lint(&mesh("v1 v2", "v2")), []);
}

#[test]
fn a_namespace_configures_only_its_own_hosts() {
    for configure in [
        |host| rule("namespace-a/a", host, "", ""),
        |host| object("VirtualService", "namespace-a/a", &format!("hosts: [{host}]")),
    ] {
        assert_eq!(lint(&configure("service-a.namespace-a@")), []);
        assert_eq!(rules(&lint(&configure("service-a.namespace-b@"))), ["host-namespace"]);
        assert_eq!(lint(&configure("service-a"))[0].fix, "Write service-a.namespace-a.svc.cluster.local.");
    }
}

#[test]
fn a_subset_in_use_is_not_renamed() {
    let (used, policy) = (service("default/test", "test.default@", "v1"), Policy::default());
    let before = subsets("v1") + &used;
    assert_eq!(lint_with(&policy, Some(&before), &before), []);
    let found = lint_with(&policy, Some(&before), &(subsets("v2") + &used));
    assert_eq!(rules(&found), ["subset-in-use", "missing-subset"]);
    assert!(found[0].message.contains("VirtualService default/test"), "{found:?}");
}

#[test]
fn export_to_is_not_a_listed_field() {
    let found = lint(&rule("default/test", "test.default@", "v1", "exportTo: ['*']"));
    assert_eq!((rules(&found), &*found[0].field), (vec!["field-not-allowed"], "spec.exportTo"));
}

#[test]
fn a_route_names_a_subset_that_exists() {
    assert_eq!(lint(&(subsets("v1") + &service("default/test", "test.default@", "v1"))), []);
    assert_eq!(rules(&lint(&(subsets("v1") + &service("default/test", "test.default@", "v2")))), ["missing-subset"]);
}

#[test]
fn a_host_has_one_virtual_service() {
    let with = |host| {
        lint(&(subsets("v1") + &service("default/one", "test.default@", "v1") + &service("default/two", host, "v1")))
    };
    assert_eq!(with("test-v2.default@"), []);
    assert_eq!(named(&with("test.default@"), "duplicate-host"), "default/one default/two");
}
