//! Each rule, at the edges of Istio's semantics.

use lockhouse_mesh_rules::Kind;

use super::*;

#[test]
fn hosts_are_compared_by_whole_labels() {
    for (host, is_refused) in [
        ("api.pay@", false),
        ("*.pay@", false),
        ("api.pay-prod@", true),
        ("api.prepay@", true),
        ("*@", true),
        ("*", true),
        ("api.pay", true),
        ("api.pay.svc", true),
        ("api.pay@.example.com", true),
        ("example.com", true),
        ("10.0.0.1", true),
    ] {
        assert_eq!(named(&lint(&rule("pay/a", host, "", "")), "host-namespace") == "pay/a", is_refused, "{host}");
    }
    for (host, is_refused) in
        [("api.other@", false), ("example.com", false), ("api", true), ("api.pay", true), ("api.other.svc", true)]
    {
        assert_eq!(named(&lint(&route("pay/a", host, "null")), "host-namespace") == "pay/a", is_refused, "{host}");
    }
}

#[test]
fn a_partial_name_is_told_from_an_external_one_by_its_namespace() {
    let partial = route("shop/a", "api.pay", "null");
    assert_eq!(named(&lint(&partial), "host-namespace"), "");
    assert_eq!(named(&lint(&(partial + &rule("pay/b", "b.pay@", "", ""))), "host-namespace"), "shop/a");
}

#[test]
fn a_refused_field_that_gains_a_leaf_is_a_new_fault() {
    let found = |policy: &str| lint(&rule("pay/a", "a.pay@", "", &format!("trafficPolicy: {{{policy}}}")));
    let earlier = found("loadBalancer: {simple: RANDOM, warmup: {duration: 1s}}");
    for (policy, new) in
        [("loadBalancer: {simple: ROUND_ROBIN}", 0), ("loadBalancer: {simple: RANDOM}, tls: {mode: DISABLE}", 1)]
    {
        let mut later = found(policy);
        Finding::keep_new(&mut later, &earlier);
        assert_eq!(later.len(), new, "{policy}");
    }
}

#[test]
fn an_object_that_would_flood_the_index_is_invalid() {
    let names = |count: usize| (0..count).map(|n| format!("n{n}.pay@")).collect::<Vec<_>>().join(", ");
    for (hosts, gateways, expected) in [(100, 100, ""), (101, 100, "pay/a"), (2_000, 1, ""), (2_001, 1, "pay/a")] {
        let spec = format!("hosts: [{}], gateways: [{}]", names(hosts), names(gateways));
        assert_eq!(named(&lint(&object("VirtualService", "pay/a", &spec)), "invalid-object"), expected);
    }
}

#[test]
fn subsets_are_looked_up_in_istios_order() {
    let owner = rule("svc/own", "api", "v1", "");
    let selective = rule("caller/some", "api.svc@", "v1", "workloadSelector: {matchLabels: {app: a}}");
    for (rules, expected) in [
        (owner.clone(), ""),
        (rule("svc/own", "*.svc@", "v1", ""), ""),
        (rule("istio-system/all", "*.local", "v1", ""), ""),
        (rule("svc/own", "api", "v1", "exportTo: [caller]"), ""),
        (rule("svc/a", "api", "v0", "") + &rule("svc/b", "api.svc@", "v1", ""), ""),
        (owner.clone() + &rule("istio-system/all", "api.svc@", "", ""), ""),
        (owner.clone() + &rule("caller/unrelated", "api", "", ""), ""),
        (rule("svc/private", "api", "", "exportTo: [.]") + &rule("svc/wide", "*.svc@", "v1", ""), ""),
        (rule("svc/own", "api", "v1", "exportTo: [.]"), "caller/a"),
        (rule("svc/own", "api", "v1", "exportTo: [svc, other]"), "caller/a"),
        (rule("third/far", "api.svc@", "v1", ""), "caller/a"),
        (rule("svc/own", "api.svc", "v1", ""), "caller/a"),
        (owner.clone() + &rule("caller/hiding", "*.local", "", ""), "caller/a"),
        (rule("svc/narrow", "api", "", "") + &rule("svc/wide", "*.svc@", "v1", ""), "caller/a"),
        (rule("svc/some", "api", "v1", "workloadSelector: {matchLabels: {app: a}}"), "caller/a"),
        (selective.clone(), "caller/a?"),
        (selective + &owner, ""),
    ] {
        assert_eq!(
            named(&lint(&(route("caller/a", "api.svc@", "v1") + &rules)), "missing-subset"),
            expected,
            "{rules}"
        );
    }
    let at_the_gateway =
        route("istio-system/a", "api.svc@", "v1") + &rule("istio-system/tls", "*.local", "", "") + &owner;
    assert_eq!(named(&lint(&at_the_gateway), "missing-subset"), "");
}

