//! Whether a repository's new address has all that the old one has.

use lockhouse_domain::{Error, Result};
use lockhouse_execution::{Credential, Mirror};

use crate::{Infra, vcs::unreadable};

type Place<'a> = (&'a str, Option<Credential>);

async fn open(infra: &Infra, (address, credential): Place<'_>) -> Result<Mirror> {
    let source = infra.forges.source(address, None, credential).await.map_err(unreadable)?;
    infra.executor.mirror(source).await.map_err(unreadable)
}

/// A branch may have gone further at the new address. A tag must be the same.
pub(super) async fn compare(infra: &Infra, old: Place<'_>, new: Place<'_>) -> Result<()> {
    let address = new.0;
    let lacks = |what: String| {
        Error::conflict(format!("{address} lacks {what}")).hint("push every branch and tag to it: git push --mirror")
    };
    // One at a time, since a copy has one user.
    let mirror = open(infra, old).await?;
    let (heads, tags) = (mirror.heads().await.map_err(unreadable)?, mirror.tags().await.map_err(unreadable)?);
    drop(mirror);
    let mirror = open(infra, new).await?;
    let how = "it is read with its forge's token, if that has lend_token, or with a USER:TOKEN@ in the address";
    let (new_heads, new_tags) =
        (mirror.heads().await.map_err(|it| unreadable(it).hint(how))?, mirror.tags().await.map_err(unreadable)?);

    for (branch, commit) in heads.branches() {
        let (_, newest) = new_heads.of(Some(branch)).ok_or_else(|| lacks(format!("the branch {branch}")))?;
        if newest != commit {
            mirror.fetch(&format!("refs/heads/{branch}"), newest).await.map_err(unreadable)?;
            if mirror.merge_base(commit, newest).await.map_err(unreadable)?.as_deref() != Some(commit) {
                return Err(lacks(format!("the commit {commit} of the branch {branch}")));
            }
        }
    }
    if let Some((tag, commit)) = tags.iter().find(|(tag, commit)| new_tags.get(*tag) != Some(*commit)) {
        return Err(lacks(format!("the tag {tag} at {commit}")));
    }
    match heads.of(None) {
        Some((default, _)) if new_heads.of(None).is_none_or(|(other, _)| other != default) => {
            Err(Error::conflict(format!("the default branch of {address} is not {default}")).hint("change it there"))
        }
        _ => Ok(()),
    }
}
