//! One version of one engine, and which of them follow which.

use std::fmt;

use lockhouse_domain::{EngineKind, Error, Result};
use serde::{Deserialize, Serialize};

use super::{Engine, OLDEST_VERSION};
use crate::check_version;

const OLDEST_TO_UPGRADE: semver::Version = semver::Version::new(0, 12, 0);
const FIRST_TOFU: semver::Version = semver::Version::new(1, 6, 0);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub kind: EngineKind,
    pub version: String,
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.kind == EngineKind::Tofu { "OpenTofu" } else { "Terraform" }, self.version)
    }
}

impl From<&Engine> for Release {
    fn from(engine: &Engine) -> Self {
        Self { kind: engine.kind, version: engine.version.clone() }
    }
}

impl Release {
    /// What a person means by a version. Two numbers stand for the newest such release that is installed.
    ///
    /// Without a `kind`, it is the engine that has that version installed, and `own` where both or neither have.
    pub fn choose(installed: &[Engine], kind: Option<EngineKind>, own: Option<EngineKind>, text: &str) -> Result<Self> {
        let text = text.trim().trim_start_matches('v');
        let is_meant = |engine: &&Engine| {
            let is_of_series = engine.version.rsplit_once('.').is_some_and(|(series, _)| series == text);
            kind.is_none_or(|kind| engine.kind == kind) && (engine.version == text || is_of_series)
        };
        let chosen = match installed.iter().filter(is_meant).min_by_key(|engine| Some(engine.kind) != own) {
            Some(engine) => engine.into(),
            None => {
                let version = check_version(text).map_err(|error| error.field("to"))?;
                let unclear = || {
                    Error::invalid(
                        "engine",
                        format!("no engine {version} is installed, so name one: tofu or terraform"),
                    )
                };
                Self { kind: kind.or(own).ok_or_else(unclear)?, version }
            }
        };
        let oldest = if chosen.kind == EngineKind::Tofu { FIRST_TOFU } else { OLDEST_VERSION };
        if chosen.number() < oldest {
            return Err(Error::invalid("to", format!("Lockhouse cannot run {chosen}"))
                .hint(format!("choose {oldest} or later")));
        }
        Ok(chosen)
    }

    /// For sorting.
    pub fn number(&self) -> semver::Version {
        self.version.parse().unwrap_or(semver::Version::new(0, 0, 0))
    }

    pub fn is_before_tofu(&self) -> bool {
        self.version.parse().is_ok_and(|version: semver::Version| version < FIRST_TOFU && version.pre.is_empty())
    }

    pub fn can_run(&self) -> bool {
        self.number() >= OLDEST_VERSION
    }

    /// The two engines count their versions apart, so any OpenTofu may follow any Terraform. The plan decides.
    pub fn check_follows(&self, from: &Self) -> Result<()> {
        let refuse = |message: String, hint: &str| Err(Error::invalid("to", message).hint(hint));
        let back = "to undo the last upgrade: lockhouse upgrade WORKSPACE --rollback";
        match (from.kind, self.kind) {
            _ if from.number() < OLDEST_TO_UPGRADE => {
                refuse(format!("{from} is too old to upgrade"), "take the code and the state to Terraform 0.12 first")
            }
            (EngineKind::Terraform, EngineKind::Tofu) => Ok(()),
            (EngineKind::Tofu, EngineKind::Terraform) => refuse(format!("{self} is no upgrade from {from}"), back),
            _ if self.number() < from.number() => refuse(format!("{self} is older than {from}"), back),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use EngineKind::{Terraform, Tofu};

    use super::*;

    #[test]
    fn a_version_names_the_engine_that_has_it() {
        let installed = [(Tofu, "1.11.5"), (Tofu, "1.11.2"), (Tofu, "1.9.1"), (Terraform, "1.9.1")]
            .map(|(kind, version)| Engine { kind, version: version.into(), path: "engine".into() });
        let choose = |kind, own, text| {
            Release::choose(&installed, kind, own, text).map_or_else(|it| it.message, |it| it.to_string())
        };
        assert_eq!(choose(None, Some(Terraform), " v1.11"), "OpenTofu 1.11.5");
        assert_eq!(choose(None, Some(Terraform), "1.9.1"), "Terraform 1.9.1");
        assert_eq!(choose(Some(Terraform), Some(Tofu), "1.11.5"), "Terraform 1.11.5");
        assert_eq!(choose(None, Some(Terraform), "1.2.0"), "Terraform 1.2.0");
        assert_eq!(choose(None, None, "1.2.0"), "no engine 1.2.0 is installed, so name one: tofu or terraform");
        assert_eq!(choose(Some(Tofu), None, "1.5.7"), "Lockhouse cannot run OpenTofu 1.5.7");
        assert_eq!(choose(None, Some(Tofu), "1"), "\"1\" is not an engine version");
    }
}
