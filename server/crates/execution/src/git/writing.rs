//! Makes commits in a repository's copy, and pushes them.

use std::collections::BTreeMap;

use lockhouse_domain::Time;

use super::{Mirror, failure, without_user};
use crate::{Failure, is_local_repository};

/// Without this, Git refuses to move the branch that a working copy on this machine has checked out.
const RECEIVE_HERE: &str = "--receive-pack=git -c receive.denyCurrentBranch=updateInstead receive-pack";
const NEW_FILE: &str = "100644";

/// Equal ones give equal commits, so a push can be repeated.
pub struct NewCommit<'a> {
    pub parent: &'a str,
    pub files: &'a BTreeMap<String, String>,
    pub message: &'a str,
    pub at: Time,
}

impl Mirror {
    pub async fn commit(&self, NewCommit { parent, files, message, at }: NewCommit<'_>) -> Result<String, Failure> {
        let word = async |args: &[&str], input: &str| {
            Ok::<_, Failure>(String::from_utf8_lossy(&self.expect(args, input.into()).await?).trim().to_owned())
        };
        let mut entries = String::new();
        for (path, text) in files {
            let old = word(&["--literal-pathspecs", "ls-tree", parent, "--", path], "").await?;
            let blob = word(&["hash-object", "-w", "--stdin"], text).await?;
            entries += &format!("{} {blob}\t{path}\0", old.split_whitespace().next().unwrap_or(NEW_FILE));
        }
        word(&["read-tree", parent], "").await?;
        word(&["update-index", "-z", "--index-info"], &entries).await?;
        let (tree, who) = (
            word(&["write-tree"], "").await?,
            format!("Lockhouse <lockhouse@localhost> {} +0000", at.as_millis() / 1_000),
        );
        let object = format!("tree {tree}\nparent {parent}\nauthor {who}\ncommitter {who}\n\n{}\n", message.trim());
        word(&["hash-object", "-t", "commit", "-w", "--stdin"], &object).await
    }

    /// Moves a branch from `old` to `new`, and fails if it is anywhere else. `None` stands for no branch.
    pub async fn push(&self, branch: &str, old: Option<&str>, new: Option<&str>) -> Result<(), Failure> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", old.unwrap_or_default());
        let (spec, url) = (format!("{}:refs/heads/{branch}", new.unwrap_or_default()), self.url());
        let mut args = vec!["push", "--quiet", "--no-verify", &lease];
        args.extend(is_local_repository(url).then_some(RECEIVE_HERE));
        let answer = self.run(&[&args[..], &["--", url, &spec]].concat(), Vec::new()).await?;
        answer.map(drop).map_err(|said| match said.contains("stale info") {
            true => {
                failure(format!("Somebody else has pushed to the branch {branch}."), "Look at their commits first.")
            }
            false => failure(
                format!(
                    "The branch {branch} could not be pushed. Git said: {}",
                    said.replace(url, &without_user(url)).trim()
                ),
                "Give the workspace a credential that may push to the repository, and check the branch's protection.",
            ),
        })
    }
}
