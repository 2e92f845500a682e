//! Where a request comes from, and where a redirect may lead.

use std::net::IpAddr;

use axum::http::HeaderMap;
use lockhouse_domain::is_loopback;
use url::{Position, Url};

use crate::headers::text;

const LONGEST_PATH: usize = 2_000;

/// `target` if it is a path on this site, else the home page.
pub fn local_path(target: &str) -> &str {
    let is_local = target.starts_with('/')
        && !target.starts_with("//")
        && target.len() <= LONGEST_PATH
        && target.bytes().all(|b| b.is_ascii_graphic() && b != b'\\');
    if is_local { target } else { "/" }
}

/// False if the browser says that another site sent this. A client that says nothing is left to the CSRF token.
pub fn is_same_origin(headers: &HeaderMap, public_url: &str) -> bool {
    match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin == public_url
                || origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(headers, "host"))
        }
        (None, None) => true,
    }
}

/// The page that a form was sent from.
pub fn referring_path(headers: &HeaderMap) -> String {
    let referrer = text(headers, "referer").and_then(|referrer| Url::parse(referrer).ok());
    referrer.as_ref().map_or("/", |url| local_path(&url[Position::BeforePath..Position::AfterQuery])).to_owned()
}

/// Whether a browser on this machine asked for this machine by name. A page that rebinds its own host name to
/// loopback has a loopback peer too, and so has everyone behind a local proxy.
pub fn is_from_this_machine(peer: Option<IpAddr>, headers: &HeaderMap) -> bool {
    let asked_for = text(headers, "host").and_then(|host| Url::parse(&format!("http://{host}")).ok());
    let names_loopback = asked_for.as_ref().is_some_and(is_loopback);
    let is_proxied = ["forwarded", "x-forwarded-for", "x-real-ip"].iter().any(|name| headers.contains_key(*name));
    peer.is_some_and(|peer| peer.is_loopback()) && names_loopback && !is_proxied
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn no_redirect_leaves_the_site() {
        assert_eq!(local_path("/runs/a?b=c%20d"), "/runs/a?b=c%20d");
        let (base, mut rng) = (Url::parse("https://lockhouse.example/sign-in").unwrap(), fastrand::Rng::with_seed(3));
        let pieces = ["/", "/", "\\", "\t", "\n", " ", ".", "..", "@", ":", "https:", "other.example", "%2f", "é"];
        for _ in 0..20_000 {
            let target: String = (0..rng.usize(..6)).map(|_| rng.choice(pieces).unwrap()).collect();
            assert_eq!(base.join(local_path(&target)).unwrap().origin(), base.origin(), "{target:?}");
        }
    }

    #[test]
    fn this_machine_needs_a_loopback_peer_and_name() {
        let (near, far) = (Some([127, 0, 0, 1].into()), Some([192, 0, 2, 1].into()));
        for host in ["localhost:8080", "127.0.0.1", "[::1]:1"] {
            assert!(is_from_this_machine(near, &headers(&[("host", host)])), "{host}");
            assert!(!is_from_this_machine(far, &headers(&[("host", host)])), "{host}");
            assert!(!is_from_this_machine(near, &headers(&[("host", host), ("x-forwarded-for", "192.0.2.1")])));
        }
        for host in ["other.example", "localhost.other.example", "127.0.0.1.other.example", ""] {
            assert!(!is_from_this_machine(near, &headers(&[("host", host)])), "{host}");
        }
    }
}
