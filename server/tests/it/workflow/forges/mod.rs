//! One repository on a forge, as the people who work there see it. They are `author`, `maintainer` and `stranger`.

mod fake;
mod gitea;
mod github;
mod gitlab;

use std::collections::BTreeMap;

use async_trait::async_trait;
pub use fake::{Dialect, FakeForge};
pub use gitea::Gitea;

use crate::harness::Repository;

#[async_trait]
pub trait Forge: Send + Sync {
    /// Its `[[forges]]` table.
    fn config(&self) -> String;
    fn repository_url(&self) -> String;
    /// In bytes, for a description or a comment.
    fn longest_text(&self) -> usize {
        65_536
    }
    /// Force-pushes what is checked out. A branch whose name starts with `fork` goes to the stranger's fork.
    async fn push(&self, work: &Repository, branch: &str);
    async fn open(&self, branch: &str, description: &str) -> i64;
    async fn description(&self, pull: i64) -> String;
    async fn describe(&self, pull: i64, description: &str);
    async fn comments(&self, pull: i64) -> Vec<String>;
    async fn comment(&self, pull: i64, who: &str, text: &str);
    /// By context: `pending`, `success` or `failure`.
    async fn statuses(&self, commit: &str) -> BTreeMap<String, String>;
    /// Returns once the forge calls it mergeable.
    async fn approve(&self, pull: i64);
    async fn merge(&self, pull: i64);
    async fn close(&self, pull: i64);
    async fn hook_count(&self) -> usize;
}

fn is_fork(branch: &str) -> bool {
    branch.starts_with("fork")
}

fn author_of(branch: &str) -> &'static str {
    if is_fork(branch) { "stranger" } else { "author" }
}
