//! Turns one request into a digest and its key's signature, against one snapshot of the keys, and
//! into an answer once that is logged.

use pith_signer_core::{
    attribution::{Attribution, AttributionError, attribute},
    digest::Digest,
    document::{Block, Claim, IncompleteDocument, ReceiptOptions, Signer, Unsigned, UnsignedError},
    history::{Key, Status},
    json::Problem,
    key_entry::Publication,
    key_id::KeyId,
    public_key::{Fingerprint, Signature},
    text::excerpt,
    time::Time,
};

use super::{
    refusal::{Refusal, refuse},
    request::{Content, Request},
};
use crate::{
    publish::{Reader, Snapshot},
    reason::Reason,
};

/// 16 MiB, and room for what we add. Numbers can grow fourfold when they are made canonical.
const MAX_COMPLETED_BYTES: usize = (16 << 20) + (64 << 10);

pub struct Preparer<'a> {
    pub snapshot: &'a Snapshot,
    pub reader: &'a Reader,
    pub publication: &'a Publication,
}

/// Its signature must not leave the daemon yet.
pub struct Prepared {
    pub digest: Digest,
    /// `None` until a key that is not in memory has signed.
    pub signature: Option<Signature>,
    /// Its entry's index and time, if it is an event that a retired key has signed before.
    pub logged: Option<(u64, Time)>,
    key_id: KeyId,
    fingerprint: Fingerprint,
    incomplete: Option<IncompleteDocument>,
    first_computed_at: Option<Time>,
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

impl<'a> Preparer<'a> {
    pub fn prepare(&self, request: &Request) -> Result<Prepared, Refusal> {
        let active = self.snapshot.history().active();
        let (key, mut prepared) = match &request.content {
            Content::Digest(digest) => (active, Prepared::new(*digest, active)),
            Content::Document(text) => {
                let unsigned = self.complete(request, text)?;
                let prepared = Prepared {
                    incomplete: Some(unsigned.incomplete),
                    first_computed_at: unsigned.first_computed_at,
                    ..Prepared::new(unsigned.digest, unsigned.key)
                };
                (unsigned.key, prepared)
            }
        };
        if let Some(expected) = &request.expected_key
            && expected != key.id.as_str()
        {
            let expected = excerpt(expected);
            let what = format!("expected_key_id is {expected}, which would not be the signer");
            return Err(Refusal::wrong_key(active, what));
        }
        let digest = prepared.digest;
        if self.is_retracted(key, digest) {
            let id = &key.id;
            refuse!(
                Retracted,
                "the signature of {id} over {digest} has been retracted, and that key can make no other; if it is wanted, sign it after `signerctl key rotate`"
            );
        }
        if key.id == active.id {
            prepared.signature = self.snapshot.epoch.active_key()?.sign_in_memory(&digest.0);
        } else if let Some((index, entry)) = self.reader.signature(self.snapshot, digest, key)? {
            prepared.signature = Some(entry.signature);
            prepared.logged = Some((index, entry.time));
        } else {
            let what = format!(
                "the event names the {} key {}, and has no signature by it that counts; leave the key out of signer",
                key.status, key.id
            );
            return Err(Refusal::wrong_key(active, what));
        }
        Ok(prepared)
    }

    fn is_retracted(&self, key: &Key, digest: Digest) -> bool {
        let retractions = self.snapshot.history().retractions();
        retractions.group_of((key.fingerprint(), digest)).is_some()
    }

    /// All of a document but its signature block.
    fn complete(&self, request: &Request, text: &str) -> Result<Unsigned<'a>, Refusal> {
        let history = self.snapshot.history();
        let signer = Signer {
            origin: history.origin().as_str(),
            keys: history.keys(),
            active: history.active(),
            publication: self.publication,
        };
        let unsigned = signer.prepare(request.purpose, text);
        let unsigned = unsigned.map_err(|error| refusal(error, signer.active))?;
        let length = unsigned.incomplete.length();
        if length > MAX_COMPLETED_BYTES {
            refuse!(
                TooLarge,
                "the document is {length} bytes in canonical form, and the limit is 16 MiB; sign its digest"
            );
        }
        for claim in &unsigned.claims {
            self.check_inner(claim)?;
        }
        Ok(unsigned)
    }

    /// A signature inside a document, if it names one of our keys.
    fn check_inner(&self, claim: &Claim) -> Result<(), Refusal> {
        let keys = self.snapshot.history().keys();
        let problem = match attribute(keys, claim) {
            Err(AttributionError::UnknownKey { key_id, .. }) if keys.by_id(&key_id).is_some() => {
                AttributionError::Mislabelled.to_string()
            }
            Err(AttributionError::UnknownKey { .. }) => return Ok(()),
            Err(error) => error.to_string(),
            Ok(attribution) if self.is_retracted(attribution.signature().key(), claim.digest) => {
                "has been retracted".into()
            }
            Ok(Attribution::Unrevoked(signature)) if signature.key().status == Status::Next => {
                format!("is by {}, which has not taken over yet", signature.key().id)
            }
            Ok(Attribution::Unrevoked(_)) => return Ok(()),
            Ok(Attribution::Revoked(signature, _)) => {
                let key = signature.key();
                let logged = self.reader.signature(self.snapshot, claim.digest, key)?;
                if logged.is_some_and(|(_, entry)| entry.signature == claim.signature) {
                    return Ok(());
                }
                let id = &key.id;
                format!("is by the revoked key {id}, and was not logged before the cut-off")
            }
        };
        let place = &claim.place;
        refuse!(BadSignature, "{place} {problem}; sign that part again")
    }
}

fn refusal(error: UnsignedError, active: &Key) -> Refusal {
    let reason = match &error {
        UnsignedError::Json(json) => match json.problem {
            Problem::Depth(_) | Problem::Digits => Reason::TooLarge,
            _ => Reason::InvalidJson,
        },
        UnsignedError::TooDeepToWrap(_) => Reason::TooLarge,
        UnsignedError::Purpose { .. } => Reason::WrongPurpose,
        UnsignedError::Inconsistent(_) => Reason::InconsistentDocument,
        UnsignedError::ForeignKey(_) => return Refusal::wrong_key(active, error),
    };
    Refusal::new(reason, error)
}

impl Prepared {
    fn new(digest: Digest, key: &Key) -> Self {
        Self {
            digest,
            signature: None,
            logged: None,
            key_id: key.id.clone(),
            fingerprint: key.fingerprint(),
            incomplete: None,
            first_computed_at: None,
        }
    }

    /// Call it only once the entry at `index` is committed.
    pub fn release(self, request: &Request, index: u64, signed_at: String) -> Issued {
        let signature = self.signature.expect("what is logged has been signed");
        let reissue;
        let receipt = match (request.receipt.first_computed_at, self.first_computed_at) {
            (None, first_computed_at @ Some(_)) => {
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
            digest: self.digest,
            signature,
            key_id: &self.key_id,
            fingerprint: self.fingerprint,
            signed_at: &signed_at,
            receipt,
        }
        .to_json();
        Issued {
            digest: self.digest,
            signature,
            key_id: self.key_id,
            signed_at,
            index,
            document: self.incomplete.map(|incomplete| incomplete.fill(&block)),
            block,
        }
    }
}
