//! Tells documents apart by their shape, and finds the digest that each is signed over.

use std::fmt;

use super::{
    inconsistency::{Contradiction, Inconsistency},
    members::parsed,
};
use crate::{digest::Digest, json::Object, log::EntryKind};

const OUTSIDE_EVENT_DIGEST: [&str; 3] = ["signature", "content_sha256", "event_id"];

/// What a signature is for. The three shapes exclude each other, or one could forge another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Receipt,
    Event,
    Bundle,
}

/// Every kind of document that can be verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Record,
    Event,
    Bundle,
    IntegrityEvent,
    /// A receipt without its record.
    Receipt,
    /// Only `canonical_sha256` and `signature_b64`.
    Signature,
}

impl Purpose {
    /// The one purpose for which an object can be signed.
    pub fn of(object: &Object) -> Result<Self, Inconsistency> {
        match (object.has("event_type"), object.has("bundle_type")) {
            (false, false) => Ok(Self::Receipt),
            (true, false) => Ok(Self::Event),
            (false, true) => Ok(Self::Bundle),
            (true, true) => Err(Contradiction::BothTypes.into()),
        }
    }

    /// The label of a signature block.
    pub fn signed_message(self) -> &'static str {
        match self {
            Self::Receipt => "canonical_sha256_bytes",
            Self::Event => "open_graph_event_sha256_bytes",
            Self::Bundle => "bundle_sha256_bytes",
        }
    }

    /// The document that is signed for this purpose, with its article.
    pub fn subject(self) -> &'static str {
        match self {
            Self::Receipt => "a record",
            Self::Event => "an event",
            Self::Bundle => "a bundle",
        }
    }
}

impl From<Purpose> for EntryKind {
    fn from(purpose: Purpose) -> Self {
        match purpose {
            Purpose::Receipt => Self::Receipt,
            Purpose::Event => Self::Event,
            Purpose::Bundle => Self::Bundle,
        }
    }
}

impl Kind {
    pub fn of(object: &Object) -> Result<Self, Inconsistency> {
        Ok(match Purpose::of(object)? {
            Purpose::Bundle => Self::Bundle,
            Purpose::Event if object.text("event_type").as_deref() == Some("pith.integrity.v1") => {
                Self::IntegrityEvent
            }
            Purpose::Event => Self::Event,
            Purpose::Receipt if object.has("canonical_record") || !object.has("signature_b64") => {
                Self::Record
            }
            Purpose::Receipt if object.members().len() == 2 => Self::Signature,
            Purpose::Receipt => Self::Receipt,
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Record => "record",
            Self::Event => "event",
            Self::Bundle => "bundle",
            Self::IntegrityEvent => "integrity event",
            Self::Receipt => "receipt",
            Self::Signature => "signature",
        })
    }
}

/// The digest that a signature on this canonical object is over, as the object stands.
pub fn digest_of(object: &Object) -> Result<Digest, Inconsistency> {
    Ok(match Kind::of(object)? {
        Kind::Record => object
            .get("canonical_record")
            .unwrap_or(object.json())
            .digest(),
        Kind::Event => object.digest_without(&OUTSIDE_EVENT_DIGEST),
        Kind::Bundle => object.digest_without(&["bundle_signature"]),
        Kind::IntegrityEvent => parsed(object, "payload_sha256")?,
        Kind::Receipt | Kind::Signature => parsed(object, "canonical_sha256")?,
    })
}
