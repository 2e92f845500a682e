//! Runs, pages and the queue, each beside a baseline from the same run. docs/performance.md has the method.

#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../../tests/it/harness/mod.rs"]
mod harness;

mod by_hand;
#[path = "../figures.rs"]
mod figures;
mod large;
mod pages;
mod queue;
mod runs;
mod scale;
mod scene;

#[tokio::main]
async fn main() {
    let named: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    if is_wanted("runs") {
        runs::plan().await;
        runs::apply().await;
        runs::cloud_block().await;
        runs::two_workers().await;
        runs::idle_memory().await;
        queue::start().await;
    }
    if is_wanted("large") {
        large::log().await;
        large::plan().await;
    }
    if is_wanted("pages") {
        pages::at_ten_times_the_scale().await;
    }
    if is_wanted("burst") {
        queue::burst().await;
    }
}
