//! A contract's files, its value and its history.

use super::*;

const PUBLISH: &str = "[[publish]]\nname = 'foo'\n";
const WITH_SCHEMA: &str = "[[publish]]\nname = 'foo'\nschema = 's0.json'\n";
const OUTPUT: &str = "output \"foo\" { value = file(\"value.txt\") }\n";
const READER: &str = "variable \"upstream\" { default = {} }\n";

type Files = Vec<(String, String)>;

/// Text that is `size` bytes as JSON, with its quotes.
fn value(size: usize) -> String {
    "x".repeat(size - 2)
}

fn tables(publish: usize, consume: usize) -> String {
    let more = numbered(publish - 1, |n| format!("[[publish]]\nname = 'c{n}'\noutput = 'small'\n"));
    let reads = numbered(consume, |n| format!("[[consume]]\nmatch = 'x{n}'\nvariable = 'upstream'\noptional = true\n"));
    format!("{WITH_SCHEMA}{}{}", more.concat(), reads.concat())
}

/// A chain of files, each of which is one part. The last holds the other parts, most of them through a `$ref`.
fn schema(files: usize, parts: usize) -> Files {
    let mut all: Files =
        (1..files).map(|n| (format!("s{}.json", n - 1), json!({ "$ref": format!("s{n}.json") }).to_string())).collect();
    let rest = parts - files;
    let list = [vec![json!({ "$ref": "#/$defs/hundred" }); rest / 100], vec![json!({}); rest % 100]].concat();
    let last = json!({ "prefixItems": list, "$defs": { "hundred": { "prefixItems": vec![json!({}); 98] } } });
    all.push((format!("s{}.json", files - 1), last.to_string()));
    all
}

fn commit(repository: &Repository, files: &[(String, String)]) {
    repository.commit(&files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>());
}

#[tokio::test]
async fn the_files_and_the_value() {
    let scene = Scene::start("").await;
    let small = "output \"small\" { value = 1 }\n";
    let repository = scene.workspace("app", &[("main.tf", &format!("{READER}{OUTPUT}{small}"))]).await;
    let manifest = |text: String| vec![("lockhouse.toml".to_owned(), text)];
    let first_schema = |size: usize| {
        let text = r#"{"$ref": "s1.json"}"#;
        vec![("s0.json".to_owned(), text.to_owned() + &" ".repeat(size - text.len()))]
    };
    let value = |size| vec![("value.txt".to_owned(), value(size))];
    let at_every_limit =
        [manifest(padded(&tables(100, 100), 256 * KIB)), schema(20, 20_000), first_schema(256 * KIB), value(MIB)]
            .concat();
    commit(&repository, &at_every_limit);
    let run = scene.plan("app").await;
    assert_eq!(run["status"], "planned", "{}", run["failure"]);

    let plain = [manifest(tables(1, 0)), vec![("s0.json".to_owned(), "{}".to_owned())]].concat();
    for (files, words) in [
        (manifest(padded(PUBLISH, 256 * KIB + 1)), &["lockhouse.toml", "at most 256 KiB"][..]),
        (first_schema(256 * KIB + 1), &["s0.json", "at most 256 KiB"]),
        (manifest(tables(101, 0)), &["publish", "at most 100"]),
        (manifest(tables(1, 101)), &["consume", "at most 100"]),
        (schema(21, 22), &["the limit of 20 files"]),
        (schema(1, 20_001), &["the limit of 20000 parts"]),
        (value(MIB + 1), &["foo is larger than the limit of 1 MiB"]),
    ] {
        commit(&repository, &[plain.clone(), files].concat());
        let failure = scene.plan("app").await["failure"].take();
        assert_eq!(failure["class"], "contract", "{words:?}: {failure}");
        assert_says(&failure.to_string(), words);
    }
}

async fn publish(scene: &Scene, repository: &Repository, value: &str) {
    repository.commit(&[("main.tf", OUTPUT), ("lockhouse.toml", PUBLISH), ("value.txt", value)]);
    assert_eq!(scene.run("producer", json!({ "auto_confirm": true })).await["status"], "applied");
}

#[tokio::test]
async fn the_last_100_versions_are_kept() {
    let scene = Scene::start("").await;
    let repository = scene.workspace("producer", &[]).await;
    publish(&scene, &repository, "first").await;
    // A version is sealed with its number, so the copies go before it: from 0 down to -98.
    let same = "contract_id, changes, sealed, run_id, published_by, published_at";
    scene.fill("contract_versions", 99, same, &[("number", "1 - n")]).await;
    publish(&scene, &repository, "second").await;
    let kept = sql("SELECT number FROM contract_versions ORDER BY number").column::<i64>(scene.kernel().db()).await;
    assert_eq!(kept.unwrap(), Vec::from_iter(-97..=2));
}
