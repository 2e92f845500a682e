//! `mesh lint` and `mesh migrate`, with no server.

use super::*;

const PAY: Manifests = Manifests("pay");

async fn lockhouse(dir: &Path, line: &str) -> Output {
    let mut command = command(dir);
    command.arg("mesh").args(line.split_whitespace()).env("KUBECONFIG", rig("LOCKHOUSE_TEST_KUBECONFIG"));
    if let Ok(file) = fs::File::open(dir.join("stdin")) {
        command.stdin(file);
    }
    run(&mut command).await
}

#[tokio::test]
async fn a_tree_is_judged_against_its_base_in_every_format() {
    let dir = tempfile::tempdir().unwrap();
    let (dir, lint) = (dir.path(), async |line: &str| lockhouse(dir.path(), &format!("lint {line}")).await);
    for tree in ["old", "new"] {
        write(dir, &format!("{tree}/pay/route.yml"), &PAY.route("api", &[("v1", 100)]));
        write(dir, &format!("{tree}/.git/broken.yaml"), "{");
    }
    write(dir, "old/rule.yaml", &PAY.rule("api", &["v1"]));
    let clean = lint("old --json").await;
    assert_eq!(clean.ok().json(), json!([]));
    assert_says(&clean.stderr, &["Checked 2 objects in 2 files"]);

    let found = lint("new --base old --json").await;
    assert_eq!((found.code, rules(&found.json())), (1, ["missing-subset", "subset-in-use"].map(String::from).into()));
    for (key, value) in json!({ "severity": "error", "kind": "VirtualService", "namespace": "pay", "name": "api", "file": "new/pay/route.yml", "line": 9 }).as_object().unwrap() {
        assert_eq!(found.json()[0][key], *value);
    }
    assert_says(
        &lint("new").await.stdout,
        &["error[missing-subset]", "--> new/pay/route.yml:9:", "subset: v1}", "= fix: First add"],
    );
    assert_says(&lint("new --format github").await.stdout, &["::error file=new/pay/route.yml,line=9,"]);
    assert_eq!(lint("new --format sarif").await.json()["runs"][0]["results"][0]["ruleId"], "missing-subset");

    write(dir, "policy.toml", "rules.missing-subset = 'warn'\nexclude = ['chart']");
    write(dir, "new/chart/route.yaml", "kind: VirtualService\nspec:\n  hosts: [{{ .Values.host }}]\n");
    let refused = lint("new absent --json").await;
    assert_eq!(refused.code, 1);
    assert_says(
        &text(&refused.json()["error"]["message"]),
        &["new/chart/route.yaml:3: this is an unrendered template", "absent: cannot be read"],
    );
    assert_eq!(
        [lint("new --policy policy.toml").await.code, lint("new --policy policy.toml --strict").await.code],
        [0, 1]
    );
    write(dir, "twin.yaml", &PAY.rule("api", &["v1"]));
    for doubtful in ["old twin.yaml", "-"] {
        assert_eq!([lint(doubtful).await.code, lint(&format!("{doubtful} --strict")).await.code], [0, 1], "{doubtful}");
    }
}

#[tokio::test]
async fn short_names_are_fixed_in_files_and_on_stdin() {
    let dir = tempfile::tempdir().unwrap();
    let (dir, full) = (dir.path(), PAY.rule("api", &["v1"]) + &PAY.route("api", &[("v1", 100)]));
    let short = full.replace(".pay.svc.cluster.local", "");
    write(dir, "a.yaml", &short);
    write(dir, "stdin", &short.replace(", namespace: pay", ""));
    assert_eq!(rules(&lockhouse(dir, "lint - --json").await.json()), ["host-namespace"; 3]);
    assert_eq!(lockhouse(dir, "lint - --fix --namespace pay").await.ok().stdout, full.replace(", namespace: pay", ""));
    assert_says(&lockhouse(dir, "lint stdin --fix").await.stderr, &["Left 3 short names", "--namespace"]);
    assert_says(&lockhouse(dir, "lint a.yaml --fix").await.ok().stderr, &["Wrote out 3 short names in a.yaml"]);
    assert_eq!(fs::read_to_string(dir.join("a.yaml")).unwrap(), full);
}

#[tokio::test]
async fn the_cluster_can_be_the_inventory_for_built_in_rules_and_for_rego() {
    let (dir, namespace) = (tempfile::tempdir().unwrap(), Namespace::new().await);
    let (dir, ours) = (dir.path(), Manifests(&namespace.name));
    apply(&namespace, &(ours.rule("api", &["v1"]) + &ours.route("api", &[("v1", 100)]))).await.ok();
    write(dir, "rule.yaml", &ours.rule("api", &["v2"]));
    write(dir, "route.yaml", &ours.route("web", &[("''", 100)]));
    lockhouse(dir, "lint rule.yaml").await.ok();
    assert_eq!(rules(&lockhouse(dir, "lint rule.yaml --cluster --json").await.json()), ["subset-in-use"]);

    write(dir, "policy/policy.toml", "rego = ['.']");
    write(dir, "policy/house.rego", OWN_RULES);
    let said =
        async |flags: &str| lockhouse(dir, &format!("lint route.yaml --policy policy/policy.toml {flags}")).await;
    assert_says(&said("").await.ok().stdout, &["warning[rego/house]", "set a timeout", "route.yaml:4"]);
    assert_says(
        &said("--cluster").await.stdout,
        &["error[rego/house]", "one VirtualService is enough", "warning[unknown-host]"],
    );
    write(dir, "policy/house.rego", "package house\n\nany := input.metadata[_]\ndeny contains any if true");
    assert_says(&said("").await.stdout, &["error[rego/error]", "a rule failed on this object", "route.yaml:4"]);
    write(dir, "policy/house.rego", "package house\n\ndeny contains");
    assert_says(&said("").await.stderr, &["house.rego:3"]);
}

#[tokio::test]
async fn helm_values_become_an_operator_file_and_the_rest_is_listed() {
    let dir = tempfile::tempdir().unwrap();
    write(dir.path(), "values.yaml", "\u{feff}pilot:\r\n  replicaCount: 3\r\nmixer: {policy: {enabled: false}}\r\n");
    let converted = lockhouse(dir.path(), "migrate values.yaml").await;
    assert_says(&converted.ok().stdout, &["kind: IstioOperator", "replicaCount: 3"]);
    assert_says(&converted.stderr, &["1 key could not be carried over", "mixer.policy.enabled: Mixer was removed"]);
}
