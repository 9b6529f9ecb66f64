//! Turns one request into a digest and a signature, against one snapshot of the keys.

use pith_signer_core::{
    attribution::{Attribution, AttributionError, attribute},
    digest::Digest,
    document::{
        Block, Claim, IncompleteDocument, Purpose, ReceiptOptions, Signer, Unsigned, UnsignedError,
    },
    history::{Key, Status},
    json::Problem,
    key_entry::Publication,
    key_id::KeyId,
    public_key::{Fingerprint, Signature},
    text::excerpt,
    time::Time,
};

use super::{reader::Reader, snapshot::Snapshot};
use crate::refusal::{Reason, Refusal, refuse};

/// 16 MiB, and room for what we add. Numbers can grow fourfold when they are made canonical.
const MAX_COMPLETED_BYTES: usize = (16 << 20) + (64 << 10);

pub enum Content {
    Digest(Digest),
    Document(String),
}

pub struct Request {
    pub purpose: Purpose,
    pub content: Content,
    pub expected_key: Option<String>,
    pub receipt: ReceiptOptions,
}

/// A signature that must not leave the daemon yet.
pub struct Prepared {
    pub digest: Digest,
    pub signature: Signature,
    key: (KeyId, Fingerprint),
    incomplete: Option<IncompleteDocument>,
    first_computed_at: Option<Time>,
    /// Its entry, if it is an event that a retired key has signed before.
    pub logged: Option<(u64, Time)>,
}

/// A signature that is durable in the log.
pub struct Issued {
    pub digest: Digest,
    pub signature: Signature,
    pub key_id: KeyId,
    pub signed_at: String,
    pub index: u64,
    pub block: String,
    pub document: Option<String>,
}

pub struct Preparer<'a> {
    pub snapshot: &'a Snapshot,
    pub reader: &'a Reader,
    pub publication: &'a Publication,
}

impl Request {
    pub fn length(&self) -> usize {
        match &self.content {
            Content::Digest(_) => 0,
            Content::Document(text) => text.len(),
        }
    }

    /// Whether preparing it takes microseconds, and cannot read the store. A record holds a signature
    /// only in a member `signature_b64`, which may be spelt with escapes.
    pub fn is_quick(&self) -> bool {
        match &self.content {
            Content::Digest(_) => true,
            Content::Document(text) => {
                self.purpose == Purpose::Receipt
                    && text.len() <= 4096
                    && !text.contains("signature_b64")
                    && !text.contains("\\u")
            }
        }
    }
}

impl Preparer<'_> {
    pub fn prepare(&self, request: &Request) -> Result<Prepared, Refusal> {
        let (epoch, history) = (&self.snapshot.epoch, &self.snapshot.epoch.history);
        let active = history.active();
        let (digest, incomplete, key, first_computed_at) = match &request.content {
            Content::Digest(digest) => (*digest, None, active, None),
            Content::Document(text) => {
                let signer = Signer {
                    origin: history.origin().as_str(),
                    keys: history.keys(),
                    active,
                    publication: self.publication,
                };
                let Unsigned {
                    digest,
                    incomplete,
                    key,
                    claims,
                    first_computed_at,
                } = signer
                    .prepare(request.purpose, text)
                    .map_err(|error| refusal(error, active))?;
                if incomplete.length() > MAX_COMPLETED_BYTES {
                    refuse!(
                        TooLarge,
                        "the document is {} bytes in canonical form, and the limit is 16 MiB; sign its digest",
                        incomplete.length()
                    );
                }
                claims
                    .iter()
                    .try_for_each(|claim| self.check_inner(claim))?;
                (digest, Some(incomplete), key, first_computed_at)
            }
        };
        if let Some(expected) = request
            .expected_key
            .as_ref()
            .filter(|expected| *expected != key.id.as_str())
        {
            return Err(Refusal::wrong_key(
                active,
                format_args!(
                    "expected_key_id is {}, which would not be the signer",
                    excerpt(expected)
                ),
            ));
        }
        let (signature, logged) = if key.id == active.id {
            (
                epoch
                    .signer
                    .as_ref()
                    .map_err(Refusal::clone)?
                    .sign(&digest.0)?,
                None,
            )
        } else if let Some((index, entry)) = self.reader.signature(self.snapshot, digest, key)? {
            (entry.signature, Some((index, entry.time)))
        } else {
            let what = format!(
                "the event names the {} key {}, and has no signature by it that counts; leave the key out of signer",
                key.status, key.id
            );
            return Err(Refusal::wrong_key(active, what));
        };
        Ok(Prepared {
            digest,
            signature,
            key: (key.id.clone(), key.fingerprint()),
            incomplete,
            first_computed_at,
            logged,
        })
    }

    /// A signature inside a document, if it names one of our keys.
    fn check_inner(&self, claim: &Claim) -> Result<(), Refusal> {
        let keys = self.snapshot.epoch.history.keys();
        let doubt = match attribute(keys, claim) {
            Err(AttributionError::UnknownKey { key_id, .. }) if keys.by_id(&key_id).is_some() => {
                AttributionError::Mislabelled.to_string()
            }
            Err(AttributionError::UnknownKey { .. }) => return Ok(()),
            Err(error) => error.to_string(),
            Ok(Attribution::Unrevoked(signature)) if signature.key().status == Status::Next => {
                format!("is by {}, which has not taken over yet", signature.key().id)
            }
            Ok(Attribution::Unrevoked(_)) => return Ok(()),
            Ok(Attribution::Revoked(signature, _)) => {
                let key = signature.key();
                match self.reader.signature(self.snapshot, claim.digest, key)? {
                    Some((_, entry)) if entry.signature == claim.signature => return Ok(()),
                    _ => format!(
                        "is by the revoked key {}, and was not logged before the cut-off",
                        key.id
                    ),
                }
            }
        };
        refuse!(
            BadSignature,
            "{} {doubt}; sign that part again",
            claim.place
        )
    }
}

fn refusal(error: UnsignedError, active: &Key) -> Refusal {
    match &error {
        UnsignedError::Json(json)
            if matches!(json.problem, Problem::Depth(_) | Problem::Digits) =>
        {
            Reason::TooLarge.because(error)
        }
        UnsignedError::Json(_) => Reason::InvalidJson.because(error),
        UnsignedError::Purpose { .. } => Reason::WrongPurpose.because(error),
        UnsignedError::Inconsistent(_) => Reason::InconsistentDocument.because(error),
        UnsignedError::ForeignKey(_) => Refusal::wrong_key(active, error),
    }
}

impl Prepared {
    /// Call it only once the entry at `index` is committed.
    pub fn release(self, request: &Request, index: u64, signed_at: String) -> Issued {
        let Self {
            digest,
            signature,
            key: (key_id, fingerprint),
            incomplete,
            first_computed_at,
            ..
        } = self;
        let reissue;
        let receipt = match (request.receipt.first_computed_at, first_computed_at) {
            (None, Some(_)) => {
                reissue = ReceiptOptions {
                    first_computed_at,
                    ..request.receipt.clone()
                };
                &reissue
            }
            _ => &request.receipt,
        };
        let block = Block {
            purpose: request.purpose,
            digest,
            signature,
            key_id: &key_id,
            fingerprint,
            signed_at: &signed_at,
            receipt,
        }
        .to_json();
        Issued {
            digest,
            signature,
            key_id,
            signed_at,
            index,
            document: incomplete.map(|incomplete| incomplete.fill(&block)),
            block,
        }
    }
}
