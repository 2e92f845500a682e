//! A module's name, and the version that a tag stands for.

use std::{fmt, str::FromStr};

use lockhouse_domain::{Error, Result, ServiceId, text::quoted};

const LONGEST_PART: usize = 64;
const LONGEST_VERSION: usize = 100;

/// `SERVICE/NAME/SYSTEM`, by the engines' rules for a source address.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub service: ServiceId,
    pub name: String,
    pub system: String,
}

impl Address {
    pub fn new(service: &str, name: &str, system: &str) -> Result<Self> {
        for (field, text) in [("service", service), ("name", name)] {
            let is_edge = |c: char| c.is_ascii_alphanumeric();
            let is_valid = text.len() <= LONGEST_PART
                && text.starts_with(is_edge)
                && text.ends_with(is_edge)
                && text.chars().all(|c| is_edge(c) || "-_".contains(c));
            if !is_valid {
                let rule = "use up to 64 letters, digits, \"-\" and \"_\", with a letter or digit at each end";
                return Err(Error::invalid(field, format!("{} cannot be a module's {field}: {rule}", quoted(text))));
            }
        }
        let is_plain = system.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
        if !is_plain || !(1..=LONGEST_PART).contains(&system.len()) {
            let rule = "use up to 64 lower-case letters and digits, such as aws";
            return Err(Error::invalid("system", format!("{} cannot be a module's system: {rule}", quoted(system))));
        }
        Ok(Self { service: service.parse()?, name: name.to_owned(), system: system.to_owned() })
    }

    /// From the parts of a URL, where text that cannot be an address names nothing.
    pub fn in_path(service: &str, name: &str, system: &str) -> Result<Self> {
        Self::new(service, name, system).map_err(|error| Error::not_found("that module").hint(error.message))
    }

    pub(super) fn folded(&self) -> String {
        self.to_string().to_lowercase()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.service, self.name, self.system)
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split('/').collect::<Vec<_>>()[..] {
            [service, name, system] => Self::new(service, name, system),
            _ => Err(Error::invalid("module", format!("{} is not SERVICE/NAME/SYSTEM", quoted(text)))
                .hint("give all three parts, such as platform/network/aws")),
        }
    }
}

/// `None` for a tag that is not this module's, or is no version.
pub(super) fn version_of(tag: &str, prefix: &str) -> Option<semver::Version> {
    let rest = tag.strip_prefix(prefix).filter(|rest| rest.len() <= LONGEST_VERSION)?;
    rest.strip_prefix('v').unwrap_or(rest).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_semantic_versions_after_the_prefix_count() {
        let version = |tag, prefix| version_of(tag, prefix).map(|it| it.to_string());
        for (tag, prefix) in
            [("v1.2.3-rc.1", ""), ("1.2.3-rc.1", ""), ("net/v1.2.3-rc.1", "net/"), ("v1.2.3-rc.1", "v")]
        {
            assert_eq!(version(tag, prefix).as_deref(), Some("1.2.3-rc.1"));
        }
        for tag in ["latest", "v1", "1.2", "v01.2.3", "vv1.2.3", "net/v1.2.3", "1.2.3.4", ""] {
            assert_eq!(version(tag, ""), None, "{tag}");
        }
    }

    #[test]
    fn an_address_that_parses_is_three_plain_segments() {
        let (mut rng, mut accepted) = (fastrand::Rng::with_seed(11), 0);
        let pieces = ["a", "a", "7", "B", "/", "/", "a/a", "-", "_", ".", "é", "\"", "?"];
        for _ in 0..5_000 {
            let text: String = (0..rng.usize(..7)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let Ok(address) = text.parse::<Address>() else { continue };
            accepted += 1;
            assert_eq!(address.to_string(), text);
            assert!(text.matches('/').count() == 2 && !text.contains(['.', 'é', '"', '?']), "{text}");
        }
        assert!(accepted > 0);
    }
}
