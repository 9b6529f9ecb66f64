//! A key's Pith entry: ten members, in the registry's order.

use data_encoding::HEXLOWER;
use serde::Serialize;

use crate::{
    history::Key,
    key_id::KeyId,
    public_key::{Fingerprint, PublicKey},
    time::Time,
};

/// Where the key document is, below a site's root.
pub const KEY_DOCUMENT_PATH: &str = "pith-signing-key.json";

/// What the key document says that comes from settings, and that no signature covers.
#[derive(Clone, Debug, Default)]
pub struct Publication {
    /// The site's root, with no final slash.
    pub site: String,
    pub notes: String,
}

#[derive(Serialize)]
pub struct KeyEntry<'a> {
    key_id: &'a KeyId,
    algorithm: &'static str,
    format: &'static str,
    public_key_b64: PublicKey,
    public_key_hex: String,
    fingerprint_sha256_b32_first128bits: String,
    fingerprint_sha256_hex: Fingerprint,
    rotates_at: Option<Time>,
    url: String,
    notes: &'a str,
}

impl<'a> KeyEntry<'a> {
    pub fn of(key: &'a Key, publication: &'a Publication) -> Self {
        Self {
            key_id: &key.id,
            algorithm: "ed25519",
            format: "raw",
            public_key_b64: key.public,
            public_key_hex: HEXLOWER.encode(key.public.bytes()),
            fingerprint_sha256_b32_first128bits: key.public.base32_fingerprint(),
            fingerprint_sha256_hex: key.fingerprint(),
            rotates_at: key.rotates_at,
            url: format!("{}/{KEY_DOCUMENT_PATH}", publication.site),
            notes: &publication.notes,
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("an entry serialises")
    }
}
