//! Errors of a real provider and a real engine, and the rules that people add for them.

use super::*;
use crate::harness::{Answer, Fake, closed_url};

#[tokio::test]
async fn a_real_providers_errors_each_get_their_class() {
    let name = format!("f{}", random_word(8));
    let logins = format!(
        "CREATE ROLE {name}_locked LOGIN PASSWORD 'right' IN ROLE needs_password; CREATE ROLE {name}_weak LOGIN;"
    );
    in_postgres(format!("CREATE ROLE {name}; {logins} CREATE ROLE {name}_full LOGIN CONNECTION LIMIT 0")).await;
    let scene = Scene::bare("", &[("db/main.tf", &postgres_role(&name))]).await;
    scene.add_workspace("app", "--dir db").await;
    scene.ok("var set app PGPASSWORD wrong --env").await;
    let closed = url::Url::parse(&closed_url()).unwrap().port().unwrap();
    for (setting, class, next_step) in [
        (format!("PGUSER {name}_locked --env"), "credentials", "Variables page"),
        (format!("PGUSER {name}_weak --env"), "permission", "permission"),
        (format!("PGUSER {name}_full --env"), "quota", "limit raised"),
        ("PGUSER postgres --env".to_owned(), "already_exists", "import { to = postgresql_role.it,"),
        (format!("port {closed}"), "network", "can reach it"),
    ] {
        scene.ok(&format!("var set app {setting}")).await;
        let failure = &scene.run("apply app --yes", "failed").await["failure"];
        let found = json!([failure["class"], failure["file"], failure["line"], failure["provider"]]);
        assert_eq!(found, json!([class, "db/main.tf", 13, "postgresql"]), "{failure:#}");
        assert_says(&text(&failure["next_step"]), &[next_step]);
    }

    let busy = Fake::start((), |(), _| Answer::Text(429, "")).await;
    scene
        .repository
        .commit(&[("db/main.tf", &format!("module \"it\" {{\n  source = \"{}/module.zip\"\n}}", busy.url))]);
    scene.ok("workspace update app --engine terraform").await;
    let failure = &scene.run("plan app", "failed").await["failure"];
    assert_eq!(failure["class"], "rate_limit", "{failure:#}");
}

#[tokio::test]
async fn an_unclassified_failure_is_ranked_until_a_rule_explains_it() {
    let failing = |why: &str| {
        format!(
            "resource \"terraform_data\" \"it\" {{\n  provisioner \"local-exec\" {{ command = \"echo {why}; exit 1\" }}\n}}"
        )
    };
    let scene = Scene::start("[failures]\neditors = ['group:providers']", "").await;
    let editor = scene.app.user("editor", &["providers", "payments"]).await;
    for (index, why) in ["shelf 12 is jammed", "shelf 7 is jammed", "no ink"].iter().enumerate() {
        scene.repository.commit(&[("main.tf", &failing(why))]);
        scene.add_workspace(&format!("ws-{index}"), "").await;
        scene.run(&format!("apply ws-{index} --yes"), "failed").await;
    }
    let ranked = async || {
        scene
            .ok("failure unclassified")
            .await
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["count"].clone())
            .collect::<Value>()
    };
    assert_eq!(ranked().await, json!([2, 1]));
    assert_eq!(scene.ok(r"failure try SHELF\s\d+").await["count"], 2);
    assert_eq!(scene.ok("failure try shelf --provider aws").await["count"], 0);

    let rule = "[[rules]]\r\nname = 'jammed'\r\npattern = 'shelf \\d+'\r\nmessage = 'Clear the shelf.'\r\nlink = 'https://wiki.example.com/shelf'\r\n";
    scene.write("rules.toml", &format!("{rule}[[rules]]\nname = 'bad'\nmessage = 'm'\npattern = '('\n"));
    scene.refuses(&editor, "failure apply rules.toml", "line 9").await;
    assert_eq!(scene.ok("failure rules").await, json!([]));
    scene.write("rules.toml", &format!("\u{feff}# ours\r\n{rule}"));
    scene.refuses(&scene.owner, "failure apply rules.toml", "failures.editors").await;
    scene.by(&editor, "failure apply rules.toml").await.ok();
    assert_eq!(ranked().await, json!([1]));

    scene.repository.commit(&[("main.tf", &failing("shelf 3 is jammed"))]);
    assert_says(
        &scene.for_people("apply app --yes").await,
        &["Class: jammed, at main.tf:2", "Next step: Clear the shelf.", "https://wiki.example.com/shelf"],
    );
    scene.by(&editor, "failure delete jammed").await.ok();
    assert_eq!(ranked().await, json!([2, 1]));
}
