//! From opening a pull request to the apply of its merge.

use super::*;

on_every_forge!(it_is_planned_reported_and_applied, a_long_report_fits_and_can_be_one_comment);

async fn it_is_planned_reported_and_applied(team: Team<impl Forge>) {
    let first = team.push("grow", INNER, &resource("medium")).await;
    let pull = team.forge.open("grow", "Why it must grow.").await;
    let report = team.until_description_says(pull, "1 to add").await;
    assert!(report.starts_with("Why it must grow.\n\n<!-- lockhouse:start -->\n## Testing done"), "{report}");
    assert_says(&report, &[&first, "module.it.module.it.terraform_data.it", "medium"]);
    assert_eq!(team.until_status(&first, "success").await, ["lockhouse", "lockhouse/a"]);

    team.app.jobs_idle().await;
    // Forges keep times to the second, and only a later time says that something has changed.
    tokio::time::sleep(std::time::Duration::from_millis(1_100)).await;
    team.forge.describe(pull, "All new words.").await;
    assert!(team.until_description_says(pull, "1 to add").await.starts_with("All new words."));

    let broken = team.push("grow", INNER, "\nresource {{").await;
    team.until_status(&broken, "failure").await;
    assert_says(&team.until_description_says(pull, "failed (syntax)").await, &["modules/inner/main.tf:2", "Next step"]);
    let last = team.push("grow", INNER, &resource("large")).await;
    let report = team.until_description_says(pull, "large").await;
    assert!(
        report.contains(&last) && !report.contains("medium") && report.matches("lockhouse:start").count() == 1,
        "{report}"
    );
    assert_eq!(team.settled("a", 3, "planned").await["commit"]["sha"], last);

    team.forge.merge(pull).await;
    let waiting = team.settled("a", 4, "needs_confirmation").await;
    assert_eq!(waiting["cause"], "push");
    team.until_description_says(pull, "waits for confirmation").await;
    team.run(&format!("run confirm {}", text(&waiting["id"])), "applied").await;
    team.until_description_says(pull, "applied: 1 added").await;
    assert!(team.runs("b").await.is_empty() && team.forge.comments(pull).await.is_empty());

    team.ok("workspace update b --on-push apply --counts-only on").await;
    let (pull, _) = team.propose("other", B, &resource("kept-inside")).await;
    assert!(!team.until_description_says(pull, "1 to add").await.contains("kept-inside"));
    team.forge.merge(pull).await;
    team.settled("b", 2, "applied").await;
    assert_eq!(team.runs("a").await.len(), 4);
    assert_says(&team.for_people("pr list").await, &["merged", "grow", "other"]);
}

async fn a_long_report_fits_and_can_be_one_comment(team: Team<impl Forge>) {
    team.ok("var set b password kept-out-of-every-report --sensitive").await;
    let long = format!(
        "variable \"password\" {{}}\nresource \"terraform_data\" \"it\" {{\n  count = 300\n  input = \"${{var.password}} ``` @here {}\"\n}}",
        "é".repeat(200)
    );
    team.push("long", B, &long).await;
    let (most, own) = (team.forge.longest_text(), "word ".repeat((team.forge.longest_text() - 8_000) / 5));
    let pull = team.forge.open("long", own.trim()).await;
    let description = team.until_description_says(pull, "300 to add").await;
    assert!(description.starts_with(own.trim()) && description.len() <= most, "{}", description.len());
    let report = &description[own.len()..];
    assert!(report.contains("terraform_data.it[0]") && !report.contains("kept-out"), "{report}");

    team.ok(&format!("repo report {} comment", team.repository_id().await)).await;
    let comment_says = async |words: &str| {
        eventually(words, || async { Some(team.forge.comments(pull).await).filter(|all| all.concat().contains(words)) })
            .await
    };
    let comments = comment_says("300 to add").await;
    assert!(comments[0].len() <= most && comments[0].matches("</details>").count() == 1);
    assert_eq!(team.forge.description(pull).await.trim(), own.trim());
    team.push("long", B, &resource("short")).await;
    assert_eq!(comment_says("short").await.len(), 1);
}

#[tokio::test]
async fn a_producers_report_names_the_consumers_affected() {
    let team = Team::on(Gitea::start().await, "").await;
    let files = [
        (A, "variable \"upstream\" {}\noutput \"got\" { value = var.upstream }"),
        ("envs/a/lockhouse.toml", "[[consume]]\nmatch = 'size'\nvariable = 'upstream'"),
        (B, "output \"size\" { value = 1 }"),
        ("envs/b/lockhouse.toml", "[[publish]]\nname = 'size'"),
    ];
    for name in ["a", "b"] {
        team.ok(&format!("workspace update {name} --on-push nothing")).await;
    }
    team.repository.commit(&files);
    team.forge.push(&team.repository, "main").await;
    team.run("apply b --yes", "applied").await;
    team.run("apply a --yes", "applied").await;

    let (pull, _) = team.propose("grow", B, "output \"size\" { value = 2 }").await;
    team.until_description_says(pull, "changes the value of size. Consumers affected: a.").await;
    let (pull, commit) = team.propose("drop", "envs/b/lockhouse.toml", "").await;
    team.until_description_says(pull, "removes the contract size, but it is locked by a").await;
    team.until_status(&commit, "failure").await;
    assert_eq!(team.ok("contract show size").await["value"], 1);
}
