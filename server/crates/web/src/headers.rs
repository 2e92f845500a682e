//! The headers that protect every response.

use axum::http::{HeaderMap, HeaderName, HeaderValue};

/// OIDC starts from a link, not a form, so `form-action` need not name the provider.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const ALWAYS: &[(&str, &str)] = &[
    ("content-security-policy", CONTENT_SECURITY_POLICY),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    // With "no-referrer", browsers would send "Origin: null" with the portal's own forms.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];
const UNDER_HTTPS: (&str, &str) = ("strict-transport-security", "max-age=31536000");

/// Keeps what the handler set, such as an asset's caching.
pub fn protect(headers: &mut HeaderMap, is_https: bool) {
    for (name, value) in ALWAYS.iter().copied().chain(is_https.then_some(UNDER_HTTPS)) {
        headers.entry(HeaderName::from_static(name)).or_insert(HeaderValue::from_static(value));
    }
}

/// For a page whose form is answered with a redirect to `origin`.
pub fn policy_with_form_target(origin: &str) -> String {
    CONTENT_SECURITY_POLICY.replace("form-action 'self'", &format!("form-action 'self' {origin}"))
}

/// A request header's value, if it is text.
pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
