//! Which of several values a run gets.

use super::*;

#[tokio::test]
async fn the_narrowest_value_wins_and_the_page_says_why() {
    let names = ["a", "b", "c", "d", "e"];
    let code = names.map(|name| format!("variable \"{name}\" {{ default = \"none\" }}\n")).concat()
        + "output \"all\" { value = [var.a, var.b, var.c, var.d, var.e] }";
    let scene = Scene::start("", &code).await;
    scene.app.service("id = 'search'\nowners = ['group:search']").await;
    scene.refuses(&scene.owner, "varset create everywhere", "only an admin").await;
    for (set, reach, keys) in [
        ("everywhere", "", "abcd"),
        ("production", "--environment production", "bcd"),
        ("service", "--service payments", "cd"),
        ("test", "--environment test", "e"),
        ("other", "--service search", "abcde"),
    ] {
        scene.as_admin(&format!("varset create {set} {reach}")).await;
        for key in keys.chars() {
            scene.as_admin(&format!("varset set {set} {key} {set}")).await;
        }
    }
    scene.ok("var set app TF_VAR_d own --env").await;
    let gets = async |workspace: &str| {
        scene.run(&format!("apply {workspace} --yes"), "applied").await;
        scene.ok(&format!("output {workspace} all")).await["value"].clone()
    };
    assert_eq!(gets("app").await, json!(["everywhere", "production", "service", "own", "none"]));
    let why = ["a set with a narrower reach goes first", "own value goes before any set"];
    assert_says(&scene.for_people("var explain app").await, &why);
    assert_says(&scene.owner.browser().await.get("/workspaces/app/variables").await.text, &[&why[0][1..], why[1]]);
    scene.refuses(&scene.owner, "varset show other", "search").await;

    scene.ok("sandbox create app --name mine").await;
    assert_eq!(gets("mine").await, json!(["none", "none", "none", "none", "test"]));

    scene.ok("varset unset service c").await;
    let waiting = text(&scene.run("apply app", "needs_confirmation").await["id"]);
    scene.ok("varset delete service").await;
    scene.refuses(&scene.owner, &format!("run confirm {waiting}"), "a variable has changed").await;
}

#[tokio::test]
async fn a_shared_secret_stays_masked_after_its_set_is_gone() {
    const SECRET: &str = "shared-and-never-shown";
    let scene = Scene::start(
        "",
        "variable \"password\" { default = \"\" }\nresource \"terraform_data\" \"it\" { input = var.password }",
    )
    .await;
    scene.ok("varset create shared --service payments").await;
    scene.ok(&format!("varset set shared password {SECRET} --sensitive")).await;
    let first = text(&scene.run("apply app --yes", "applied").await["id"]);
    let mut seen = scene.for_people("varset show shared").await + &scene.for_people("var explain app").await;
    scene.ok("varset delete shared").await;
    let second = text(&scene.run("plan app", "planned").await["id"]);
    for line in [
        format!("run logs {first}"),
        format!("run logs {second}"),
        format!("run show {second}"),
        "audit list --json".to_owned(),
    ] {
        seen += &scene.for_people(&line).await;
    }
    assert!(seen.contains("terraform_data.it") && !seen.contains(SECRET), "{seen}");
}
