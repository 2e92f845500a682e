//! Tags, and the Kubernetes resource that manages a workspace.

use lockhouse_domain::{
    Error, Result,
    text::{self, quoted},
};
use serde::{Deserialize, Serialize};

const MOST_TAGS: usize = 50;

/// The `Workspace` resource that the operator keeps this workspace for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ManagedBy {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

impl ManagedBy {
    pub(super) fn cleaned(self) -> Result<Self> {
        let clean = |text: &str| text::line("managed_by", text, 253);
        Ok(Self { namespace: clean(&self.namespace)?, name: clean(&self.name)?, uid: clean(&self.uid)? })
    }
}

/// Each is `NAME` or `KEY=VALUE`. Of two values for a key, the later stays.
pub(super) fn cleaned_tags(given: &[String]) -> Result<Vec<String>> {
    let mut tags = Vec::<String>::new();
    for tag in given {
        let tag = text::line("tags", tag, 400)?;
        if tag.contains(',') || tag.starts_with('=') {
            return Err(Error::invalid("tags", format!("{} is not a tag", quoted(&tag)))
                .hint("write NAME or KEY=VALUE, with no comma"));
        }
        let key = |tag: &str| tag.split_inclusive('=').next().map(str::to_owned);
        tags.retain(|earlier| key(earlier) != key(&tag));
        tags.push(tag);
        if tags.len() > MOST_TAGS {
            return Err(Error::invalid("tags", format!("a workspace has at most {MOST_TAGS} tags")));
        }
    }
    tags.sort();
    Ok(tags)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_has_one_value_and_a_name_stands_beside_it() {
        let tags = ["team=a", " web ", "team", "team=b", "web"].map(str::to_owned);
        assert_eq!(cleaned_tags(&tags).unwrap(), ["team", "team=b", "web"]);
        assert!(["a,b", "=b", "", "a\nb"].iter().all(|bad| cleaned_tags(&[(*bad).to_owned()]).is_err()));
    }
}
