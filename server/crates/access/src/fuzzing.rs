//! Opens this crate's private parsers to `fuzz/`, and to nothing else.

use lockhouse_domain::GrantId;

use crate::targets::Mark;

/// The grant that a line in a target names, if it is that installation's.
pub fn marked_grant(installation: &str, line: &str) -> Option<GrantId> {
    Mark(Some(installation.to_owned())).read(line)?.0
}
