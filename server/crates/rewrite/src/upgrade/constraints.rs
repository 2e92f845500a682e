//! Version constraints, as `required_version` and `required_providers` write them.

use std::fmt;

/// Major, minor and patch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u64, pub u64, pub u64);

impl Version {
    /// Missing numbers are 0, and what follows a hyphen is left out.
    pub fn meets(self, constraint: &str) -> bool {
        allows(constraint, self)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = numbers_of(text).map(|number| number.parse().ok());
        Some(Self(numbers.next()??, numbers.next().unwrap_or(Some(0))?, numbers.next().unwrap_or(Some(0))?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

fn numbers_of(text: &str) -> impl Iterator<Item = &str> {
    text.trim().trim_start_matches('v').split('-').next().unwrap_or_default().split('.')
}

/// The operator and the version of each part.
fn parts(constraint: &str) -> impl Iterator<Item = (&str, &str)> {
    constraint.split(',').map(str::trim).map(|part| {
        let version = part.trim_start_matches(['=', '!', '<', '>', '~']);
        (&part[..part.len() - version.len()], version.trim())
    })
}

/// A part that cannot be read is left for the engine to refuse.
pub(super) fn allows(constraint: &str, version: Version) -> bool {
    parts(constraint).all(|(operator, text)| {
        let Some(bound) = Version::parse(text) else { return true };
        match (operator, numbers_of(text).count()) {
            ("" | "=", _) => version == bound,
            ("!=", _) => version != bound,
            (">", _) => version > bound,
            ("<", _) => version < bound,
            ("<=", _) => version <= bound,
            ("~>", 2) => version >= bound && version.0 == bound.0,
            ("~>", 3) => version >= bound && (version.0, version.1) == (bound.0, bound.1),
            _ => version >= bound,
        }
    })
}

/// The same without an upper limit.
pub(super) fn loosened(constraint: &str) -> String {
    let kept = parts(constraint).filter(|(_, text)| Version::parse(text).is_some()).filter_map(|(operator, text)| {
        match operator {
            "<" | "<=" => None,
            ">" | "!=" => Some(format!("{operator} {text}")),
            _ => Some(format!(">= {text}")),
        }
    });
    Some(kept.collect::<Vec<_>>().join(", ")).filter(|kept| !kept.is_empty()).unwrap_or_else(|| ">= 0".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operator_means_what_it_does_to_the_engines() {
        for constraint in [">= 0.12", "~> 1.5", "~>1.11.0", "~> 1", "1.11.5", "= v1.11.5", "> 1, < 2, != 1.11.4"] {
            assert!(allows(constraint, Version(1, 11, 5)), "{constraint}");
        }
        for constraint in ["~> 0.12", "~> 1.5.0", "1.5.7", ">= 0.12, < 0.14", "<= 1.11", "!= 1.11.5", ">= 1.15"] {
            assert!(!allows(constraint, Version(1, 11, 5)), "{constraint}");
        }
        assert_eq!(
            ["~> 2.3", "2.1.2", "> 1, != 1.2, < 3", "< 3"].map(loosened),
            [">= 2.3", ">= 2.1.2", "> 1, != 1.2", ">= 0"]
        );
    }
}