#[test]
fn all_five_places_of_a_destination_are_walked() {
    let to = "{host: a.n@, subset: x}";
    let routed = format!("route: [{{destination: {to}}}]");
    let spec = format!(
        "http: [{{{routed}, mirror: {to}, mirrors: [{{destination: {to}}}]}}], tcp: [{{{routed}}}], tls: [{{{routed}}}]"
    );
    let fields: Vec<_> = lint(&object("VirtualService", "n/a", &spec)).into_iter().map(|it| it.field).collect();
    let places = [
        "http[0].route[0].destination",
        "http[0].mirror",
        "http[0].mirrors[0].destination",
        "tcp[0].route[0].destination",
        "tls[0].route[0].destination",
    ];
    assert_eq!(fields, places.map(|it| format!("spec.{it}.subset")));
}

#[test]
fn two_claims_conflict_where_they_meet() {
    let (both, softly) = ("a/one b/two", "a/one? b/two?");
    for (one, two, expected) in [
        ("hosts: [x]", "hosts: [x.a@]", both),
        ("hosts: [x]", "hosts: [x]", ""),
        ("hosts: [x.com, x.com]", "hosts: [y.com]", ""),
        ("hosts: ['*.x.com']", "hosts: ['*.x.com']", both),
        ("hosts: ['*.x.com']", "hosts: [a.b.x.com]", softly),
        ("hosts: ['*.x.com']", "hosts: ['*.b.x.com']", softly),
        ("hosts: ['*']", "hosts: [x]", softly),
        ("hosts: ['*.x.com']", "hosts: [x.com, ax.com]", ""),
        ("hosts: [x.com], gateways: [g]", "hosts: [x.com], gateways: [g]", ""),
        ("hosts: [x.com], gateways: [g]", "hosts: [x.com], gateways: [a/g]", softly),
        ("hosts: [x.com], gateways: [./g]", "hosts: [x.com], gateways: [g.a@]", softly),
        ("hosts: [x.com], gateways: [g]", "hosts: [x.com]", ""),
        ("hosts: [x.com], exportTo: [.]", "hosts: [x.com], exportTo: [.]", ""),
        ("hosts: [x.com], exportTo: [.]", "hosts: [x.com], exportTo: [a]", both),
        ("hosts: [x.com], exportTo: [c]", "hosts: [x.com]", both),
        ("http: []", "http: []", ""),
    ] {
        let text = object("VirtualService", "a/one", one) + &object("VirtualService", "b/two", two);
        assert_eq!(named(&lint(&text), "duplicate-host"), expected, "{one} and {two}");
    }
    let select = |app| format!("workloadSelector: {{matchLabels: {{app: {app}}}}}");
    for (one, two, expected) in [
        ("", "", "a/one a/two"),
        (&*select("x"), &*select("x"), "a/one a/two"),
        (&select("x"), &select("y"), ""),
        (&select("x"), "", ""),
    ] {
        assert_eq!(
            named(&lint(&(rule("a/one", "x", "", one) + &rule("a/two", "x.a@", "", two))), "duplicate-host"),
            expected
        );
    }
    let twice = rule("a/one", "x.a@", "", "") + &rule("a/one", "x.a@", "", "").replace("io/v1", "io/v1beta1");
    assert_eq!((lint(&twice), read(&twice, &Policy::default()).replaced.len()), (vec![], 1));
}

#[test]
fn a_change_may_not_take_a_subset_from_a_route() {
    let (user, own) = (route("caller/a", "api.svc@", "v1"), |subsets, more| rule("svc/own", "api.svc@", subsets, more));
    let before = own("v1 v2", "") + &user;
    for (after, expected) in [
        (own("v1", "") + &user, ""),
        (own("v1 v2 v3", "") + &user, ""),
        (own("v2", "") + &route("caller/a", "api.svc@", "v2"), ""),
        (String::new(), ""),
        (rule("svc/renamed", "api", "v1", "") + &user, ""),
        (user.clone(), "svc/own"),
        (before.clone() + &rule("caller/some", "api.svc@", "v1", "workloadSelector: {matchLabels: {app: a}}"), ""),
        (
            before.clone() + &rule("caller/some", "api.svc@", "", "workloadSelector: {matchLabels: {app: a}}"),
            "caller/some",
        ),
        (own("v2", "") + &user, "svc/own"),
        (own("v1", "exportTo: [.]") + &user, "svc/own"),
        (rule("svc/own", "other.svc@", "v1", "") + &user, "svc/own"),
        (own("v1", "").replace("version: v1", "version: v9") + &user, "svc/own"),
        (before.clone() + &rule("caller/hiding", "*.local", "", ""), "caller/hiding"),
    ] {
        assert_eq!(named(&lint_with(&Policy::default(), Some(&before), &after), "subset-in-use"), expected, "{after}");
    }
}

