use std::net::Ipv4Addr;

use url::{Host, Url};

/// Whether the address names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        // After a scheme such as smtp, numbers are read as a name.
        Some(Host::Domain(name)) => name == "localhost" || name.parse().is_ok_and(|it: Ipv4Addr| it.is_loopback()),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_loopback() {
        for (url, is_local) in [
            ("http://localhost:8080", true),
            ("https://[::1]", true),
            ("smtp://127.0.0.1:25", true),
            ("smtp://127.0.0.1.example.com", false),
            ("http://localhost@example.com", false),
            ("file:///tmp", false),
        ] {
            assert_eq!(is_loopback(&url.parse().unwrap()), is_local, "{url}");
        }
    }
}
