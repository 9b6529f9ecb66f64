//! Traces a signature to the key that made it.

use crate::{
    document::Claim,
    history::{Cutoff, Key, KeyRing, Status},
    key_id::KeyId,
    public_key::Fingerprint,
    text::excerpt,
    time::Time,
};

/// Who made a signature. Whoever asks must say what is to happen if that key is revoked.
#[must_use]
pub enum Attribution<'a> {
    Unrevoked(CheckedSignature<'a>),
    /// Whoever stole the key could have made it. It counts only if it was logged under the cut-off.
    Revoked(CheckedSignature<'a>, &'a Cutoff),
}

/// A signature that its key did make, and whose claimed time is in that key's window.
/// Only [`attribute`] makes one.
#[derive(Clone, Copy)]
pub struct CheckedSignature<'a> {
    key: &'a Key,
    claim: &'a Claim,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AttributionError {
    #[error(
        "is by the unknown key {}{}; if it is the registry's, fetch a newer key document",
        excerpt(key_id),
        fingerprint.map(|fingerprint| format!(" ({fingerprint})")).unwrap_or_default()
    )]
    UnknownKey {
        key_id: String,
        fingerprint: Option<Fingerprint>,
    },
    #[error(
        "names no key and no time, and the active key did not make it; check its receipt instead"
    )]
    Anonymous,
    #[error("is a bad signature: {0} did not sign this content")]
    BadSignature(KeyId),
    #[error("gives a key id and a fingerprint that are not those of one key")]
    Mislabelled,
    #[error("claims the time {time}, outside the window of {key}")]
    OutsideWindow { key: KeyId, time: Time },
    #[error("is by {0}, which was cancelled and never signed")]
    Cancelled(KeyId),
}

impl<'a> Attribution<'a> {
    /// The signature, for telling whose it is. It may be a revoked key's.
    pub fn signature(&self) -> CheckedSignature<'a> {
        match self {
            Self::Unrevoked(signature) | Self::Revoked(signature, _) => *signature,
        }
    }
}

impl<'a> CheckedSignature<'a> {
    pub fn key(&self) -> &'a Key {
        self.key
    }

    pub fn claim(&self) -> &'a Claim {
        self.claim
    }
}

/// Verifies the signature, and holds its claimed time against its key's window.
pub fn attribute<'a>(
    keys: &'a KeyRing,
    claim: &'a Claim,
) -> Result<Attribution<'a>, AttributionError> {
    let key = match &claim.key_id {
        Some(key_id) => named_maker(keys, claim, key_id)?,
        None => keys
            .iter()
            .rfind(|key| made(key, claim))
            .ok_or(AttributionError::Anonymous)?,
    };
    if key.status == Status::Cancelled {
        return Err(AttributionError::Cancelled(key.id.clone()));
    }
    if let Some(time) = claim.time.filter(|time| !key.covers(*time)) {
        return Err(AttributionError::OutsideWindow {
            key: key.id.clone(),
            time,
        });
    }
    let signature = CheckedSignature { key, claim };
    Ok(match &key.cutoff {
        None => Attribution::Unrevoked(signature),
        Some(cutoff) => Attribution::Revoked(signature, cutoff),
    })
}

fn named_maker<'a>(
    keys: &'a KeyRing,
    claim: &Claim,
    key_id: &str,
) -> Result<&'a Key, AttributionError> {
    let by_id = keys.by_id(key_id);
    let by_fingerprint = match claim.fingerprint {
        Some(fingerprint) => keys.by_fingerprint(fingerprint),
        None => by_id,
    };
    match (by_id, by_fingerprint) {
        (Some(key), Some(other)) if key.id != other.id => Err(AttributionError::Mislabelled),
        (Some(key), Some(_)) if made(key, claim) => Ok(key),
        (Some(key), Some(_)) => Err(AttributionError::BadSignature(key.id.clone())),
        (None, Some(_)) => Err(AttributionError::Mislabelled),
        (Some(key), None) if made(key, claim) => Err(AttributionError::Mislabelled),
        // Another registry may well have a key with the same id.
        (_, None) => Err(AttributionError::UnknownKey {
            key_id: key_id.into(),
            fingerprint: claim.fingerprint,
        }),
    }
}

fn made(key: &Key, claim: &Claim) -> bool {
    key.public.verifies(&claim.digest.0, &claim.signature)
}