#[test]
fn only_the_outermost_stray_field_is_named() {
    for (spec, fields) in [
        ("http: [{fault: {abort: {httpStatus: 503}}}]", "spec.http[0].fault"),
        ("Hosts: [], exportTo: []", "spec.Hosts spec.exportTo"),
        ("http: [{retries: {attempts: 2, perTry: 1s}, timeout: 1s}]", "spec.http[0].retries.perTry"),
        ("http: [{match: [{headers: {x-a.b: {exact: c}}}]}], exportTo: null", ""),
        ("http.timeout: 1s", "spec.http.timeout"),
        ("http: [{timeout: {hidden: 1}}]", "spec.http[0].timeout.hidden"),
    ] {
        let found: Vec<_> = lint(&object("VirtualService", "a/b", spec)).into_iter().map(|it| it.field).collect();
        assert_eq!(found.join(" "), fields, "{spec}");
    }
    assert_eq!(named(&lint(&object("VirtualService", "a/b", "hosts: x.a@")), "invalid-object"), "a/b");
}

#[test]
fn a_route_behind_a_wider_one_is_unreachable() {
    for (first, second, is_reached) in [
        ("", "match: [{uri: {exact: /a}}]", false),
        ("match: [{uri: {prefix: /}}]", "", false),
        ("match: [{uri: {prefix: /a}}]", "match: [{uri: {exact: /ab}, port: 80}]", false),
        ("match: [{uri: {prefix: /a}}]", "match: [{uri: {prefix: /ab}}, {uri: {prefix: /b}}]", true),
        ("match: [{uri: {prefix: /a}}]", "match: [{uri: {prefix: /ab}, ignoreUriCase: true}]", true),
        ("match: [{uri: {prefix: /}, headers: {canary: {}}}]", "", true),
        ("delegate: {name: other}", "", true),
    ] {
        let found = lint(&object("VirtualService", "a/b", &format!("http: [{{{first}}}, {{{second}}}]")));
        assert_eq!(named(&found, "unreachable-route").is_empty(), is_reached, "{first} and {second}");
    }
}

#[test]
fn what_is_absent_counts_only_when_a_whole_cluster_is_known() {
    let routes = "http: [{match: [{port: 1}], delegate: {name: gone}}, {route: [{destination: {host: typo.a@}}, \
                  {destination: {host: api.a@, subset: v1}}, {destination: {host: api.a@, subset: v2}}]}]";
    let text =
        object("VirtualService", "a/b", &format!("hosts: [api.a@], gateways: [gone, edge/shut, edge/open], {routes}"))
            + &rule("a/b", "api.a@", "v1 v2", "")
            + &object("Gateway", "edge/shut", "servers: [{hosts: ['./*', example.com]}]")
            + &object("Gateway", "edge/open", "servers: [{hosts: ['a/*.local']}]")
            + &object("Service", "a/api", "selector: {app: api}")
            + &object("Pod", "a/api-1", "").replace("namespace: a", "namespace: a, labels: {app: api, version: v1}");
    let rules =
        |found: Vec<Finding>| found.into_iter().map(|it| format!("{} {}", it.severity, it.rule)).collect::<Vec<_>>();
    assert_eq!(rules(lint(&text)), ["warning host-not-on-gateway"]);

    let policy = Policy::default();
    let mut cluster = read(&text, &policy).inventory;
    cluster.complete.extend(Kind::ALL);
    let found =
        policy.settle(check(&policy, &cluster, &View(vec![&cluster]), None, false), jiff::Timestamp::UNIX_EPOCH);
    let expected = ["unknown-gateway", "host-not-on-gateway", "bad-delegate", "unknown-host", "empty-subset"];
    assert_eq!(rules(found), expected.map(|rule| format!("warning {rule}")));
}

#[test]
fn a_weight_is_a_whole_number() {
    for (weight, expected) in [("0", ""), ("100", ""), ("null", ""), ("-5", "n/a"), ("many", "n/a")] {
        let spec = format!("http: [{{route: [{{destination: {{host: a.n@}}, weight: {weight}}}]}}]");
        assert_eq!(named(&lint(&object("VirtualService", "n/a", &spec)), "invalid-object"), expected, "{weight}");
    }
}
