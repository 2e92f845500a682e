//! The policy file.

use super::*;

const POLICY: &str = "\u{feff}cluster_domain = 'corp.internal'\r
default_export_to.DestinationRule = ['.']\r
fields.DestinationRule = ['spec.trafficPolicy.*', 'subsets[].labels.app.kubernetes.io/version']
rules.missing-subset = 'warn'

[[namespaces]]
names = ['edge-*']
hosts = ['*.example.com']
fields.VirtualService = ['http.fault.delay.*']
rules = { missing-subset = 'deny', duplicate-host = 'off' }

[[exemptions]]
rule = 'host-namespace'
namespace = 'old'
name = 'lasting'
owner = 'group:legacy'
until = 2030-06-15

[[exemptions]]
rule = 'host-namespace'
namespace = 'old'
owner = 'group:legacy'
until = '2030-06-14'
";

#[test]
fn it_sets_fields_hosts_levels_and_exemptions() {
    let policy = policy(POLICY);
    let said = |text: String| {
        lint_with(&policy, None, &text)
            .iter()
            .map(|it| format!("{} {}", it.severity, it.rule))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let (own, delayed) =
        ("api.a.svc.corp.internal", "hosts: [www.example.com], http: [{fault: {delay: {fixedDelay: 1s}}}]");
    let labelled = rule("a/a", own, "v1", "trafficPolicy: {tls: {mode: DISABLE}}")
        .replace("version:", "app.kubernetes.io/version:");
    for (text, expected) in [
        (labelled.clone(), ""),
        (rule("a/a", "api.a@", "", ""), "error host-namespace"),
        (labelled.clone() + &route("b/b", own, "v1"), "warning missing-subset"),
        (labelled + &route("edge-1/b", own, "v1"), "error missing-subset"),
        (object("VirtualService", "edge-1/a", delayed) + &object("VirtualService", "edge-1/b", delayed), ""),
        (object("VirtualService", "a/a", delayed), "error host-namespace, error field-not-allowed"),
        (rule("old/lasting", "example.com", "", ""), ""),
    ] {
        assert_eq!(said(text.clone()), expected, "{text}");
    }
    let ended = lint_with(&policy, None, &rule("old/other", "example.com", "", ""));
    assert!(ended[0].message.ends_with("the exemption that group:legacy owns ended on 2030-06-14"), "{ended:?}");
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let exemption = "[[exemptions]]\nrule = 'duplicate-host'\nnamespace = 'a'\n";
    for (text, words) in [
        ("\n[rules]\nmissing-subsets = 'warn'".to_owned(), "line 3: rules.missing-subsets"),
        ("rules.missing-subset = 'maybe'".to_owned(), "off, warn, deny"),
        ("fields.Gateway = []".to_owned(), "unknown key"),
        (format!("{exemption}owner = 'me'"), "missing key `until`"),
        (format!("{exemption}owner = ''\nuntil = 2030-01-01"), "line 4: exemptions[0].owner"),
        (format!("{exemption}owner = 'me'\nuntil = 'soon'"), "line 5: exemptions[0].until"),
    ] {
        let message = Policy::parse("policy.toml", &text, Path::new("")).unwrap_err().message;
        assert!(message.contains(words), "{message}");
    }
}
