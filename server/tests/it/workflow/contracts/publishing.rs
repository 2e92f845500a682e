//! What is checked before data is published.

use super::*;

#[tokio::test]
async fn data_is_checked_as_far_as_a_plan_knows_it_and_then_in_full() {
    let mut site = Site::start("").await;
    let code = |host: &str, port: &str| {
        format!("resource \"terraform_data\" \"it\" {{\n  input = {port}\n}}\n")
            + &output("foo_v1", &format!("{{ {host} = \"db\", port = terraform_data.it.output }}"))
    };
    site.add("foo", "payments", &code("hots", "70000"), FOO).await;
    site.fails("apply foo --yes", &["foo_v1 does not fit its schema", "host"]).await;

    site.edit("foo", &[("main.tf", &code("host", "70000"))]);
    site.run("plan foo", "planned").await;
    site.fails("apply foo --yes", &["the apply is done, but nothing was published", "port", "65535"]).await;
    assert_eq!(site.ok("contract list").await, json!([]));
    site.fails("plan foo", &["port", "65535"]).await;

    site.edit("foo", &[("main.tf", &code("host", "5432"))]);
    site.apply("foo").await;
    site.edit("foo", &[("main.tf", &code("host", "\"text\""))]);
    site.fails("apply foo --yes", &["nothing was published", "port"]).await;
    assert_eq!(site.contract("foo_v1").await["value"], json!({ "host": "db", "port": 5432 }));
}

#[tokio::test]
async fn a_fault_in_the_files_is_named_and_ordinary_files_are_read() {
    let mut site = Site::start("").await;
    site.add("foo", "payments", &foo("db"), FOO).await;
    let refer = |to: &str| json!({ "properties": { "port": { "$ref": to } } }).to_string();
    for (file, content, words) in [
        ("lockhouse.toml", FOO.replace("schema =", "shema ="), "line 3"),
        ("lockhouse.toml", FOO.replace("schema.json", "../outside.json"), "leads out of the repository"),
        ("schema.json", "{\n  \"type\": object\n}".to_owned(), "line 2"),
        ("schema.json", refer("absent.json"), "absent.json"),
        ("schema.json", refer("http://127.0.0.1:1/schema.json"), "is not a local file"),
    ] {
        site.edit("foo", &[("lockhouse.toml", FOO), ("schema.json", SCHEMA), (file, &content)]);
        site.fails("plan foo", &[words]).await;
    }
    let ordinary = |text: &str| format!("\u{feff}{}", text.replace('\n', " \r\n"));
    let (manifest, common) = (ordinary(&format!("# ours\n{FOO}")), ordinary(SCHEMA));
    // Its own contract, which its pattern spells out, is not missing.
    site.add("base", "search", &output("base", "1"), "[[publish]]\nname = 'base'").await;
    site.apply("base").await;
    site.edit(
        "foo",
        &[("reader.tf", READER), ("schema.json", SCHEMA), ("lockhouse.toml", &(consume("base|foo_v1") + FOO))],
    );
    let notes = site.get(&format!("runs/{}", text(&site.ok("plan foo").await["id"]))).await["contracts"].clone();
    assert_eq!(
        notes,
        json!([{ "warning": false, "text": "reads base (version 1)." }, { "warning": false, "text": "publishes foo_v1." }])
    );
    site.edit("foo", &[("reader.tf", "")]);

    let schema = refer("shared/common.json#/$defs/port");
    site.edit("foo", &[("lockhouse.toml", &manifest), ("schema.json", &schema), ("shared/common.json", &common)]);
    site.apply("foo").await;
    site.edit("foo", &[("main.tf", &output("foo_v1", "{ port = 70000 }"))]);
    site.fails("plan foo", &["port", "65535"]).await;
}

#[tokio::test]
async fn new_terms_wait_for_a_confirmation_and_for_a_whole_apply() {
    let mut site = Site::start("").await;
    let code = |host: &str| format!("resource \"terraform_data\" \"it\" {{}}\n{}", foo(host));
    site.add("foo", "payments", &code("db"), "").await;
    site.apply("foo").await;
    site.edit("foo", &[("lockhouse.toml", FOO)]);
    let waiting = site.run("apply foo", "needs_confirmation").await;
    assert_eq!(site.ok("contract list").await, json!([]));
    site.run(&format!("run confirm {}", text(&waiting["id"])), "applied").await;

    site.edit("foo", &[("main.tf", &code("internal")), ("lockhouse.toml", &format!("{FOO}readers = []"))]);
    site.fails("apply foo --yes --refresh-only", &["only a whole apply"]).await;
    assert_eq!(site.contract("foo_v1").await["value"]["host"], "db");
    site.edit("foo", &[("lockhouse.toml", FOO)]);
    site.run("apply foo --yes --refresh-only", "applied").await;
    assert_eq!(site.contract("foo_v1").await["value"]["host"], "internal");
}
