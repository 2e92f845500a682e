//! Names that people choose, validated once so that they are safe in a URL, a path and a label.

use std::{fmt, str::FromStr};

use crate::{Error, Result, text::quoted};

const LONGEST_LABEL: usize = 63;
const LONGEST_USER_OR_GROUP: usize = 253;

/// Checks a short name: letters, digits, `-`, `_` and `.`, with a letter or digit at each end.
pub fn check_label(field: &str, text: &str) -> Result<()> {
    let edge = |c: Option<char>| c.is_some_and(|c| c.is_ascii_alphanumeric());
    let valid = text.len() <= LONGEST_LABEL
        && edge(text.chars().next())
        && edge(text.chars().last())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if valid {
        return Ok(());
    }
    let rule = "use up to 63 letters, digits, \"-\", \"_\" and \".\", with a letter or digit at each end";
    Err(Error::invalid(field, format!("{} is not a valid name: {rule}", quoted(text))))
}

fn check_user_name(field: &str, text: &str) -> Result<()> {
    let valid = text.len() <= LONGEST_USER_OR_GROUP
        && text.chars().next().is_some_and(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || "-_.@+'|=".contains(c));
    if valid {
        return Ok(());
    }
    // No colon: Kubernetes reads "system:…" as one of its own accounts.
    let rule = "start with a letter or digit, and use up to 253 letters, digits and - _ . @ + ' | =";
    Err(Error::invalid(field, format!("{} is not a valid user name: {rule}", quoted(text))))
}

macro_rules! names {
    ($($(#[$doc:meta])* $name:ident, $field:literal, $check:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                $check($field, text).map(|()| Self(text.to_owned()))
            }
        }

        crate::text_form!($name);
    )*};
}

names! {
    ServiceId, "service", check_label;
    WorkspaceName, "name", check_label;
    /// Keeps its case, which Kubernetes needs. Compare people with [`UserName::folded`].
    UserName, "name", check_user_name;
}

impl UserName {
    pub fn folded(&self) -> String {
        self.0.to_lowercase()
    }
}

/// Someone named in a service file: `user:NAME` or `group:NAME`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Principal {
    User(UserName),
    Group(String),
}

impl Principal {
    pub fn check_group(field: &str, group: &str) -> Result<()> {
        let valid = (1..=LONGEST_USER_OR_GROUP).contains(&group.len())
            && group.trim() == group
            && !group.chars().any(char::is_control);
        if valid {
            return Ok(());
        }
        let rule = "use 1 to 253 characters on one line, with no space at either end";
        Err(Error::invalid(field, format!("{} is not a valid group name: {rule}", quoted(group))))
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User(name) => write!(f, "user:{name}"),
            Self::Group(name) => write!(f, "group:{name}"),
        }
    }
}

impl FromStr for Principal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':') {
            Some(("user", name)) => name.parse().map(Self::User),
            Some(("group", name)) => Self::check_group("group", name).map(|()| Self::Group(name.to_owned())),
            _ => Err(Error::invalid("principal", format!("{} must be \"user:NAME\" or \"group:NAME\"", quoted(text)))),
        }
    }
}

crate::text_serde!(Principal);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_cannot_leave_a_path_or_look_like_a_flag() {
        for bad in ["", ".", "..", "a/b", "-a", "a-", "a b", "é", "a\0", &"a".repeat(64)] {
            assert!(bad.parse::<WorkspaceName>().is_err(), "{bad:?}");
        }
        for good in ["a", "payments-prod", "Net_1.eu", &"a".repeat(63)] {
            assert_eq!(good.parse::<WorkspaceName>().unwrap().as_str(), good);
        }
    }

    #[test]
    fn a_user_cannot_take_a_kubernetes_system_name() {
        assert!("system:serviceaccount:kube-system:default".parse::<UserName>().is_err());
        assert_eq!("Dev@Example.com".parse::<UserName>().unwrap().folded(), "dev@example.com");
    }

    #[test]
    fn a_group_may_hold_a_colon() {
        assert_eq!("group:org:team".parse(), Ok(Principal::Group("org:team".into())));
        assert!("payments".parse::<Principal>().is_err());
        assert!("group:".parse::<Principal>().is_err());
    }
}
