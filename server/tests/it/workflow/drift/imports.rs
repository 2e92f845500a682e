//! Imports of roles and databases.

use super::*;

#[tokio::test]
async fn an_import_is_short_refers_to_what_is_managed_and_waits_for_the_merge() {
    let roles = Roles::start("", TWO_ROLES).await;
    roles.by_hand("CREATE ROLE @old LOGIN CONNECTION LIMIT 3 IN ROLE @batch").await;
    let proposal = roles.ok(&roles.own("import app postgresql_role.old @old")).await;
    let code = "import {\n  to = postgresql_role.old\n  id = \"@old\"\n}\n\nresource \"postgresql_role\" \"old\" {\n  \
                name             = \"@old\"\n  connection_limit = 3\n  login            = true\n  roles            = [postgresql_role.batch.name]\n}";
    assert_eq!(
        roles.repository.git(&["show", &format!("{}:postgresql_role_old.tf", text(&proposal["branch"]))]),
        roles.own(code)
    );
    assert!(proposal["verified"] == true && roles.state_versions().await == 1);
    let twin = roles.exits(1, &roles.own("import app postgresql_role.twin @old")).await;
    assert_says(&text(&twin["note"]), &["imports the same object, as postgresql_role.old"]);
    let run = roles.run(&format!("proposal merge {}", text(&proposal["id"])), "applied").await;
    assert_eq!(run["changes"], json!({ "add": 0, "change": 0, "destroy": 0 }));
    roles.run("apply app --yes", "no_changes").await;

    roles.add_workspace("other", "").await;
    for (line, words) in [
        ("app postgresql_role.again @old", "app already manages postgresql_role.old"),
        ("app postgresql_role.old another", "app already manages postgresql_role.old"),
        ("other postgresql_role.again @old", "app already manages postgresql_role.old"),
        ("app role @old", "is not a resource's address"),
    ] {
        roles.refuses(&roles.owner, &roles.own(&format!("import {line}")), words).await;
    }
    let misspelt = roles.exits(1, "import app postgresql_rol.it it").await;
    assert_says(&misspelt["failure"].to_string(), &["has the resource type", "spelled much like it: postgresql_role"]);
    let missing = roles.exits(1, &roles.own("import app postgresql_role.it @missing")).await;
    assert!(
        missing["branch"].is_null() && text(&missing["unresolved"][0]["reason"]).contains("non-existent"),
        "{missing:#}"
    );

    roles.by_hand("DROP ROLE @old").await;
    let removal = roles.ok("drift fix app --to code").await;
    assert_eq!(roles.repository.git(&["show", &format!("{}:postgresql_role_old.tf", text(&removal["branch"]))]), "");
}

#[tokio::test]
async fn the_wizard_previews_many_and_leaves_out_what_does_not_exist() {
    let roles = Roles::start("", TWO_ROLES).await;
    roles.by_hand("CREATE ROLE @one; CREATE ROLE @two; CREATE ROLE @three CREATEDB").await;
    roles
        .repository
        .commit(&[("declared.tf", &roles.own("resource \"postgresql_role\" \"three\" {\n  name = \"@three\"\n}\n"))]);
    let browser = roles.owner.browser().await;
    let send = async |fields: &[(&str, &str)], file: &str| {
        browser.upload("/workspaces/app/import", fields, "upload", roles.own(file).as_bytes()).await
    };
    send(&[("list_types", "on"), ("objects", "typed-already")], "")
        .await
        .shows(200, "postgresql_grant")
        .shows(200, "typed-already");
    send(&[("objects", "typed-already")], "").await.shows(422, "Line 1 has no address").shows(422, "typed-already");

    let reply = send(
        &[("type", "postgresql_role"), ("objects", &roles.own("@one\r\nghost @missing"))],
        "\u{feff}two @two\r\nthree @three\r\n",
    )
    .await;
    let preview = roles.until(&reply.location()[1..], "status", "preview").await;
    assert!(
        preview["branch"].is_null()
            && preview["verified"] == true
            && preview["unresolved"][0]["address"] == "postgresql_role.ghost",
        "{preview:#}"
    );
    let opened = roles.exits(1, &format!("proposal open {}", text(&preview["id"]))).await;
    let lines = roles.changed_lines(&opened).join("\n");
    assert!(
        lines.matches("+import {").count() == 3
            && lines.matches("+resource ").count() == 2
            && lines.contains("+  create_database = true"),
        "{lines}"
    );
}

#[tokio::test]
async fn an_id_that_is_a_secret_stays_out_of_the_code_and_the_audit_trail() {
    let roles = Roles::start("", TWO_ROLES).await;
    let output = roles.by(&roles.owner, "import app random_password.it kept-out-of-sight").await;
    let proposal = output.json();
    assert!(
        proposal["branch"].is_null() && proposal["unresolved"].to_string().contains("id is a secret"),
        "{output:#?}"
    );
    assert!(!format!("{proposal} {:?}", roles.audited("proposal.requested").await).contains("out-of-sight"));
}
