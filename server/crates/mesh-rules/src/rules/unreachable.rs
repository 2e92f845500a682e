//! `unreachable-route`: the first route that matches wins, so one whose traffic earlier routes all take is never used.

use crate::{
    Finding, Object, Rule,
    lookup::Lookup,
    object::{Labels, Route},
};

/// Every pair is compared, so the routes after this many are passed over.
const MOST_MATCHES: usize = 1_000;
const IGNORES_CASE: &str = "ignoreUriCase";

pub(super) fn check(_: Lookup, object: &Object, found: &mut Vec<Finding>) {
    let Some(service) = object.virtual_service() else { return };
    let everything = [Labels::new()];
    let mut matches = 0;
    for (at, route) in service.routes.iter().enumerate() {
        matches += route.matches.len().max(1);
        if matches > MOST_MATCHES {
            return;
        }
        // A delegate takes only what its own routes match.
        let earlier =
            || service.routes[..at].iter().filter(|it| it.protocol == route.protocol && it.delegate.is_none());
        let taker = |narrow: &Labels| {
            earlier().find(|it| it.matches.is_empty() || it.matches.iter().any(|wide| includes(wide, narrow)))
        };
        let alternatives = if route.matches.is_empty() { &everything[..] } else { &route.matches };
        let takers: Option<Vec<&Route>> = alternatives.iter().map(taker).collect();
        if let Some([taker, ..]) = takers.as_deref() {
            let message = format!("this route is never used: {} comes first and takes its traffic", taker.place.field);
            let fix = format!("Move it above {}, or remove it.", taker.place.field);
            let subject = format!("{} {:?}", route.protocol, route.matches);
            found.push(Finding::new(Rule::UnreachableRoute, object, &route.place, &subject, message, fix));
        }
    }
}

/// Whether each request that meets `narrow` meets `wide`.
fn includes(wide: &Labels, narrow: &Labels) -> bool {
    let ignores_case = |it: &Labels| it.get(IGNORES_CASE).is_some_and(|value| value == "true");
    let holds = |(path, value): (&String, &String)| match path.strip_suffix(".prefix") {
        _ if path == IGNORES_CASE || (path.as_str(), value.as_str()) == ("uri.prefix", "/") => true,
        _ if path.starts_with("uri.") && ignores_case(narrow) && !ignores_case(wide) => false,
        Some(part) if !part.starts_with("withoutHeaders") => [path, &format!("{part}.exact")]
            .iter()
            .any(|path| narrow.get(*path).is_some_and(|it| it.starts_with(value))),
        _ => narrow.get(path) == Some(value),
    };
    wide.iter().all(holds)
}
