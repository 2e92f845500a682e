//! A plain Git remote, which is polled.

use super::*;

#[tokio::test]
async fn a_new_commit_runs_just_the_workspaces_that_it_touches() {
    let caller = "module \"it\" {\n  source = \"../modules/shared\"\n}\n";
    let (code, note) = (resource("first"), "output \"note\" { value = 1 }\n");
    let files = [
        ("a/main.tf", caller),
        ("modules/shared/main.tf", &code),
        ("b/main.tf", &code),
        ("b/note.tf", note),
        ("c/main.tf", &code),
    ];
    let scene = Scene::bare("[git]\npoll = true", &files).await;
    scene.add_workspace("a", "--dir a").await;
    scene.add_workspace("b", "--dir b --on-push apply").await;
    scene.add_workspace("c", "--dir c --also-watch data/*.json").await;
    scene.add_workspace("idle", "--dir a --on-push nothing").await;
    let polled = async || {
        scene.app.pass(Period::minutes(2)).await;
        [
            scene.runs("a").await.len(),
            scene.runs("b").await.len(),
            scene.runs("c").await.len(),
            scene.runs("idle").await.len(),
        ]
    };
    assert_eq!(polled().await, [0; 4]);
    scene.repository.commit(&[("README", "words"), ("data/notes.txt", "")]);
    assert_eq!(polled().await, [0; 4]);

    scene.repository.commit(&[("modules/shared/main.tf", &resource("second"))]);
    assert_eq!(polled().await, [1, 0, 0, 0]);
    scene.settled("a", 1, "needs_confirmation").await;

    scene.repository.git(&["mv", "b/note.tf", "c/note.tf"]);
    scene.repository.commit(&[]);
    assert_eq!(polled().await, [1, 1, 1, 0]);
    scene.settled("b", 1, "applied").await;
    scene.settled("c", 1, "needs_confirmation").await;

    // What destroys waits for its code, whatever the workspace says.
    scene.repository.commit(&[("b/main.tf", note), ("data/sizes.json", "{}")]);
    assert_eq!(polled().await, [1, 2, 2, 0]);
    assert_eq!(scene.settled("b", 2, "needs_confirmation").await["needs_destroy_code"], true);
    scene.settled("c", 2, "needs_confirmation").await;
    assert_eq!(polled().await, [1, 2, 2, 0]);

    fs::remove_dir_all(scene.repository.path()).unwrap();
    assert_eq!(polled().await, [1, 2, 2, 0]);
    assert!(scene.ok("repo list").await[0]["error"].is_string());
}

#[tokio::test]
async fn a_push_of_nobody_known_does_not_count_as_one_of_two_people() {
    let scene = Scene::bare("[git]\npoll = true", &[("main.tf", &resource("first"))]).await;
    scene.add_workspace("app", "--require-other-confirmer").await;
    scene.app.pass(Period::minutes(2)).await;
    scene.repository.commit(&[("main.tf", &resource("second"))]);
    scene.app.pass(Period::minutes(2)).await;
    let run = scene.settled("app", 1, "needs_confirmation").await;
    scene.refuses(&scene.owner, &format!("run confirm {}", text(&run["id"])), "cannot tell who pushed").await;
}
