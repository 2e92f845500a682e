//! Help, completions, man pages, and what the manual says to type.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tokio::process::Command;

use crate::harness::{assert_says, command, run};

#[tokio::test]
async fn help_and_man_pages_have_the_examples() {
    let dir = tempfile::tempdir().unwrap();
    let lockhouse = async |line: &str| run(command(dir.path()).args(line.split(' '))).await;
    for line in ["state diff --help", "help state diff", "state diff -h --json"] {
        assert_says(&lockhouse(line).await.ok().stdout, &["Example:", "lockhouse state diff network 6 7"]);
    }
    assert_says(&lockhouse("man").await.ok().stdout, &[".TH lockhouse 1", "lockhouse\\-access(1)"]);
    lockhouse("man --dir pages").await.ok();
    assert_says(&fs::read_to_string(dir.path().join("pages/lockhouse-state-diff.1")).unwrap(), &["network 6 7"]);
    assert_says(&lockhouse("man --dir pages/lockhouse.1").await.stderr, &["cannot write to pages/lockhouse.1"]);
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let dir = tempfile::tempdir().unwrap();
    let script = run(command(dir.path()).args(["completions", "bash"])).await.ok().stdout.clone();
    fs::write(dir.path().join("completions"), script).unwrap();
    for (typed, offered) in [("acc", "access"), ("switch-over dr", "draft"), ("access request --br", "--break-glass")] {
        let press_tab = r#"source ./completions; COMP_WORDS=(lockhouse "$@"); COMP_CWORD=$#
                           _lockhouse lockhouse "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}""#;
        let output =
            run(Command::new("bash").args(["-c", press_tab, "bash"]).args(typed.split(' ')).current_dir(&dir)).await;
        assert_eq!(output.ok().stdout.trim(), offered);
    }
}

/// The README and the guides, by path.
fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let guides = fs::read_dir(root.join("docs")).unwrap().map(|file| file.unwrap().path());
    let paths = guides.filter(|path| path.extension().is_some_and(|it| it == "md")).chain([root.join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// `end2end/manual.spec.mjs` runs most of them too.
#[test]
fn every_command_in_the_manual_is_a_valid_command_line() {
    let (mut count, mut refusals) = (0, Vec::new());
    for (path, page) in pages() {
        let blocks = page.split("```sh").skip(1).map(|rest| rest.split("```").next().unwrap().replace("\\\n", ""));
        for line in blocks.collect::<String>().lines() {
            let mut words = shlex::split(line).unwrap();
            let Some(start) = words.iter().position(|word| word == "lockhouse").filter(|_| !line.starts_with("helm"))
            else {
                continue;
            };
            words.truncate(
                words.iter().position(|word| [">", "|", "&"].contains(&word.as_str())).unwrap_or(words.len()),
            );
            count += 1;
            let refusal = lockhouse::cli::definition().try_get_matches_from(&words[start..]).err();
            refusals.extend(refusal.map(|error| format!("{}: {line}\n{error}", path.display())));
        }
    }
    assert!(count > 100 && refusals.is_empty(), "of {count}: {}", refusals.join("\n"));
}

#[test]
fn every_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        Some(title.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""))
    };
    let mut broken = Vec::new();
    for (path, page) in pages() {
        let links = page.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading =
                || fs::read_to_string(&target).unwrap().lines().filter_map(anchor).any(|it| it == heading);
            if !target.exists() || !heading.is_empty() && !has_heading() {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
