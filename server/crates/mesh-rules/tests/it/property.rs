//! Seeded properties of the reader and of the index.

use lockhouse_mesh_rules::Inventory;

use super::*;

fn any_object(rng: &mut fastrand::Rng) -> String {
    let mut pick = |words: &'static str| rng.choice(words.split('|').collect::<Vec<_>>()).unwrap();
    let name = format!("{}/{}", pick("a|b|istio-system"), pick("one|two|three"));
    let (host, export) =
        (pick("x|x.a@|x.b@|*.a@|*.local|*|e.com"), pick("exportTo: null|exportTo: [.]|exportTo: [a]|exportTo: ['~']"));
    match pick("rule|service") {
        "rule" => rule(&name, host, pick("|v1|v2|v1 v2"), export),
        _ => route(&name, pick("x|x.a@|e.com"), pick("v1|v2"))
            .replace("spec: {", &format!("spec: {{hosts: ['{}'], {export}, ", host.replace('@', ".svc.cluster.local"))),
    }
}

#[test]
fn layers_and_edits_give_what_reading_the_result_gives() {
    let (mut rng, policy, mut broken) = (fastrand::Rng::with_seed(8), Policy::default(), 0);
    let said = |found: Vec<Finding>| {
        let mut said: Vec<_> =
            found.iter().map(|it| (it.object(), it.rule.clone(), it.field.clone(), it.severity)).collect();
        said.sort();
        said
    };
    for _ in 0..400 {
        let texts: Vec<_> = (0..8).map(|_| any_object(&mut rng)).collect();
        let [first, second, whole] =
            [&texts[..6], &texts[6..], &texts].map(|texts| read(&texts.concat(), &policy).inventory);
        let mut edited = Inventory::default();
        first.objects().chain(second.objects()).for_each(|it| drop(edited.put(it.clone())));
        second.objects().for_each(|it| edited.remove(&it.key));
        second.objects().for_each(|it| edited.set(&it.key, Some(it.clone())));
        let judged = |layers| said(check(&policy, &whole, &View(layers), None, false));
        let expected = judged(vec![&whole]);
        assert_eq!(
            (judged(vec![&first, &second]), judged(vec![&edited])),
            (expected.clone(), expected),
            "{}",
            texts.concat()
        );

        // A route that is left alone, and breaks, always has a rule to blame.
        let before = check(&policy, &first, &View(vec![&first]), None, false);
        let mut after = check(&policy, &whole, &View(vec![&whole]), Some(&View(vec![&first])), false);
        Finding::keep_new(&mut after, &before);
        let is_left_alone = |it: &&Finding| second.objects().all(|other| other.key.to_string() != it.object());
        for finding in after.iter().filter(|it| it.rule == "missing-subset").filter(is_left_alone) {
            broken += 1;
            assert!(
                after.iter().any(|it| it.rule == "subset-in-use" && it.message.contains(&finding.object())),
                "{}",
                texts.concat()
            );
        }
    }
    assert!(broken > 5, "{broken}");
}

#[test]
fn any_damage_to_a_file_gives_findings_or_a_place() {
    let (mut rng, policy, mut outcomes) = (fastrand::Rng::with_seed(9), Policy::default(), [0, 0]);
    for _ in 0..3_000 {
        let mut text = any_object(&mut rng) + &any_object(&mut rng);
        for _ in 0..rng.usize(1..4) {
            let at = text.floor_char_boundary(rng.usize(..text.len()));
            text.insert_str(
                at,
                rng.choice([
                    "é", "\r\n", "&a ", "*a", "<<: ", "[", "}", "{{", "'", "\0", "- ", "#", ", x: y", "!!str ",
                ])
                .unwrap(),
            );
        }
        let reading = read(&text, &policy);
        outcomes[reading.unreadable.len()] += 1;
        assert!(reading.unreadable.iter().all(|it| it.line.is_some()), "{text}");
        if reading.unreadable.is_empty() {
            assert!(lint(&text).iter().all(|it| it.line > Some(0)), "{text}");
            for fixed in lockhouse_mesh_rules::fix::short_names(&reading.inventory) {
                assert_eq!(read(&fixed.text, &policy).checked(), reading.checked(), "{text}");
            }
        }
    }
    assert!(outcomes.iter().all(|count| *count > 100), "{outcomes:?}");
}
