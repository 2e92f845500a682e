//! Where the source is, and where it may send us.

use std::fmt;

use lockhouse_domain::{Error, Result, is_loopback};
use url::Url;

#[derive(Debug, Clone)]
pub struct Address(Url);

impl Address {
    /// `HOST`, `HOST:PORT`, or a URL with no more than that. The refusal never quotes it: it may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
        let is_bare = |url: &Url| url.as_str() == format!("{}/", url.origin().ascii_serialization());
        match url.ok().filter(is_bare) {
            Some(url) if url.scheme() == "https" || is_plain_loopback(&url) => Ok(Self(url)),
            Some(_) => Err(Error::invalid("from", "the source must be reached by https, since it is sent a token")),
            None => Err(Error::invalid("from", "the source must be a host name, with no user name, path or query")
                .hint("give it as in the cloud block, such as app.terraform.io or tfe.example.com:8443")),
        }
    }

    pub(super) fn url(&self) -> &Url {
        &self.0
    }

    pub(super) fn is_loopback(&self) -> bool {
        is_loopback(&self.0)
    }

    pub(super) fn is_origin_of(&self, url: &Url) -> bool {
        self.0.origin() == url.origin()
    }

    /// Plain HTTP is only for a source that is itself reached so, on this machine.
    pub(super) fn may_lead_to(&self, url: &Url) -> bool {
        url.scheme() == "https" || is_plain_loopback(&self.0) && is_plain_loopback(url)
    }
}

/// As the engines name a host: with its port, unless that is the usual one.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.authority())
    }
}

fn is_plain_loopback(url: &Url) -> bool {
    url.scheme() == "http" && is_loopback(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_a_host_behind_tls() {
        for same in ["tfe.example.test", " TFE.example.test:443\r\n", "https://tfe.example.test/"] {
            assert_eq!(Address::parse(same).unwrap().to_string(), "tfe.example.test");
        }
        for bad in ["", "http://tfe.example.test", "ftp://a", "user:hunter2@a", "a/app/acme", "a?token=hunter2"] {
            assert!(!Address::parse(bad).unwrap_err().message.contains("hunter2"), "{bad}");
        }
    }

    #[test]
    fn only_its_own_origin_is_the_source_and_it_cannot_lead_out_of_tls() {
        let (address, url) = (Address::parse("tfe.example.test").unwrap(), |text| Url::parse(text).unwrap());
        assert!(address.is_origin_of(&url("https://tfe.example.test/api/v2/")));
        for other in ["https://tfe.example.test:8443/", "https://blobs.tfe.example.test/"] {
            assert!(address.may_lead_to(&url(other)) && !address.is_origin_of(&url(other)), "{other}");
        }
        for plain in ["http://tfe.example.test/", "http://127.0.0.1:1/", "file:///state"] {
            assert!(!address.may_lead_to(&url(plain)), "{plain}");
        }
    }
}
