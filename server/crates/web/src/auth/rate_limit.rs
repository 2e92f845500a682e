//! Limits the requests of each account. A minute's worth may come at once, and room for more returns evenly.

use std::{
    collections::HashMap,
    num::NonZeroU32,
    sync::{Mutex, PoisonError},
};

use lockhouse_domain::{Error, ErrorKind, Result};
use lockhouse_kernel::Ctx;

use crate::observe;

const MINUTE: i64 = 60_000_000;

/// For each account, the microsecond at which all its room is back.
#[derive(Default)]
pub struct RateLimit(Mutex<HashMap<String, i64>>);

impl RateLimit {
    pub fn admit(&self, ctx: &Ctx) -> Result<()> {
        let limit = ctx.kernel().config().rate_limits.requests_per_minute;
        let Some(wait) = self.wait(ctx.actor_name(), ctx.now().as_millis() * 1_000, limit) else { return Ok(()) };
        let seconds = wait.unsigned_abs().div_ceil(1_000_000);
        observe::advise_retry_after(seconds);
        let message = format!("{} has passed the limit of {limit} requests a minute", ctx.actor_name());
        Err(Error::new(ErrorKind::RateLimited, message).hint(format!("try again in {seconds}s")))
    }

    /// Counts the request, unless it must wait.
    fn wait(&self, account: &str, now: i64, limit: NonZeroU32) -> Option<i64> {
        let mut accounts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let rested_at = accounts.entry(account.to_owned()).or_insert(now);
        // The upper bound is for a clock that was set back.
        *rested_at = (*rested_at).clamp(now, now + MINUTE);
        let then = *rested_at + MINUTE / i64::from(limit.get());
        if then > now + MINUTE {
            return Some(then - now - MINUTE);
        }
        *rested_at = then;
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_minute_may_come_at_once_and_the_advised_wait_is_exact() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..100 {
            let (limits, most, mut now) = (RateLimit::default(), rng.u32(1..500), rng.i64(0..MINUTE));
            let ask = |account, now| limits.wait(account, now, NonZeroU32::new(most).unwrap());
            assert!((0..most).all(|_| ask("busy", now).is_none()));
            for _ in 0..5 {
                now += ask("busy", now).unwrap();
                assert_eq!((ask("busy", now - 1).is_some(), ask("busy", now + 1)), (true, None));
            }
            assert_eq!(ask("quiet", now), None);
        }
    }
}
