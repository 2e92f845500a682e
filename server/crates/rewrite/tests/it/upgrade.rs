//! Code of Terraform 0.12, rewritten for OpenTofu. The cases are diffs, as in [`crate::cases`].

use std::{fs, process::Command};

use lockhouse_rewrite::{Complaint, Goal, LOCK_FILE, Sources, Upgrade, Version};

use crate::{cases::side, rig::Files};

fn upgrade_from(from: Version, files: &Files) -> Upgrade {
    let sources =
        Sources { files: files.clone(), fixed: vec!["vendor".into()], root: ".".into(), ..Sources::default() };
    Upgrade::new(sources, Goal { from, to: Version(1, 11, 5), oldest_allowed: Version(1, 11, 0), in_state: Vec::new() })
}

fn upgrade(files: &Files) -> Upgrade {
    upgrade_from(Version(0, 12, 31), files)
}

fn rewritten(files: &Files) -> Files {
    files.clone().into_iter().chain(upgrade(files).draft()).collect()
}

fn complaint(summary: &str, detail: &str) -> [Complaint; 1] {
    [Complaint { summary: summary.into(), detail: detail.into(), ..Complaint::default() }]
}

#[test]
fn each_case_arrives_at_its_new_side_and_stays_there() {
    let respellings: [fn(&str) -> String; 2] =
        [str::to_owned, |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))];
    for (case, respell) in
        include_str!("cases/upgrades.txt").split("=== ").skip(1).flat_map(|it| respellings.map(|how| (it, how)))
    {
        let [code, want] = ['+', '-']
            .map(|sign| side(case, sign).into_iter().map(|(path, text)| (path, respell(&text))).collect::<Files>());
        let title = case.lines().next().unwrap();
        assert_eq!(rewritten(&code), want, "{title}");
        assert_eq!(upgrade(&want).draft(), Files::new(), "{title}");
        let left = upgrade(&code).finish(&complaint("Refused", ""), Vec::new()).unresolved;
        let placed: Vec<_> = left.iter().filter(|it| it.place.is_some()).map(|it| &it.reason).collect();
        match title.split_once(" -> ") {
            Some((_, words)) => assert!(placed.len() == 1 && placed[0].contains(words), "{title}: {left:#?}"),
            None => assert!(placed.is_empty(), "{title}: {left:#?}"),
        }
    }
}

#[test]
fn a_provider_that_cannot_be_had_is_first_unlocked_and_only_then_allowed_to_rise() {
    let code = "terraform {\n  required_providers {\n    a = { source = \"b/a\", version = \"~> 2.0\" }\n  }\n}\n";
    let lock = "provider \"old.example/b/a\" {\n  version = \"2.1.0\"\n}\n";
    let files = Files::from([("main.tf".into(), code.into()), (LOCK_FILE.into(), lock.into())]);
    let mut upgrade = upgrade_from(Version(1, 5, 7), &files);
    assert!(!upgrade.accept_lock_file(lock.replace("old", "new").replace("2.1.0", "2.9.0")));
    assert_eq!(upgrade.lock_file().unwrap(), lock.replace("old", "new"));

    let refusal = complaint("Failed to query", "for provider b/a: no available releases match the given constraints");
    assert!(upgrade.learn(&refusal) && upgrade.draft().is_empty() && upgrade.lock_file().unwrap().is_empty());
    assert!(upgrade.learn(&refusal));
    assert_eq!(upgrade.draft()["main.tf"], code.replace("~>", ">="));
    assert!(!upgrade.learn(&refusal));
}

/// Nested calls of `list()` and `map()`, with every kind of gap between their parts.
fn call(rng: &mut fastrand::Rng, shape: &[bool]) -> String {
    let gap = |rng: &mut fastrand::Rng| match rng.u8(..8) {
        0 => format!(" # note-{}, map(\n", rng.u32(..)),
        1 => format!(" /* note-{}, ) */ ", rng.u32(..)),
        2 => "\n  ".to_owned(),
        other => " ".repeat(usize::from(other % 2)),
    };
    let Some((is_map, rest)) = shape.split_first() else {
        return rng
            .choice(["\"list(1)\"", "upper(\"a, b\")", "true ?\n\"x\" : \"y\"", "\"${length(list(1, 2))}é\""])
            .unwrap()
            .into();
    };
    let mut items = Vec::new();
    for index in 0..rng.usize(1..4) {
        let keys = [format!("\"k{index}\""), format!("lower(\"K{index}\")"), format!("\"${{1}}-{index}\"")];
        items.extend(is_map.then(|| rng.choice(keys).unwrap()).into_iter().chain([call(rng, rest)]));
    }
    let items: Vec<_> = items.iter().map(|item| format!("{}{item}{}", gap(rng), gap(rng))).collect();
    format!("{}({}{})", if *is_map { "map" } else { "list" }, items.join(","), if rng.bool() { "," } else { "" })
}

fn outputs_by(engine: &str, code: &str) -> serde_json::Value {
    let (folder, engines) = (tempfile::tempdir().unwrap(), std::env::var("LOCKHOUSE_TEST_ENGINES").unwrap());
    fs::write(folder.path().join("main.tf"), code).unwrap();
    let run = |args: [&str; 2]| {
        let mut command = Command::new(format!("{engines}/{engine}"));
        let output =
            command.args(args).current_dir(&folder).env_clear().env("CHECKPOINT_DISABLE", "1").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    run(["apply", "-auto-approve"]);
    serde_json::from_slice(&run(["output", "-json"])).unwrap()
}

#[test]
fn random_calls_keep_their_values_and_comments() {
    let mut rng = fastrand::Rng::with_seed(12);
    let output = |number| {
        let shape: Vec<_> = (0..rng.usize(1..4)).map(|_| rng.bool()).collect();
        format!("output \"o{number}\" {{\n  value = {}\n}}\n", call(&mut rng, &shape))
    };
    let old: String = (0..150).map(output).collect();
    let new = rewritten(&Files::from([("main.tf".into(), old.clone())])).remove("main.tf").unwrap();
    let notes = |text: &str| {
        text.split("note-").skip(1).map(|rest| rest.split(',').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(notes(&new), notes(&old));
    assert_eq!(outputs_by("opentofu-1.11.5/bin/tofu", &new), outputs_by("terraform-0.12.31/bin/terraform", &old));
}

#[test]
fn damaged_code_is_left_alone_or_rewritten_once() {
    let mut rng = fastrand::Rng::with_seed(13);
    let cases: Vec<_> = include_str!("cases/upgrades.txt").split("=== ").skip(1).map(|case| side(case, '+')).collect();
    for _ in 0..2_000 {
        let mut files = rng.choice(&cases).unwrap().clone();
        let text = files.get_mut("main.tf").unwrap();
        let at = rng.usize(..text.len());
        text.replace_range(
            at..at + rng.usize(..2),
            rng.choice(["", "\n", " ", "\"", "é", ",", "}", "#", "/**/", "..."]).unwrap(),
        );
        assert_eq!(upgrade(&rewritten(&files)).draft(), Files::new(), "{files:#?}");
    }
}
