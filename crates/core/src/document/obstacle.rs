//! Why a document that verifies cannot be reissued.

use super::{inconsistency::Inconsistency, kind::Kind};
use crate::key_id::KeyId;

/// Text from the document is already short and printable.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error(
        "this {0} is not a record, an event or a bundle, and its signature covers only a digest; keep it with its proof, or have its builder sign the content again"
    )]
    OtherKind(Kind),
    #[error(
        "the rules for {0} are not known, so the state cannot be made consistent; have the builder merge this bundle again"
    )]
    UnknownState(String),
    #[error(
        "{0} names the digest of the bundle's state, which would change; have the builder make this bundle again"
    )]
    NamesState(String),
    #[error(
        "{place} is by the revoked key {key}, and is in something that cannot be signed again; keep the document with its proofs, or build it again without that part"
    )]
    RevokedInside { place: String, key: KeyId },
    #[error("it holds a signature in a place that is not verified; build it again without that")]
    Unverified,
    #[error("{0}")]
    Inconsistent(#[from] Inconsistency),
}
