//! Finding the workspaces of a repository.

use super::*;

#[tokio::test]
async fn root_modules_are_offered_and_an_atlantis_file_goes_first() {
    let caller =
        "terraform {\n  backend \"s3\" { bucket = \"old\" }\n}\nmodule \"it\" {\n  source = \"../../modules/net\"\n}\n";
    let code = resource("first");
    let scene = Scene::bare(
        "",
        &[("envs/prod/main.tf", caller), ("envs/staging/main.tf", &code), ("modules/net/main.tf", &code)],
    )
    .await;
    let onboard = format!("repo onboard {} --service payments", scene.repository.path());
    scene.refuses(&scene.owner, &onboard, "only an admin").await;
    let offers = scene.as_admin(&onboard).await;
    let brief = |offers: &Value| -> Vec<_> {
        offers
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["name"], it["settings"]["dir"], it["settings"]["environment"]]))
            .collect()
    };
    assert_eq!(
        brief(&offers),
        [
            json!(["payments-envs-prod", "envs/prod", "production"]),
            json!(["payments-envs-staging", "envs/staging", "test"])
        ]
    );
    assert_says(&offers[0]["notes"].to_string(), &["s3"]);
    assert_eq!(scene.ok("workspace list").await, json!([]));

    scene.repository.commit(&[("atlantis.yaml", "version: 3\nprojects:\n- dir: [\n")]);
    scene.refuses(&scene.app.admin(), &onboard, "atlantis.yaml").await;
    let file = "\u{feff}version: 3\r\nprojects:\r\n- name: stage\r\n  dir: envs/staging\r\n  terraform_version: v1.5.7\r\n  workflow: special\r\n";
    scene.repository.commit(&[("atlantis.yaml", file)]);
    for _ in 0..2 {
        assert_eq!(scene.as_admin(&format!("{onboard} --create")).await[0]["existing"], "payments-stage");
    }
    assert_eq!(scene.run("plan payments-stage", "planned").await["engine_version"], "1.5.7");
    assert_eq!(scene.ok("workspace list").await.as_array().unwrap().len(), 1);
}
