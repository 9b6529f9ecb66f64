//! A log entry, and a C2SP bundle of them.

use std::fmt;

use super::Malformed;
use crate::{
    digest::Digest,
    public_key::{Fingerprint, Signature},
    time::Time,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    Receipt = 1,
    Event = 2,
    Bundle = 3,
    Statement = 4,
    /// Made by an imported key before the daemon held it.
    Adopted = 5,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: EntryKind,
    pub time: Time,
    pub key: Fingerprint,
    pub digest: Digest,
    pub signature: Signature,
}

impl Entry {
    pub const LENGTH: usize = 122;
    pub(crate) const DIGEST_AT: usize = 26;
    const VERSION: u8 = 1;
    const BUNDLE_PREFIX: [u8; 2] = (Self::LENGTH as u16).to_be_bytes();

    pub fn encode(&self) -> [u8; Self::LENGTH] {
        let mut bytes = [0; Self::LENGTH];
        bytes[..2].copy_from_slice(&[Self::VERSION, self.kind as u8]);
        bytes[2..10].copy_from_slice(&self.time.micros().to_be_bytes());
        bytes[10..26].copy_from_slice(&self.key.0);
        bytes[26..58].copy_from_slice(&self.digest.0);
        bytes[58..].copy_from_slice(&self.signature.0);
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        fn field<const N: usize>(bytes: &[u8; Entry::LENGTH], at: usize) -> [u8; N] {
            std::array::from_fn(|offset| bytes[at + offset])
        }
        let bytes: &[u8; Self::LENGTH] = bytes
            .try_into()
            .map_err(|_| Malformed("an entry is 122 bytes"))?;
        if bytes[0] != Self::VERSION {
            return Err(Malformed("the entry's version is unknown"));
        }
        use EntryKind::*;
        let kind = [Receipt, Event, Bundle, Statement, Adopted]
            .into_iter()
            .find(|kind| *kind as u8 == bytes[1]);
        let time = Time::from_micros(i64::from_be_bytes(field(bytes, 2)));
        Ok(Self {
            kind: kind.ok_or(Malformed("the entry's kind is unknown"))?,
            time: time.ok_or(Malformed("the entry's time is out of range"))?,
            key: Fingerprint(field(bytes, 10)),
            digest: Digest(field(bytes, 26)),
            signature: Signature(field(bytes, 58)),
        })
    }

    pub fn leaf_hash(&self) -> Digest {
        super::leaf_hash(&self.encode())
    }

    pub fn encode_bundle(entries: &[Self]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(entries.len() * (2 + Self::LENGTH));
        for entry in entries {
            bytes.extend(Self::BUNDLE_PREFIX);
            bytes.extend(entry.encode());
        }
        bytes
    }

    /// The entries of a bundle, each with its own result, so that damage can be located.
    pub fn decode_bundle(bytes: &[u8]) -> impl Iterator<Item = Result<Self, Malformed>> {
        bytes.chunks(2 + Self::LENGTH).map(|framed| {
            Self::decode(
                framed
                    .strip_prefix(&Self::BUNDLE_PREFIX)
                    .ok_or(Malformed("the entry's length is not 122"))?,
            )
        })
    }
}

impl fmt::Display for EntryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Receipt => "receipt",
            Self::Event => "event",
            Self::Bundle => "bundle",
            Self::Statement => "statement",
            Self::Adopted => "adopted",
        })
    }
}
