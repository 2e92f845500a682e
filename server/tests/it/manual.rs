//! Help, completions and man pages.

use std::fs;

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
