//! A key's Pith entry: written with ten members in the registry's order, and read when it stands bare.

use std::{collections::HashSet, fmt::Display, str::FromStr};

use data_encoding::HEXLOWER;
use serde::Serialize;

use crate::{
    history::{Key, KeyRing, NewKey, Status},
    json::{Canonical, Json, Object},
    key_id::KeyId,
    public_key::{Fingerprint, PublicKey},
    text::excerpt,
    time::{Rfc3339, Time},
};

/// Where the key document is, below a site's root.
pub const KEY_DOCUMENT_PATH: &str = "pith-signing-key.json";

/// The members of an entry that do not follow from its id and its key.
const NOT_DERIVED: [&str; 3] = ["url", "notes", "rotates_at"];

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

/// Why bare entries are refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EntryError {
    #[error("an entry is an object")]
    NotAnObject,
    #[error("the list is empty")]
    EmptyList,
    #[error("{0} is listed twice")]
    Repeated(KeyId),
    #[error("it has no `{0}`")]
    Missing(&'static str),
    #[error("`{member}`: {cause}")]
    Unreadable { member: &'static str, cause: String },
    #[error("{key} is {status}; use the whole key document")]
    Untrusted { key: KeyId, status: String },
    #[error("`{}` of {key} does not match its Ed25519 key", excerpt(member))]
    Mismatch { key: KeyId, member: String },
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

pub(crate) fn bare_keys(entries: &[Json]) -> Result<KeyRing, EntryError> {
    if entries.is_empty() {
        return Err(EntryError::EmptyList);
    }
    let mut keys = Vec::new();
    let mut ids = HashSet::new();
    let mut fingerprints = HashSet::new();
    for entry in entries {
        let key = bare_key(&entry.object().ok_or(EntryError::NotAnObject)?)?;
        if !ids.insert(key.id.clone()) || !fingerprints.insert(key.fingerprint()) {
            return Err(EntryError::Repeated(key.id));
        }
        keys.push(key);
    }
    Ok(KeyRing(keys))
}

fn bare_key(entry: &Object) -> Result<Key, EntryError> {
    let time = |name| match entry.given(name) {
        Some(_) => member(entry, name).map(|Rfc3339(time)| Some(time)),
        None => Ok(None),
    };
    let new = NewKey {
        key_id: member(entry, "key_id")?,
        public_key_b64: member(entry, "public_key_b64")?,
    };
    if let Some(status @ ("revoked" | "cancelled")) = entry.text("status").as_deref() {
        return Err(EntryError::Untrusted {
            key: new.key_id,
            status: status.into(),
        });
    }
    let mut key = Key::scheduled(&new, time("activates_at")?);
    key.status = Status::Active;
    key.rotates_at = time("rotates_at")?;

    let derived = Canonical::of(&KeyEntry::of(&key, &Publication::default()));
    let derived = derived.root().object().expect("an entry is an object");
    for &(name, value) in derived.members() {
        if !NOT_DERIVED.contains(&name) && entry.get(name).is_some_and(|given| given != value) {
            return Err(EntryError::Mismatch {
                key: key.id,
                member: name.into(),
            });
        }
    }
    Ok(key)
}

fn member<T: FromStr<Err: Display>>(entry: &Object, name: &'static str) -> Result<T, EntryError> {
    let text = entry.text(name).ok_or(EntryError::Missing(name))?;
    text.parse()
        .map_err(|error: T::Err| EntryError::Unreadable {
            member: name,
            cause: error.to_string(),
        })
}
