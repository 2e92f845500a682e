//! Who may extend, and how far.

use lockhouse_domain::Period;

use super::*;

#[tokio::test]
async fn only_the_requester_extends_only_while_active_and_only_up_to_the_cap() {
    let scene = Scene::start().await;
    let pending = ask(&scene.developer, &["k8s-edit"], "1h").await;
    extend(&scene.developer, &pending, "1h").await.shows(409, "not yet active");

    let id = scene.active(&["k8s-edit"], "6h").await;
    let end = time(&show(&scene.developer, &id).await["expires_at"]);
    for other in [&scene.reviewer, &scene.app.admin(), &scene.app.user("peer", &["payments"]).await] {
        extend(other, &id, "1h").await.shows(403, "only the requester");
    }
    extend(&scene.developer, &id, "2h1s").await.shows(422, "by 2h at most").shows(422, "access again");
    let extended =
        scene.run(&scene.developer, &format!("access extend {id} --by 90m --comment slow --json")).await.ok().json();
    assert_eq!((time(&extended["expires_at"]), &extended["extendable_by"]), (end + Period::minutes(90), &json!("30m")));
    let review = &extended["reviews"][1];
    assert_eq!(
        json!([review["decision"], review["reviewer"], review["period"], review["comment"]]),
        json!(["extended", "developer", "1h30m", "slow"])
    );

    let (first, second) = tokio::join!(extend(&scene.developer, &id, "30m"), extend(&scene.developer, &id, "30m"));
    assert_eq!(first.status + second.status, 200 + 409, "two at once must not pass the cap together");
    assert_eq!(trail(&scene.app.admin(), &id).await.iter().filter(|action| *action == "access.extended").count(), 2);
}

#[tokio::test]
async fn an_expired_request_is_asked_again_and_never_extended() {
    let scene = Scene::start().await;
    let id = scene.active(&["k8s-edit", "read-state"], "30m").await;
    // Whether or not the job for its end has run.
    scene.app.clock.advance(Period::minutes(30));
    extend(&scene.developer, &id, "1h").await.shows(409, "it is expired");

    let again = scene.run(&scene.developer, &format!("access again {id} --json")).await.ok().json();
    assert_eq!(
        json!([again["status"], again["roles"], again["period"], again["reason"]]),
        json!(["pending", ["k8s-edit", "read-state"], "30m", "an incident"])
    );
    let form = scene.developer.browser().await.get(&format!("/access/{id}/again")).await;
    assert_eq!(form.shows(200, "an incident").shows(200, "value=\"30m\"").text.matches(" checked").count(), 2);
}

#[tokio::test]
async fn every_countdown_offers_it_and_its_form_keeps_what_was_typed() {
    let scene = Scene::start().await;
    let (id, browser) = (scene.active(&["k8s-edit"], "1h").await, scene.developer.browser().await);
    let (page, form) = (format!("/access/{id}"), format!("/access/{id}/extend"));
    for path in ["/", "/access", &page] {
        browser.get(path).await.shows(200, "min left").shows(200, &form);
    }
    assert!(!scene.reviewer.browser().await.get(&page).await.shows(200, "min left").text.contains(&form));
    browser
        .submit(&form, &[("by", "9h"), ("comment", "still digging")])
        .await
        .shows(422, "by 7h at most")
        .shows(422, "still digging");
    browser.follow(browser.submit(&form, &[("by", "1h")]).await).await.shows(200, "developer extended it by 1 h");

    scene.active(&["k8s-edit"], "5h").await;
    browser.get(&page).await.shows(200, "4 h 59 min left").shows(200, "the same access for longer");
    assert!(
        scene
            .run(&scene.developer, &format!("access show {id}"))
            .await
            .ok()
            .stdout
            .contains("4h59m, with another request")
    );
}

#[tokio::test]
async fn the_cap_at_approval_outlasts_an_edit_of_the_service() {
    let scene = Scene::start().await;
    scene.set("", "max_period = '2h'\n").await;
    let id = scene.active(&["k8s-edit"], "1h").await;
    scene.set("", "").await;
    extend(&scene.developer, &id, "2h").await.shows(422, "by 1h at most");
    scene.set("", "max_period = '90m'\n").await;
    extend(&scene.developer, &id, "1h").await.shows(422, "by 30m at most");
}
