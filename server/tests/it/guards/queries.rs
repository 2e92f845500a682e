//! No page asks the database once for each of its rows.

use std::collections::BTreeMap;

use lockhouse_web::Door;

use super::world::World;
use crate::harness::Browser;

const MORE_ROWS: usize = 6;

async fn sent_so_far(browser: &Browser) -> BTreeMap<String, usize> {
    let read = |line: &str| {
        let (route, count) =
            line.strip_prefix("lockhouse_http_queries_total{method=\"GET\",route=\"")?.split_once("\"} ")?;
        Some((route.to_owned(), count.parse().unwrap()))
    };
    browser.get("/metrics").await.text.lines().filter_map(read).collect()
}

/// The statements that each page takes for one load.
async fn of_each_page(world: &World, browser: &Browser) -> BTreeMap<String, usize> {
    world.app.jobs_idle().await;
    let before = sent_so_far(browser).await;
    for route in lockhouse_web::routes() {
        if matches!(route.door, Door::Page) && route.method == "GET" && !route.path.ends_with("/events") {
            browser.get(&world.path(&route)).await;
        }
    }
    let mut sent = sent_so_far(browser).await;
    sent.iter_mut().for_each(|(route, count)| *count -= before.get(route).unwrap_or(&0));
    sent
}

#[tokio::test]
async fn more_rows_take_no_more_queries() {
    let world = World::start().await;
    let browser = world.app.admin().browser().await;
    let few = of_each_page(&world, &browser).await;
    for number in 0..MORE_ROWS {
        world.add_more(number).await;
    }
    let mut many = of_each_page(&world, &browser).await;
    // Its draft opens each fabric by itself, so as to hold one at a time.
    many.remove("/admin/switch-over");
    assert!(few.len() > 50 && few["/workspaces"] > 3, "{few:#?}");
    let pulls = world.app.admin().get("/api/v1/pull-requests").await.ok();
    assert_eq!(pulls.as_array().unwrap().len(), MORE_ROWS + 1);
    // A list that was empty may take a query or two more once it has rows.
    let grown: Vec<_> = many.iter().filter(|(route, count)| **count >= few[*route] + MORE_ROWS / 2).collect();
    assert!(grown.is_empty(), "{grown:#?} took more than in {few:#?}");
}
