//! Reads the source's state, decides whether it may replace Lockhouse's, and checks the copy.

use lockhouse_api::{Client, LARGEST_PAGE, Result, runs::Page, state::StateVersion};
use lockhouse_domain::{Error, ErrorKind, sha256_hex};
use lockhouse_execution::{StateHeader, state_header};

use crate::{
    CopiedState, Migration,
    source::{
        Source,
        documents::{self, Original},
        unless_absent,
    },
};

pub struct State {
    pub header: StateHeader,
    bytes: Vec<u8>,
    sha256: String,
}

/// How Lockhouse's state stands to the source's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It has none, or this version, which the source once had.
    Behind(Option<i64>),
    Same,
    Ahead,
}

impl State {
    /// `original` must be fresh: only it tells a workspace without a state from a token without the right.
    pub async fn current(source: &Source, original: &Original) -> Result<Option<Self>> {
        let version = source.current_state(&original.id).await;
        let has_one = original.related("current-state-version").is_some();
        match if has_one { Some(version?) } else { unless_absent(version)? } {
            Some(version) => Self::download(source, &version.attributes).await.map(Some),
            None => Ok(None),
        }
    }

    async fn download(source: &Source, version: &documents::StateVersion) -> Result<Self> {
        if version.status.as_deref() == Some("pending") {
            let error = Error::new(ErrorKind::Locked, "its newest state is still being uploaded");
            return Err(error.hint("migrate again in a moment").into());
        }
        let address = version.hosted_state_download_url.as_deref().filter(|address| !address.is_empty());
        let address = address.ok_or_else(|| {
            Error::forbidden("the source gives no address for the state").hint("use a token that may read state")
        })?;
        let bytes = source.download_state(address).await?;
        // Lockhouse drops it too, and the digests must agree.
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).map(<[u8]>::to_vec).unwrap_or(bytes);
        let header = state_header(&bytes)?;
        if let Some(listed) = version.serial.filter(|listed| *listed != header.serial) {
            let message = format!("the source lists serial {listed}, but sent a state with serial {}", header.serial);
            return Err(Error::conflict(message).hint("migrate again").into());
        }
        Ok(Self { header, sha256: sha256_hex(&bytes), bytes })
    }

    pub fn summary(&self) -> CopiedState {
        CopiedState {
            lineage: self.header.lineage.clone(),
            serial: self.header.serial,
            resources: self.header.resource_count,
            sha256: self.sha256.clone(),
        }
    }

    /// Never forces. `replaces` is the version that [`standing`] found safe to replace.
    pub async fn push(self, client: &Client, name: &str, replaces: Option<i64>) -> Result<()> {
        if client.state(name).await?.current.map(|current| current.version) != replaces {
            return Err(Error::conflict(format!("the state of {name} changed meanwhile")).hint("migrate again").into());
        }
        let Self { header, bytes, sha256 } = self;
        client.push_state(name, bytes, false).await?;
        let stored = client.state(name).await?.current;
        if stored.is_some_and(|it| (it.lineage, it.serial, it.sha256) == (header.lineage, header.serial, sha256)) {
            return Ok(());
        }
        let error = Error::conflict(format!("after the copy, the state of {name} is not the source's"));
        Err(error.hint(format!("see who wrote it: lockhouse state versions {name}")).into())
    }
}

/// Serials cannot tell, since both sides count on from the copy. So each side's history is asked for the other's state.
pub async fn standing(
    migration: &Migration<'_>,
    original: &Original,
    name: &str,
    theirs: Option<&State>,
) -> Result<Standing> {
    let (ours, theirs) = match (migration.client.state(name).await?.current, theirs) {
        (None, None) => return Ok(Standing::Same),
        (None, Some(_)) => return Ok(Standing::Behind(None)),
        (Some(_), None) => return Ok(Standing::Ahead),
        (Some(ours), Some(theirs)) => (ours, theirs),
    };
    if ours.sha256 == theirs.sha256 {
        return Ok(Standing::Same);
    }
    if lockhouse_has_had(migration.client, name, theirs).await? {
        return Ok(Standing::Ahead);
    }
    let could_follow = ours.lineage == theirs.header.lineage && ours.serial < theirs.header.serial;
    if could_follow && source_has_had(migration, original, &ours).await? {
        return Ok(Standing::Behind(Some(ours.version)));
    }
    let message = format!(
        "the states have parted: Lockhouse has serial {}, and the source's serial {} does not follow from it",
        ours.serial, theirs.header.serial
    );
    let hint = format!("compare them; to take the source's, pull it and run: lockhouse state push {name} FILE --force");
    Err(Error::conflict(message).hint(hint).into())
}

async fn lockhouse_has_had(client: &Client, name: &str, state: &State) -> Result<bool> {
    let mut before = None;
    loop {
        let versions = client.state_versions(name, &Page { before, limit: Some(LARGEST_PAGE) }).await?;
        if versions.iter().any(|version| version.sha256 == state.sha256) {
            return Ok(true);
        }
        let Some(oldest) = versions.last() else { return Ok(false) };
        before = Some(oldest.version);
    }
}

async fn source_has_had(migration: &Migration<'_>, original: &Original, ours: &StateVersion) -> Result<bool> {
    let history = migration.source.states(&migration.organization.name, &original.attributes.name).await?;
    for version in history.iter().map(|version| &version.attributes) {
        if version.serial == Some(ours.serial)
            && version.status.as_deref().is_none_or(|status| status == "finalized")
            && State::download(migration.source, version).await?.sha256 == ours.sha256
        {
            return Ok(true);
        }
    }
    Ok(false)
}
