use std::path::Path;

use lockhouse_domain::{Result, Time};

use super::{bounds::Bounds, *};
use crate::{Config, Permission, authz::is_standing, identity::User, toml_file::TomlFile};

const PAYMENTS: &str = r#"id = "payments"
owners = ["group:payments", "user:Lead@Example.com"]

[access]
reviewers = ["group:payments-leads"]
max_period = "8h"

[[access.roles]]
name = "k8s-edit"
target = "prod-cluster"
role = "edit"
scope = "payments-prod"

[[access.roles]]
name = "state"
target = "lockhouse"
role = "read-state"
"#;

fn read(text: &str) -> Result<ServiceSpec> {
    let targets = "[[targets]]\nname = 'prod-cluster'\nkind = 'kubernetes'\nallowed_roles = ['view', 'edit']";
    let config = Config::parse("config.toml", targets, Path::new("/")).unwrap();
    let file = TomlFile::new("payments.toml", text);
    let spec = file.parse()?;
    validate::check(&spec, &config).map_err(|error| file.locate(error))?;
    Ok(spec)
}

#[test]
fn a_spec_prints_as_a_file_that_reads_back() {
    let spec = read(PAYMENTS).unwrap();
    assert_eq!(read(&spec.to_toml()).unwrap(), spec);
    assert_eq!(read(&format!("\u{feff}{}", PAYMENTS.replace('\n', " # note\r\n"))).unwrap(), spec);
}

#[test]
fn each_mistake_names_its_key_and_line() {
    for (from, to, expected) in [
        ("group:payments\"", "payments\"", "line 2: owners[0]: \"payments\" must be"),
        ("reviewers", "reviewer", "line 5: access.reviewer: unknown key"),
        ("8h", "8", "line 6: access.max_period: \"8\" is not a duration"),
        ("prod-cluster", "other", "line 10: access.roles[0].target: \"other\" is not a target"),
        ("\"edit\"", "\"cluster-admin\"", "line 11: access.roles[0].role: \"cluster-admin\" is not among"),
        ("payments-prod", "a/b", "line 12: access.roles[0].scope: \"a/b\" is not a valid namespace"),
        ("scope = \"payments-prod\"", "", "line 8: access.roles[0].scope: a kubernetes role needs"),
        ("\"state\"", "\"k8s-edit\"", "line 15: access.roles[1].name: there is already a role"),
        ("read-state", "manage", "line 17: access.roles[1].role: \"manage\" is not one of"),
    ] {
        let message = read(&PAYMENTS.replacen(from, to, 1)).unwrap_err().message;
        assert!(message.starts_with(&format!("payments.toml, {expected}")), "{message}");
    }
}

#[test]
fn a_damaged_file_is_refused_by_name_or_reads_back() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..3_000 {
        let mut text = PAYMENTS.to_owned();
        let at = rng.usize(..text.len() - 3);
        text.replace_range(at..at + rng.usize(..3), rng.choice(["", "\"", "=", "[", "\n", "é", "x"]).unwrap());
        match read(&text) {
            Ok(spec) => assert_eq!(read(&spec.to_toml()).unwrap(), spec),
            Err(error) => assert!(error.message.starts_with("payments.toml"), "{}", error.message),
        }
    }
}

#[test]
fn owners_may_narrow_but_not_widen() {
    let before = read(PAYMENTS).unwrap();
    let field_refused = |from: &str, to: &str| {
        let after = read(&PAYMENTS.replacen(from, to, 1)).unwrap();
        Bounds::set_by(&before).check(&before, &after).err().and_then(|error| error.field)
    };
    assert_eq!(field_refused("8h", "1h"), None);
    assert_eq!(field_refused("k8s-edit", "renamed"), None);
    assert_eq!(field_refused("8h", "9h").unwrap(), "access.max_period");
    assert_eq!(field_refused("payments-prod", "kube-system").unwrap(), "access.roles[0]");
    assert_eq!(field_refused("read-state", "write-state").unwrap(), "access.roles[1]");
    assert_eq!(field_refused("[access]", "[access]\nrequesters = []").unwrap(), "access.requesters");
    assert_eq!(field_refused(&PAYMENTS[PAYMENTS.rfind("[[").unwrap()..], "").unwrap(), "access.roles");
}

#[test]
fn owners_cannot_weaken_the_reviews_that_an_admin_asked_for() {
    let strict = PAYMENTS.replace("[access]", "[access]\nquorum = 2\nrequesters = ['group:payments']").replace(
        "role = \"edit\"",
        "role = \"edit\"\nreviewers = ['group:security']\nmax_period = '1h'\nenable_breakglass = false",
    ) + "[operations]\nrequire_review = ['*']\nnamespaces = [{ target = 'prod-cluster', name = 'own' }]";
    let before = read(&strict).unwrap();
    for (from, to, refused) in [
        ("quorum = 2", "quorum = 3\nenable_breakglass = true\nmention = ['here']", None),
        ("quorum = 2", "quorum = 1", Some("access.roles[0].quorum")),
        ("'1h'", "'1h'\nquorum = 1", Some("access.roles[0].quorum")),
        ("'1h'", "'2h'", Some("access.roles[0].max_period")),
        ("max_period = '1h'", "", Some("access.roles[0].max_period")),
        ("group:security", "group:payments", Some("access.roles[0].reviewers")),
        ("\"group:payments-leads\"", "'group:payments'", Some("access.reviewers")),
        ("enable_breakglass = false", "", Some("access.roles[0].enable_breakglass")),
        ("quorum = 2", "quorum = 2\nsettings_workspace = 'mine'", Some("access.settings_workspace")),
        ("\"user:Lead@Example.com\"", "'user:friend'", Some("owners")),
        ("['*']", "[]", Some("operations.require_review")),
        ("'own'", "'kube-system'", Some("operations.namespaces[0]")),
        ("['*']", "['*']\nmax_replicas = 101", Some("operations.max_replicas")),
    ] {
        let after = read(&strict.replacen(from, to, 1)).unwrap();
        assert_eq!(read(&after.to_toml()).unwrap(), after);
        let field = Bounds::set_by(&before).check(&before, &after).err().and_then(|error| error.field);
        assert_eq!(field.as_deref(), refused, "{to}");
    }
}

#[test]
fn standing_permissions_follow_the_file() {
    use Permission::*;
    let held = |text: &str, name: &str, group: &str| {
        let user = User::local(name.parse().unwrap(), vec![group.to_owned()], false, Time::from_millis(0));
        Permission::ALL.iter().copied().filter(|&p| is_standing(&user, p, &read(text).unwrap())).collect::<Vec<_>>()
    };
    let owner = [Read, Plan, Apply, WriteState, Manage, Request, ReadAudit];
    assert_eq!(held(PAYMENTS, "owner", "payments"), owner, "an owner must request read-state, since it is offered");
    assert_eq!(held(PAYMENTS, "LEAD@example.com", "none"), owner);
    assert_eq!(held(PAYMENTS, "reviewer", "payments-leads"), [Read, Review, ReadAudit]);
    assert_eq!(held(PAYMENTS, "payments", "search"), []);

    let on_call_requests = PAYMENTS.replace("[access]", "[access]\nrequesters = ['group:sre']");
    assert_eq!(held(&on_call_requests, "on-call", "sre"), [Request]);
    assert_eq!(
        held(&on_call_requests, "owner", "payments"),
        [Read, Plan, Apply, ReadState, WriteState, Manage, ReadAudit]
    );
}
