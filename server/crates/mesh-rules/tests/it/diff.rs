//! The difference between two renderings.

use lockhouse_mesh_rules::diff::{self, Rendering};

use super::*;

#[test]
fn removals_come_first_and_secrets_stay_hidden() {
    let long = |word: &str| {
        (0..500)
            .map(|n| format!("line {}\\n", if n == 400 { word.to_owned() } else { n.to_string() }))
            .collect::<String>()
    };
    let render = |only: &str, containers: &str, word: &str| {
        let text = format!(
            "kind: {only}\nmetadata: {{name: it}}\n---\nkind: Deployment\nmetadata: {{name: istiod, namespace: n}}\nspec: {{containers: [{containers}]}}\n---\n\
             kind: Secret\nmetadata: {{name: s}}\nstringData: {{key: hunter-{word}}}\n---\nkind: ConfigMap\nmetadata: {{name: c}}\ndata: {{a.b: \"{}\"}}\n---\n\
             kind: Same\nmetadata: {{name: same}}\n",
            long(word)
        );
        let mut rendering = Rendering::default();
        rendering.add(&Source::new("", text)).map(|()| rendering).unwrap()
    };
    let before = render("Role", "{name: main, image: v1, tty: true}", "old");
    let changes = diff::between(&before, &render("Added", "{name: first}, {name: main, image: v2}", "new"));
    let objects: Vec<_> = changes.iter().map(|it| format!("{} {}", it.action, it.object)).collect();
    assert_eq!(
        objects,
        ["remove Role it", "change Deployment n/istiod", "change ConfigMap c", "change Secret s", "add Added it"]
    );
    let paths: Vec<_> = changes[1].fields.iter().map(|it| it.path.trim_start_matches("spec.containers")).collect();
    assert_eq!(paths, ["[name=main].tty", "[name=main].image", "[name=first].name"]);
    assert_eq!(changes[2].fields[0].after.as_deref(), Some("line 398\nline 399\nline new\nline 401\nline 402\n"));
    assert!(!format!("{changes:?}{}", diff::text(&changes)).contains("hunter"));
    assert_eq!(diff::between(&before, &before), []);
}
