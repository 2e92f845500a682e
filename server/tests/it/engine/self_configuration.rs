//! A service's settings, from the module that Lockhouse ships.

use super::*;

fn code(inputs: &str) -> String {
    format!(
        "module \"lockhouse\" {{\nsource = \"./settings\"\n{inputs}\n}}\noutput \"lockhouse\" {{ value = module.lockhouse.settings }}\n"
    )
}

async fn settings(scene: &Scene, service: &str) -> Value {
    let access = scene.cli(&format!("service show {service}")).await.ok().json()["access"].take();
    json!([access["enable_breakglass"], access["max_period"], access["mention"]])
}

#[tokio::test]
async fn an_apply_turns_break_glass_on_for_its_own_service_and_for_no_other() {
    let scene = Scene::start(&code(
        "service = \"payments\"\nenable_breakglass = true\nmax_period = \"2h\"\nmention = [\"S0000001\"]",
    ))
    .await;
    scene
        .repository
        .commit(&[("settings/main.tf", include_str!("../../../../deploy/terraform/service-settings/main.tf"))]);
    scene.server.service("id = 'search'\nowners = ['group:payments']").await;
    let (untouched, configured) = (json!([false, "8h", []]), json!([true, "2h", ["S0000001"]]));
    let apply = async || scene.for_people("apply app --yes").await.ok().stdout.clone();

    assert_says(&apply().await, &["app is not the workspace that configures payments"]);
    let named = format!("{PAYMENTS}[access]\nsettings_workspace = 'app'\n");
    scene.write("own.toml", &named);
    assert_says(&scene.refusal("service apply own.toml").await, &["only an admin may name the workspace"]);
    scene.server.service(&named).await;
    scene.run("plan app", 0, "planned").await;
    assert_eq!(settings(&scene, "payments").await, untouched);

    assert_says(&apply().await, &["configured payments", "enable_breakglass: false -> true"]);
    assert_eq!(settings(&scene, "payments").await, configured);
    let event = scene.cli("audit list --action service.breakglass_enabled").await.ok().stdout.clone();
    assert_says(&event, &["developer", "run-"]);

    // Not even where an admin has named this workspace for the other service too.
    scene.server.service("id = 'search'\nowners = ['group:payments']\n[access]\nsettings_workspace = 'app'").await;
    for (inputs, why) in [
        ("service = \"search\"\nenable_breakglass = true", "cannot configure search"),
        (
            "service = \"payments\"\nenable_breakglass = false\nmax_period = \"9h\"",
            "only an admin may raise the longest period",
        ),
        ("service = \"payments\"\nmention = [\"<!everyone>\"]", "mention[0]"),
    ] {
        scene.repository.commit(&[("main.tf", &code(inputs))]);
        assert_says(&apply().await, &["Warning: Lockhouse ignored the output", why]);
        assert_eq!(
            [settings(&scene, "payments").await, settings(&scene, "search").await],
            [configured.clone(), untouched.clone()]
        );
    }
    scene.repository.commit(&[("main.tf", &code("service = \"payments\"\nenable_breakglass = false"))]);
    scene.run("apply app --yes", 0, "applied").await;
    assert_eq!(settings(&scene, "payments").await, json!([false, "2h", ["S0000001"]]));
}

#[tokio::test]
async fn the_page_and_the_command_keep_to_the_same_bounds() {
    let scene = Scene::start("").await;
    let (browser, path) = (scene.developer.browser().await, "/services/payments/settings");
    let form = |period, mention| [("enable_breakglass", "on"), ("max_period", period), ("mention", mention)];
    browser.submit(path, &form("9h", "here")).await.shows(403, "above 8h").shows(403, "value=\"9h\"");
    browser.submit(path, &form("1h", "here, everybody")).await.shows(422, "value=\"here, everybody\"");
    assert_eq!(browser.submit(path, &form("1h", "@here, lead@example.com")).await.status, 303);
    assert_eq!(settings(&scene, "payments").await, json!([true, "1h", ["here", "lead@example.com"]]));

    assert_says(&scene.refusal("service configure payments --max-period 9h").await, &["above 8h"]);
    assert_says(
        &scene.for_people("service configure payments --max-period 8h --mention").await.ok().stdout,
        &["~ access.max_period"],
    );
    assert_eq!(settings(&scene, "payments").await, json!([true, "8h", []]));
}
