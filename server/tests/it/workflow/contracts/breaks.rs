//! Each way of breaking a reader, and the override.

use super::*;

#[tokio::test]
async fn no_change_of_code_breaks_a_reader() {
    let site = Site::with_a_reader("").await;
    let (secret, loose) = (foo("db").replace("\n}", "\n  sensitive = true\n}"), "could break a reader");
    let ways = [
        ("lockhouse.toml", String::new(), "removes the contract foo_v1"),
        ("lockhouse.toml", FOO.replace("'foo_v1'", "'foo_v2'\noutput = 'foo_v1'"), "removes the contract foo_v1"),
        ("lockhouse.toml", "[[publish]]\nname = 'foo_v1'".to_owned(), "takes the schema"),
        ("lockhouse.toml", format!("{FOO}readers = ['search']"), "shuts readers out"),
        ("main.tf", String::from("locals {}"), "missing or null"),
        ("main.tf", output("foo_v1", "null"), "missing or null"),
        ("main.tf", secret, "sensitive"),
        ("schema.json", SCHEMA.replace("[\"host\"]", "[]"), loose),
        ("schema.json", SCHEMA.replace("\"integer\"", "[\"integer\", \"string\"]"), loose),
        ("schema.json", SCHEMA.replace("\"host\": { \"type\": \"string\" },", ""), loose),
    ];
    for (file, content, words) in ways {
        site.edit(
            "foo",
            &[("main.tf", &foo("db")), ("lockhouse.toml", FOO), ("schema.json", SCHEMA), (file, &content)],
        );
        site.fails("apply foo --yes", &[words, "locked by invoices"]).await;
    }
    site.repositories["foo"].git(&["rm", "--quiet", "lockhouse.toml"]);
    site.edit("foo", &[]);
    site.fails("plan foo", &["removes the contract foo_v1", "invoices"]).await;
    site.fails("destroy foo", &["removes the contract foo_v1", "invoices"]).await;
    for line in ["workspace delete foo", "workspace delete foo --force", "workspace update foo --environment test"] {
        site.refuses(&site.app.admin(), line, "locked by invoices").await;
    }
    assert_eq!(site.contract("foo_v1").await["version"], 1);

    // Promising more, and shutting out those who do not read, harm nobody.
    let stricter = SCHEMA.replace("[\"host\"]", "[\"host\", \"port\"]");
    site.edit("foo", &[("lockhouse.toml", &format!("{FOO}readers = ['billing']")), ("schema.json", &stricter)]);
    site.apply("foo").await;
    assert_eq!(site.contract("foo_v1").await["history"][0]["changes"], json!(["schema", "readers"]));
}

#[tokio::test]
async fn a_plan_that_has_waited_is_checked_again() {
    let mut site = Site::start("").await;
    site.add("foo", "payments", &foo("db"), FOO).await;
    site.add("invoices", "billing", READER, &consume("foo_v1")).await;
    site.apply("foo").await;
    let admin = site.app.admin();
    let waiting = async |line: &str| format!("run confirm {}", text(&site.by(&admin, line).await.json()["id"]));

    let reading = waiting("apply invoices").await;
    site.edit("foo", &[("main.tf", &foo("moved"))]);
    site.apply("foo").await;
    site.refuses(&admin, &reading, "the contract foo_v1 has changed").await;

    let removing = waiting("destroy foo").await;
    site.apply("invoices").await;
    site.refuses(&admin, &removing, "locked by invoices").await;

    site.edit("invoices", &[("lockhouse.toml", &(consume("foo_v1") + "[[publish]]\nname = 'got'"))]);
    site.apply("invoices").await;
    let circular = foo("moved") + "variable \"upstream\" {}";
    site.edit("foo", &[("main.tf", &circular), ("lockhouse.toml", &(consume("got") + FOO))]);
    site.fails("plan foo", &["would make a cycle"]).await;
}

#[tokio::test]
async fn an_override_is_for_admins_present_readers_one_day_and_one_use() {
    let mut site = Site::with_a_reader("").await;
    let (waive, loosened) = ("contract override foo_v1 --reason agreed", SCHEMA.replace("[\"host\"]", "[]"));
    site.refuses(&site.owner, waive, "only an admin").await;
    site.edit("foo", &[("schema.json", &loosened)]);
    site.as_admin(waive).await;
    site.app.clock.advance(Period::hours(25));
    site.fails("plan foo", &["locked by invoices", "contract override foo_v1"]).await;

    site.as_admin(waive).await;
    site.add("late", "search", READER, &consume("foo_v1")).await;
    site.apply("late").await;
    site.fails("plan foo", &["locked by late"]).await;

    let browser = site.app.admin().browser().await;
    let form = "/contracts/foo_v1/override";
    browser.submit(form, &[("reason", " ")]).await.shows(422, "reason is empty");
    browser
        .follow(browser.submit(form, &[("reason", "<b>all agreed</b>")]).await)
        .await
        .shows(200, "&lt;b&gt;all agreed");
    site.apply("foo").await;
    let events = site.audited("contract.overridden").await;
    assert_says(&events[0].to_string(), &["all agreed", "invoices", "late"]);
    assert_eq!((events.len(), site.audited("contract.override_used").await.len()), (3, 1));
    site.fails("destroy foo", &["invoices and late"]).await;

    // A reader that has lost its contract can still be destroyed.
    site.as_admin(waive).await;
    site.destroy("foo").await;
    site.fails("plan invoices", &["foo_v1"]).await;
    site.destroy("invoices").await;
}

#[tokio::test]
async fn nobody_starts_to_read_what_a_failed_destroy_has_left() {
    let mut site = Site::start("").await;
    let stubborn = "resource \"terraform_data\" \"it\" {\n  provisioner \"local-exec\" {\n    when = destroy\n    command = \"false\"\n  }\n}\n";
    site.add("foo", "payments", &(foo("db") + stubborn), FOO).await;
    site.add("invoices", "payments", READER, &consume("foo_v1")).await;
    site.apply("foo").await;
    let run = site.run("destroy foo", "needs_confirmation").await;
    site.run(&format!("run confirm {} --code {}", text(&run["id"]), text(&run["destroy_code"])), "failed").await;

    let confirm = format!("run confirm {}", text(&site.run("apply invoices", "needs_confirmation").await["id"]));
    site.refuses(&site.owner, &confirm, "has begun to change or remove the contract foo_v1").await;
    site.apply("foo").await;
    site.run(&confirm, "applied").await;
}
