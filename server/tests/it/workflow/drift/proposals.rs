//! Proposals in a plain Git repository.

use super::*;

#[tokio::test]
async fn a_proposal_follows_newer_drift_and_is_merged() {
    let roles = Roles::start("", TWO_ROLES).await;
    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 9").await;
    let first = roles.ok("drift fix app --to code").await;
    let (id, path) = (text(&first["id"]), format!("proposals/{}", text(&first["id"])));
    assert_eq!(first["url"], format!("{}/{path}", roles.app.url));

    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 10").await;
    roles.exits(1, "drift check app").await;
    let second = roles.until(&path, "status", "open").await;
    assert_eq!(roles.changed_lines(&second), ["-  connection_limit = 5", "+  connection_limit = 10"]);
    roles.owner.browser().await.get(&format!("/{path}")).await.shows(200, "connection_limit = 10");

    roles.refuses(&roles.app.user("reader", &[]).await, &format!("proposal merge {id}"), "may not apply").await;
    roles.repository.commit(&[("README.md", "Merged meanwhile.")]);
    roles.run(&format!("proposal merge {id}"), "no_changes").await;
    roles.refuses(&roles.owner, &format!("proposal merge {id}"), "is merged already").await;
    roles.at_rest().await;
    assert_eq!(roles.repository.git(&["branch", "--format=%(refname:short)"]), "main");
    assert_says(&roles.repository.git(&["show", "main:main.tf", "main:README.md"]), &["= 10", "meanwhile"]);
    assert_eq!(roles.get("workspaces/app/drift").await["status"], "clean");
    assert_eq!(roles.audited("proposal.merged").await[0]["actor"], "owner");

    // The state still has 5, so this would look like code that is not applied.
    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 5").await;
    let third = roles.ok("drift fix app --to code").await;
    assert!(
        third["id"] != id && roles.changed_lines(&third) == ["-  connection_limit = 10", "+  connection_limit = 5"]
    );
    assert_eq!(roles.state_versions().await, 1);

    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 10").await;
    roles.exits(0, "drift check app").await;
    roles.at_rest().await;
    assert_eq!(roles.get(&format!("proposals/{}", text(&third["id"]))).await["note"], "The drift has gone.");
    assert_eq!(roles.repository.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[tokio::test]
async fn nobody_s_commits_are_lost_or_merged_unproved() {
    let roles = Roles::start("", TWO_ROLES).await;
    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 9").await;
    let proposal = roles.ok("drift fix app --to code").await;
    let (id, branch) = (text(&proposal["id"]), text(&proposal["branch"]));
    roles.repository.commit(&[("main.tf", &roles.own(&format!("{TWO_ROLES}# newer\n")))]);
    roles.refuses(&roles.owner, &format!("proposal merge {id}"), "has changed the same files").await;

    roles.repository.git(&["checkout", "--quiet", &branch]);
    let theirs = roles.repository.commit(&[("more.tf", &resource("theirs"))]);
    roles.repository.git(&["checkout", "--quiet", "main"]);
    roles.refuses(&roles.owner, &format!("proposal merge {id}"), "no longer holds just what was proved").await;
    let again = roles.exits(1, "drift fix app --to code").await;
    assert!(again["verified"] == false && text(&again["note"]).contains("Somebody else has pushed"), "{again:#}");
    roles.ok(&format!("proposal close {id}")).await;
    roles.at_rest().await;
    assert_eq!(roles.repository.git(&["rev-parse", &branch]), theirs);
}

#[tokio::test]
async fn each_attribute_is_kept_ignored_or_undone() {
    let roles = Roles::start("", TWO_ROLES).await;
    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 9 LOGIN CREATEDB; DROP ROLE @batch").await;
    assert_eq!(roles.exits(1, "drift check app").await["resources"][1]["deleted"], true);
    let choices = [
        "keep login postgresql_role.app",
        "ignore connection_limit postgresql_role.app",
        "undo create_database postgresql_role.app",
        "undo  postgresql_role.batch",
    ];
    let reply = roles.owner.browser().await.submit("/workspaces/app/drift", &choices.map(|it| ("choice", it))).await;
    let proposal = roles.until(&reply.location()[1..], "status", "open").await;
    let added =
        ["+  login            = true", "+", "+  lifecycle {", "+    ignore_changes = [connection_limit]", "+  }"];
    assert_eq!(roles.changed_lines(&proposal), added);
    assert_eq!(roles.settled("app", 2, "needs_confirmation").await["targets"], json!(["postgresql_role.batch"]));

    let after = roles.run(&format!("proposal merge {}", text(&proposal["id"])), "needs_confirmation").await;
    assert_eq!(after["changes"], json!({ "add": 1, "change": 1, "destroy": 0 }));
    roles.run(&format!("run confirm {}", text(&after["id"])), "applied").await;
    assert!(roles.has_limit("app", 9).await && roles.has_limit("batch", -1).await);
}

#[tokio::test]
async fn a_value_held_in_lockhouse_changes_there_unless_it_is_sensitive() {
    let code = "variable \"limit\" { default = 1 }\nvariable \"path\" { default = \"a\" }\n\
                resource \"postgresql_role\" \"app\" {\n  name = \"@app\"\n  connection_limit = var.limit\n  search_path = [var.path]\n}\n";
    let roles = Roles::start("", code).await;
    roles.ok("var set app limit 5").await;
    roles.ok("var set app path kept_out_of_sight --sensitive").await;
    roles.run("apply app --yes", "applied").await;
    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 9").await;
    let proposal = roles.ok("drift fix app --to code").await;
    assert_eq!(
        json!([proposal["branch"], proposal["verified"], proposal["variables"]]),
        json!([null, true, [{ "name": "limit", "value": "9" }]])
    );
    assert_eq!(roles.run("plan app", "planned").await["changes"]["change"], 1);
    roles.run(&format!("proposal merge {}", text(&proposal["id"])), "no_changes").await;

    roles.by_hand("ALTER ROLE @app SET search_path TO kept_out_of_sight_2").await;
    for line in ["drift check app", "drift fix app --to code"] {
        let output = roles.by(&roles.owner, line).await;
        assert!(
            output.code == 1 && output.stdout.contains("sensitive") && !format!("{output:?}").contains("out_of_sight"),
            "{output:#?}"
        );
    }
}

const HELD: &str = "variable \"limit\" {}\nresource \"postgresql_role\" \"held\" {\n  name = \"@held\"\n  connection_limit = var.limit\n}\n";

#[tokio::test]
async fn a_merge_takes_only_what_was_read_and_replaces_no_newer_variable() {
    let roles = Roles::start("", TWO_ROLES).await;
    roles.repository.commit(&[("held.tf", &roles.own(HELD))]);
    roles.ok("var set app limit 5").await;
    roles.run("apply app --yes", "applied").await;
    roles.by_hand("ALTER ROLE @held CONNECTION LIMIT 9; ALTER ROLE @batch LOGIN").await;
    let first = roles.ok("drift fix app --to code").await;
    let second = roles.ok("drift fix app --to code").await;
    let merge = |seen: &Value| format!("proposal merge {} --proved-by {}", text(&seen["id"]), text(&seen["proved_by"]));
    roles.refuses(&roles.owner, &merge(&first), "written again since you read it").await;
    roles.ok("var set app limit 6").await;
    roles.refuses(&roles.owner, &merge(&second), "variables of app have changed").await;

    roles.repository.git(&["merge", "--quiet", "--ff-only", &text(&second["branch"])]);
    roles.app.pass(Period::hours(1)).await;
    let merged = roles.until(&format!("proposals/{}", text(&second["id"])), "status", "merged").await;
    assert_says(&text(&merged["note"]), &["variables were not set"]);
    assert!(roles.for_people("var list app").await.lines().any(|it| it.starts_with("limit") && it.contains(" 6")));
}

#[tokio::test]
async fn the_run_after_a_merge_made_with_git_has_the_proposal_s_variables() {
    let prefix = format!("d{}_", random_word(8));
    let code = format!("{TWO_ROLES}{HELD}").replace('@', &prefix);
    let roles = Roles {
        scene: Scene::bare("[git]\npoll = true", &[("versions.tf", VERSIONS), ("main.tf", &code)]).await,
        prefix,
    };
    roles.add_workspace("app", "--on-push apply").await;
    roles.point_at_postgres("app").await;
    roles.ok("var set app limit 5").await;
    roles.run("apply app --yes", "applied").await;
    roles.by_hand("ALTER ROLE @held CONNECTION LIMIT 9; ALTER ROLE @batch LOGIN").await;
    let proposal = roles.ok("drift fix app --to code").await;
    roles.repository.git(&["merge", "--quiet", "--ff-only", &text(&proposal["branch"])]);
    roles.app.pass(Period::seconds(90)).await;
    roles.settled("app", 2, "no_changes").await;
    assert!(roles.has_limit("held", 9).await);
}

#[tokio::test]
async fn a_choice_reaches_no_further_than_it_says_and_a_slip_costs_nothing() {
    let code = "locals { limit = 5 }\noutput \"limit\" { value = local.limit }\n\
                resource \"postgresql_role\" \"group\" {\n  name = \"@group\"\n  connection_limit = local.limit\n}\n\
                resource \"postgresql_role\" \"member\" {\n  count = 1\n  name = \"@member\"\n  roles = [postgresql_role.group.name]\n}\n";
    let roles = Roles::start("", code).await;
    roles.by_hand("ALTER ROLE @group CONNECTION LIMIT 6; ALTER ROLE @member LOGIN").await;
    let wider = roles.run("drift fix app --to infra --only postgresql_role.member --yes", "needs_confirmation").await;
    roles.ok(&format!("run discard {}", text(&wider["id"]))).await;
    let good =
        roles.ok("drift fix app --to code --only postgresql_role.group --only postgresql_role.member.login").await;
    for to in ["code", "infra"] {
        roles
            .refuses(&roles.owner, &format!("drift fix app --to {to} --only postgresql_role.grup"), "has no resource")
            .await;
    }
    let kept = roles.exits(1, "drift fix app --to code --only postgresql_role.group.limit").await;
    assert_says(&text(&kept["note"]), &["postgresql_role.group.limit", "nothing of that name has drifted"]);
    assert_eq!([&kept["files"], &kept["verified"]], [&good["files"], &json!(true)]);
    // Others may read the output that it changes.
    roles.run(&format!("proposal merge {}", text(&kept["id"])), "needs_confirmation").await;
}
