//! Files that are refused before anything is created.

use super::*;

#[tokio::test]
async fn a_fault_is_named_with_its_line_before_anything_exists() {
    let modules: [(_, &[_]); 5] = [("a", &[]), ("b", &["a"]), ("c", &["b", "ghost"]), ("twin", &[]), ("bad", &[])];
    let scene = Scene::start("", &modules).await;
    scene.repository.commit(&[("twin/lockhouse.toml", "[[publish]]\nname = 'a'"), ("bad/lockhouse.toml", "[[pub]]")]);
    let (admin, line) = (scene.app.admin(), "fabric build site.toml --name site --yes");
    let repo = scene.repository.path();
    scene.ends(&format!("workspace create site-Taken --service platform --repo {repo}"), 0).await;
    let cases: [(_, &[_], _); 10] = [
        (
            "",
            &[("a", "after = ['b']"), ("b", "")],
            "line 3: members[0]: there is a cycle: a comes after b, b reads a from a",
        ),
        ("", &[("a", "after = ['a']")], "a comes after a"),
        (
            "",
            &[("a", ""), ("b", ""), ("c", "")],
            "line 15: members[2]: c consumes the contract \"ghost\", which no other",
        ),
        ("", &[("a", ""), ("twin", "")], "both a and twin publish the contract a"),
        ("", &[("a", ""), ("a", "")], "line 10: members[1].name: there is already a member named a"),
        ("", &[("a", ""), ("absent", "")], "line 13: members[1].dir: the folder \"absent\""),
        ("", &[("a", "branch = 'gone'")], "line 8: members[0].branch: the repository has no branch gone"),
        ("", &[("a", ""), ("taken", "")], "there is already a workspace named site-taken"),
        ("", &[("bad", "")], "bad/lockhouse.toml"),
        ("env.HOME = '/tmp'", &[("a", "")], "line 2: env.HOME"),
    ];
    for (head, members, words) in cases {
        scene.write(head, members);
        scene.refuses(&admin, line, words).await;
    }
    let sound = scene.member("a", "");
    for (file, words) in [
        (sound.replace("platform", "nobody"), "line 3: members[0].service"),
        (sound.replace(repo, &format!("{repo}-gone")), "line 4: members[0].repo"),
        (format!("environment = 'mars'\n{sound}"), "line 1: environment"),
        (format!("ttl = '1h'\n{sound}"), "needs a test environment"),
        (format!("{sound}#{}", " ".repeat(1 << 20)), "limit"),
        (String::new(), "members"),
    ] {
        scene.write_text(&file);
        scene.refuses(&admin, line, words).await;
    }
    assert_eq!(scene.ends("fabric list", 0).await, json!([]));
    assert_eq!(scene.ends("workspace list", 0).await.as_array().unwrap().len(), 1);

    scene.write_text(&format!("\u{feff}# A site\r\n{}", sound.replace('\n', " \r\n")));
    assert_eq!(scene.ends("fabric check site.toml --name site", 0).await["waves"], json!([["a"]]));
    scene.write("", &[("a", "pool = 'edge'")]);
    scene.refuses(&admin, "fabric check site.toml --name site", "line 8: members[0].pool").await;
}

#[tokio::test]
async fn the_form_keeps_what_was_typed_as_text() {
    let scene = Scene::start("[execution]\nworkers = 0", &[("a", &[])]).await;
    let browser = scene.app.admin().browser().await;
    let file = scene.member("a", "after = ['</textarea><b>']");
    let refused = browser.submit("/fabrics/new", &[("name", "site"), ("file", &file)]).await;
    refused.shows(422, "line 6: members[0].after").shows(422, "after = ['&lt;/textarea>&lt;b>']");
    assert!(!refused.text.contains("<b>"));

    let file = scene.member("a", "");
    browser.submit("/fabrics/new", &[("name", "new"), ("file", &file)]).await.shows(422, "is reserved");
    let checked = browser.submit("/fabrics/new", &[("name", "site"), ("file", &file), ("check", "on")]).await;
    checked.shows(200, "The file is sound");
    assert_eq!(scene.get("fabrics").await, json!([]));
    let built = browser.submit("/fabrics/new", &[("name", "site"), ("file", &file)]).await;
    browser.follow(built).await.shows(200, "0 of 1 member done");
}
