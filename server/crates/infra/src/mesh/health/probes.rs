//! How the probes' scenarios fare in a window of time, and whether one window is worse than another.

use std::collections::{BTreeMap, BTreeSet};

use lockhouse_domain::{Result, Time, word_enum};
use lockhouse_kernel::config::Mesh;
use serde::{Deserialize, Serialize};

use super::{PANELS, prometheus, with_window};

const LEAST_SUCCESS: f64 = 0.99;
const LARGEST_DROP: f64 = 0.01;
/// Slower by this factor, and by this many seconds, is a regression.
const SLOWER: (f64, f64) = (2.0, 0.1);
/// With fewer requests than this share of those before, the probe itself was away.
const LEAST_SHARE: f64 = 0.25;
const REQUESTS: &str = "sum by (scenario) (increase(lockhouse_mesh_probe_requests_total[$__rate_interval]))";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Measure {
    pub requests: f64,
    /// From 0 to 1.
    pub success: f64,
    /// In seconds, of the requests that succeeded.
    pub p99: Option<f64>,
}

word_enum! {
    /// The worst comes first.
    pub enum Verdict {
        Failing = "failing",
        Unknown = "unknown",
        Healthy = "healthy",
    }
}

impl Verdict {
    pub fn of(measure: Option<&Measure>) -> Self {
        measure.map_or(Self::Unknown, |it| if it.success >= LEAST_SUCCESS { Self::Healthy } else { Self::Failing })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    pub scenario: String,
    pub before: Option<Measure>,
    pub after: Option<Measure>,
    /// `Failing` is a regression.
    pub verdict: Verdict,
    pub reason: String,
}

/// By scenario, over the window that ends at `end`.
pub(in crate::mesh) async fn measure(mesh: &Mesh, end: Time) -> Result<BTreeMap<String, Measure>> {
    let ask = |query| prometheus::at(mesh, with_window(query, mesh.probe_window), end);
    let (requests, success, p99) = tokio::try_join!(ask(REQUESTS), ask(PANELS[0].query), ask(PANELS[1].query))?;
    let measured = success.into_iter().filter_map(|(name, success)| {
        let measure = Measure { requests: *requests.get(&name)?, success, p99: p99.get(&name).copied() };
        Some((name, measure))
    });
    Ok(measured.collect())
}

fn judge(before: Option<&Measure>, after: Option<&Measure>) -> (Verdict, &'static str) {
    let Some(after) = after else { return (Verdict::Unknown, "there is no data since the upgrade") };
    let is_slower = |(old, new): (f64, f64)| new > old * SLOWER.0 && new > old + SLOWER.1;
    match before {
        _ if after.success < before.map_or(1.0, |it| it.success) - LARGEST_DROP => {
            (Verdict::Failing, "more requests fail")
        }
        Some(it) if it.p99.zip(after.p99).is_some_and(is_slower) => (Verdict::Failing, "requests are slower"),
        Some(it) if after.requests < it.requests * LEAST_SHARE => {
            (Verdict::Unknown, "too few requests were sent since the upgrade")
        }
        _ if after.success < LEAST_SUCCESS => (Verdict::Unknown, "it was failing before too"),
        _ => (Verdict::Healthy, "it works"),
    }
}

/// The worst first.
pub(in crate::mesh) fn compare(before: &BTreeMap<String, Measure>, after: &BTreeMap<String, Measure>) -> Vec<Compared> {
    let compared = before.keys().chain(after.keys()).collect::<BTreeSet<_>>().into_iter().map(|name| {
        let (before, after) = (before.get(name), after.get(name));
        let (verdict, reason) = judge(before, after);
        Compared {
            scenario: name.clone(),
            before: before.copied(),
            after: after.copied(),
            verdict,
            reason: reason.to_owned(),
        }
    });
    let mut compared: Vec<_> = compared.collect();
    compared.sort_by_key(|it| it.verdict);
    compared
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};

    #[test]
    fn only_traffic_that_works_is_healthy() {
        let at = |requests, success, p99| Some(Measure { requests, success, p99: Some(p99) });
        let good = at(300.0, 1.0, 0.01);
        for (before, after, verdict) in [
            (good, good, Healthy),
            (None, good, Healthy),
            (at(300.0, 0.0, 0.01), good, Healthy),
            (good, at(300.0, 0.995, 0.05), Healthy),
            (good, at(300.0, 0.97, 0.01), Failing),
            (None, at(300.0, 0.97, 0.01), Failing),
            (good, at(300.0, 1.0, 0.2), Failing),
            (good, at(10.0, 0.0, 0.01), Failing),
            (good, None, Unknown),
            (good, at(10.0, 1.0, 0.01), Unknown),
            (at(300.0, 0.0, 0.01), at(300.0, 0.0, 0.01), Unknown),
        ] {
            assert_eq!(judge(before.as_ref(), after.as_ref()).0, verdict, "{before:?} {after:?}");
        }
    }
}
