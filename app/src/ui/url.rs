//! Addresses inside the portal.

use url::form_urlencoded::byte_serialize;

pub fn encode(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

/// `path` with the pairs whose value is not empty.
pub fn query(path: &str, pairs: &[(&str, &str)]) -> String {
    let pairs: Vec<_> = pairs
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| format!("{}={}", encode(key), encode(value)))
        .collect();
    if pairs.is_empty() { path.to_owned() } else { format!("{path}?{}", pairs.join("&")) }
}

/// `href` if it stays on this site, else the home page.
pub fn local(href: &str) -> String {
    let is_path =
        href.starts_with('/') && !href.starts_with("//") && !href.contains(|c: char| c == '\\' || c.is_control());
    if is_path || href.starts_with('#') { href.to_owned() } else { "/".to_owned() }
}

pub fn workspace(name: &str, tail: &str) -> String {
    format!("/workspaces/{}{tail}", encode(name))
}

pub fn run(id: &str, tail: &str) -> String {
    format!("/runs/{}{tail}", encode(id))
}

pub fn variable_set(name: &str, tail: &str) -> String {
    format!("/variable-sets/{}{tail}", encode(name))
}

pub fn pull(id: &str, tail: &str) -> String {
    format!("/pull-requests/{}{tail}", encode(id))
}

pub fn proposal(id: &str, tail: &str) -> String {
    format!("/proposals/{}{tail}", encode(id))
}

pub fn fabric(name: &str, tail: &str) -> String {
    format!("/fabrics/{}{tail}", encode(name))
}

pub fn campaign(id: &str, tail: &str) -> String {
    format!("/campaigns/{}{tail}", encode(id))
}

pub fn mesh(name: &str, tail: &str) -> String {
    format!("/mesh/{}{tail}", encode(name))
}

pub fn mesh_upgrade(id: &str, tail: &str) -> String {
    format!("/mesh-upgrades/{}{tail}", encode(id))
}

pub fn service(id: &str, tail: &str) -> String {
    format!("/services/{}{tail}", encode(id))
}

pub fn request(id: &str, tail: &str) -> String {
    format!("/access/{}{tail}", encode(id))
}

pub fn operation(id: &str, tail: &str) -> String {
    format!("/operations/{}{tail}", encode(id))
}

pub fn break_glass(service: &str) -> String {
    query("/access/new", &[("service", service), ("break_glass", "on")])
}

pub fn ask_for_access(service: &str) -> String {
    query("/access/new", &[("service", service)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_never_leave_the_site() {
        for href in
            ["javascript:alert(1)", "//other.example", "/\\other.example", "/\t/other.example", "https://a.example", ""]
        {
            assert_eq!(local(href), "/", "{href}");
        }
        assert_eq!(local("/runs/1?page=2#log"), "/runs/1?page=2#log");
    }

    #[test]
    fn names_and_values_are_encoded() {
        assert_eq!(workspace("a/b?c d", "/state"), "/workspaces/a%2Fb%3Fc%20d/state");
        assert_eq!(query("/audit", &[("actor", "a&b=c+"), ("service", "")]), "/audit?actor=a%26b%3Dc%2B");
    }
}
