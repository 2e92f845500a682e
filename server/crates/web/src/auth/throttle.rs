//! Counts failed attempts to prove an identity. Credentials are checked first and only a failure is counted, so
//! people who share a proxy's address with a guesser are never locked out.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Mutex, PoisonError},
};

use lockhouse_domain::{Error, ErrorKind, Period, Time};

use crate::observe;

const MOST_FAILURES: u32 = 30;
const WINDOW: Period = Period::minutes(1);
/// Addresses beyond this many share one count.
const MOST_ADDRESSES: usize = 10_000;

#[derive(Default)]
pub struct Throttle(Mutex<Window>);

#[derive(Default)]
struct Window {
    ends_at: Option<Time>,
    failures: HashMap<Option<IpAddr>, u32>,
}

impl Throttle {
    /// Returns `error`, or a rate limit in its place once this request's address has failed too often.
    pub fn failed(&self, now: Time, error: Error) -> Error {
        if error.kind != ErrorKind::Unauthenticated || self.count(now, observe::peer()) <= MOST_FAILURES {
            return error;
        }
        Error::new(
            ErrorKind::RateLimited,
            format!("more than {MOST_FAILURES} wrong credentials came from this address"),
        )
        .hint("wait a minute; valid credentials still work")
    }

    fn count(&self, now: Time, address: Option<IpAddr>) -> u32 {
        let mut window = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if window.ends_at.is_none_or(|end| end <= now) {
            *window = Window { ends_at: Some(now + WINDOW), failures: HashMap::new() };
        }
        let has_room = window.failures.len() < MOST_ADDRESSES || window.failures.contains_key(&address);
        let count = window.failures.entry(address.filter(|_| has_room)).or_default();
        *count = count.saturating_add(1);
        if *count == MOST_FAILURES + 1 {
            tracing::warn!(peer = address.map(|address| address.to_string()), "too many wrong credentials");
        }
        *count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_count_apart_in_bounded_memory() {
        let (throttle, now) = (Throttle::default(), Time::from_millis(0));
        let address = |n: usize| Some(IpAddr::from((n as u32).to_be_bytes()));
        assert!((0..MOST_ADDRESSES).all(|n| throttle.count(now, address(n)) == 1));
        assert_eq!([1, 2].map(|extra| throttle.count(now, address(MOST_ADDRESSES + extra))), [1, 2]);
        assert_eq!(throttle.count(now, address(0)), 2);
        assert_eq!(throttle.count(now + WINDOW, address(0)), 1);
    }
}
