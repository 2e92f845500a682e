//! The vocabulary that every Lockhouse crate shares. Nothing here does I/O.

mod column;
mod error;
mod ids;
mod loopback;
mod names;
mod period;
mod secret;
pub mod text;
mod time;
pub mod toml_file;
mod words;

pub use error::{Error, ErrorKind, Result};
pub use ids::{
    BlobId, CampaignId, FabricId, GrantId, MeshUpgradeId, OperationId, ProposalId, PullId, RepositoryId, RequestId,
    RunId, TokenId, UploadId, UserId, VariableSetId, WorkspaceId,
};
pub use loopback::is_loopback;
pub use names::{Principal, ServiceId, UserName, WorkspaceName, check_label};
pub use period::Period;
pub use secret::{Secret, random_bytes, random_word, same_bytes, sha256_hex};
pub use time::Time;
pub use words::EngineKind;

#[doc(hidden)]
pub mod macro_support {
    pub use serde;
    #[cfg(feature = "sqlx")]
    pub use sqlx;
}

#[cfg(feature = "sqlx")]
pub use column::{Arg, ToArg};
