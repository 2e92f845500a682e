//! Engines fetch modules, on people's machines and in runs, and Lockhouse knows who uses what.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use super::{Laptop, PLATFORM, TERRAFORM, TLS, TOFU, by, over_tls};
use crate::harness::{Person, Process, Repository, Site, assert_says, closed_url, text};

const MODULE: &str = "platform/network/aws";

/// Each version outputs its own number, from a file that it links to.
async fn publish(server: &Process) -> Repository {
    server.service(PLATFORM).await;
    let files = [
        ("network/main.tf", "output \"version\" { value = local.version }"),
        (
            "network/modules/subnet/main.tf",
            "module \"top\" { source = \"../..\" }\noutput \"version\" { value = module.top.version }",
        ),
    ];
    let repository = Repository::new(server.dir().join("modules"), &files);
    symlink("../shared.tf", server.dir().join("modules/network/version.tf")).unwrap();
    for version in ["1.0.0", "1.1.0", "1.2.0-rc.1", "2.0.0"] {
        repository.commit(&[("shared.tf", &format!("locals {{ version = \"{version}\" }}"))]);
        repository.git(&["tag", "--annotate", "--message", "Release", &format!("network/v{version}")]);
    }
    let add = format!("module add {MODULE} --repo {} --dir network --tag-prefix network/", repository.path());
    let added = by(server, &server.admin(), &add).await.ok().json();
    assert_eq!(added["published"], json!(["2.0.0", "1.2.0-rc.1", "1.1.0", "1.0.0"]));
    repository
}

fn calling(calls: &[(&str, &str)]) -> String {
    let blocks = calls.iter().enumerate().map(|(index, (source, version))| {
        format!("module \"m{index}\" {{\n  source = \"{source}\"\n  version = \"{version}\"\n}}\n")
    });
    let versions: Vec<_> = (0..calls.len()).map(|index| format!("module.m{index}.version")).collect();
    blocks.collect::<String>() + &format!("output \"got\" {{ value = join(\" \", [{}]) }}\n", versions.join(", "))
}

#[tokio::test]
async fn both_engines_fetch_modules_with_a_token_while_git_is_gone() {
    let server = over_tls(Site::new(TLS).await).await;
    fs::remove_dir_all(publish(&server).await.path()).unwrap();
    let anyone = server.user("anyone", &[]).await;
    let source = text(&by(&server, &anyone, "module list").await.ok().json()[0]["source"]);
    assert_eq!(source, format!("{}/{MODULE}", server.url.trim_start_matches("https://")));
    let code = calling(&[(&source, "~> 1.0"), (&format!("{source}//modules/subnet"), "1.2.0-rc.1"), (&source, ">= 1")]);
    for engine in [TOFU, TERRAFORM] {
        let laptop = Laptop::new(&server, engine, &code);
        laptop.configure(&server.with_token("", "not-a-token"), "");
        assert_says(&laptop.run("init").await.stderr, &["401"]);
        laptop.configure(&anyone, "");
        laptop.run("init").await.ok();
        assert_says(&laptop.run("plan").await.ok().stdout, &["\"1.1.0 1.2.0-rc.1 2.0.0\""]);
    }
}

async fn uses(server: &Process, person: &Person) -> Vec<String> {
    let detail = by(server, person, &format!("module show {MODULE}")).await.ok().json();
    detail["uses"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", text(&it["workspace"]), text(&it["version"])))
        .collect()
}

#[tokio::test]
async fn runs_fetch_modules_and_only_what_is_applied_counts_as_used() {
    let server =
        over_tls(Site::new(&format!("{TLS}[registry]\nanswer_for = {:?}", crate::harness::default_hosts())).await)
            .await;
    publish(&server).await;
    let (admin, owner) = (server.admin(), server.user("owner", &["platform"]).await);
    server.service("id = 'payments'\nowners = ['group:payments']").await;
    let own = format!("{}/{MODULE}", server.url.trim_start_matches("https://"));
    let subnet = format!("localterraform.com/{MODULE}//modules/subnet");
    let code = calling(&[(&own, "1.0.0"), (&subnet, "~> 1.0"), (MODULE, "~> 1.0")]);
    let repository = Repository::new(server.dir().join("code"), &[("main.tf", &code)]);
    let cli = async |line: &str| by(&server, &admin, line).await;
    for (name, flags) in [("one", "--service platform"), ("two", "--service payments --engine terraform")] {
        cli(&format!("workspace create {name} {flags} --repo {}", repository.path())).await.ok();
        cli(&format!("var set {name} HTTPS_PROXY {} --env", closed_url())).await.ok();
        cli(&format!("apply {name} --yes")).await.ok();
        assert_eq!(cli(&format!("output {name}")).await.json()["got"]["value"], "1.0.0 1.1.0 1.1.0");
    }
    let at_first = ["one 1.0.0", "one 1.1.0", "two 1.0.0", "two 1.1.0"];
    assert_eq!(uses(&server, &admin).await, at_first);
    assert_eq!(uses(&server, &owner).await, at_first[..2]);

    repository.commit(&[("main.tf", &calling(&[(&own, "2.0.0")]))]);
    cli("plan one").await.ok();
    let waiting = cli("apply one").await;
    assert_eq!((waiting.code, uses(&server, &admin).await), (3, at_first.map(String::from).into()));
    cli(&format!("run confirm {}", text(&waiting.json()["id"]))).await.ok();
    assert_eq!(uses(&server, &owner).await, ["one 2.0.0"]);
    let refused = by(&server, &owner, &format!("module remove {MODULE}")).await;
    assert_says(&refused.stderr, &["in use by 2 workspaces", "--force"]);

    // The same output from no module at all: a run that finds no changes counts too.
    repository.commit(&[("main.tf", "output \"got\" { value = \"2.0.0\" }")]);
    assert_eq!(cli("apply one --yes").await.ok().json()["status"], "no_changes");
    assert_eq!(uses(&server, &admin).await, at_first[2..]);
    repository.commit(&[("main.tf", &code)]);
    cli("destroy two --yes").await.ok();
    assert!(uses(&server, &admin).await.is_empty());

    cli("apply one --yes").await.ok();
    by(&server, &owner, &format!("module remove {MODULE} --force")).await.ok();
    let log = cli("plan one").await.stderr;
    assert_says(&log, &["Module not found"]);
    assert!(!log.contains("lhrun_") && !server.log().contains("lhrun_"), "{log}");
}
