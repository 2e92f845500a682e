//! How many statements a piece of work sends.

use std::cell::Cell;

tokio::task_local! {
    static SENT: Cell<u64>;
}

pub(super) fn count_one() {
    let _ = SENT.try_with(|sent| sent.set(sent.get() + 1));
}

/// What `work` gives, and the number of its statements. Those of tasks that it spawns are not counted.
pub async fn counted<T>(work: impl Future<Output = T>) -> (T, u64) {
    SENT.scope(Cell::new(0), async { (work.await, SENT.with(Cell::get)) }).await
}
