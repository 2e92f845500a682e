use std::time::{Duration, SystemTime, UNIX_EPOCH};

use lockhouse_domain::{Period, Time};
use tokio::sync::watch;

/// Timers stand still while a machine sleeps and miss a corrected clock, so a long wait looks again this often.
const LONGEST_NAP: Duration = Duration::from_secs(30);

/// The system's time, plus an offset that tests move forward.
#[derive(Clone, Default)]
pub struct Clock {
    offset_millis: watch::Sender<i64>,
}

impl Clock {
    pub fn now(&self) -> Time {
        let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Time::from_millis(elapsed.as_millis() as i64 + *self.offset_millis.borrow())
    }

    pub fn advance(&self, by: Period) {
        self.offset_millis.send_modify(|offset| *offset += by.as_secs() * 1_000);
    }

    /// Waits for ever if there is no deadline.
    pub async fn sleep_until(&self, deadline: Option<Time>) {
        let Some(deadline) = deadline else { return std::future::pending().await };
        let mut moved = self.offset_millis.subscribe();
        while self.now() < deadline {
            let _ = tokio::time::timeout(deadline.since(self.now()).min(LONGEST_NAP), moved.changed()).await;
        }
    }
}
