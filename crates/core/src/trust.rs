//! The keys that a verifier trusts, and what they say of a signature.

use std::{collections::HashSet, fmt, str::FromStr};

use crate::{
    digest::Digest,
    document::Claim,
    history::{History, Key, KeyRing, NewKey, Status},
    json::{Canonical, Object},
    key_document::{self, KeyDocumentError},
    key_entry::{KeyEntry, Publication},
    key_id::KeyId,
    log::{EntryKind, Proof},
    public_key::Fingerprint,
    text::excerpt,
    time::Time,
};

pub enum Trust {
    History(History),
    /// Bare Pith entries, which have no history and no log.
    Entries(KeyRing),
}

#[derive(Clone, Copy, Debug)]
pub enum Pin {
    Key(Fingerprint),
    Statement(Digest),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PinError {
    #[error("the pinned key {0} was only ever scheduled in this history, and never became active")]
    NeverActive(Fingerprint),
    #[error(
        "the pin {0} is not in these keys; they may be another registry's, or older than the pin"
    )]
    Absent(String),
}

/// Why a signature is not accepted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Doubt {
    #[error("is by the unknown key {0}; if it is the registry's, fetch a newer key document")]
    UnknownKey(String),
    #[error(
        "names no key and no time, and the active key did not make it; check its receipt instead"
    )]
    Anonymous,
    #[error(
        "is by the revoked key {0}, and needs a proof that it was logged before the cut-off; add --log or --proof"
    )]
    NeedsProof(KeyId),
    #[error(
        "is by the revoked key {key}, and its proof is at log size {size}, not at the cut-off {cutoff}; get a new proof"
    )]
    ProofElsewhere { key: KeyId, size: u64, cutoff: u64 },
    #[error("is a bad signature: {0} did not sign this content")]
    BadSignature(KeyId),
    #[error("gives a key id and a fingerprint that are not those of one key")]
    Mislabelled,
    #[error("claims the time {time}, outside the window of {key}")]
    OutsideWindow { key: KeyId, time: Time },
    #[error("is by {0}, which was cancelled and never signed")]
    Cancelled(KeyId),
    #[error("is by the revoked key {0}, and was not logged before the cut-off")]
    CutOff(KeyId),
    #[error("has a false proof: {0}")]
    FalseProof(&'static str),
}

impl Doubt {
    /// Whether other keys or another proof could still show the signature to be good.
    pub fn is_undecided(&self) -> bool {
        matches!(
            self,
            Self::UnknownKey(_)
                | Self::Anonymous
                | Self::NeedsProof(_)
                | Self::ProofElsewhere { .. }
        )
    }
}

impl Trust {
    /// Reads a key document, a bare entry or a list of entries.
    pub fn read(text: &str) -> Result<Self, KeyDocumentError> {
        let canonical = Canonical::parse(text)?;
        let root = canonical.root();
        if let Some(document) = root
            .object()
            .filter(|object| ["history", "keys"].iter().any(|name| object.has(name)))
        {
            return key_document::read_object(&document).map(Self::History);
        }
        let (mut keys, mut ids, mut fingerprints) =
            (KeyRing::default(), HashSet::new(), HashSet::new());
        for item in root.items().map_or_else(|| vec![root], Iterator::collect) {
            let key = item
                .object()
                .ok_or("an entry is an object".into())
                .and_then(|entry| bare_key(&entry));
            let key = key.map_err(KeyDocumentError::Shape)?;
            if !ids.insert(key.id.clone()) || !fingerprints.insert(key.fingerprint()) {
                return Err(KeyDocumentError::Shape(format!(
                    "{} is listed twice",
                    key.id
                )));
            }
            keys.0.push(key);
        }
        if keys.0.is_empty() {
            Err(KeyDocumentError::Shape("the list is empty".into()))
        } else {
            Ok(Self::Entries(keys))
        }
    }

    /// Requires the pin. Nothing ties bare entries together, so of those only the pinned one is kept.
    pub fn pinned(self, pin: Pin) -> Result<Self, PinError> {
        let absent = || PinError::Absent(pin.to_string());
        match (&self, pin) {
            (Self::History(history), _) => pin.check(history).map(|()| self),
            (Self::Entries(keys), Pin::Key(fingerprint)) => Ok(Self::Entries(KeyRing(vec![
                keys.by_fingerprint(fingerprint).ok_or_else(absent)?.clone(),
            ]))),
            (Self::Entries(_), Pin::Statement(_)) => Err(absent()),
        }
    }

    pub fn keys(&self) -> &KeyRing {
        match self {
            Self::History(history) => history.keys(),
            Self::Entries(keys) => keys,
        }
    }

    pub fn history(&self) -> Option<&History> {
        match self {
            Self::History(history) => Some(history),
            Self::Entries(_) => None,
        }
    }

    /// Settles a claim that [`KeyRing::signer_of`] traced to `key`, given any proof of its entry.
    /// Returns the logged time, if the proof shows one.
    pub fn settle(
        &self,
        key: &Key,
        claim: &Claim,
        proof: Option<&Proof>,
    ) -> Result<Option<Time>, Doubt> {
        let Some((proof, history)) = proof.zip(self.history()) else {
            return match (&key.cutoff, claim.time) {
                (Some(_), _) => Err(Doubt::NeedsProof(key.id.clone())),
                (None, None) if key.status != Status::Active => Err(Doubt::Anonymous),
                (None, _) => Ok(None),
            };
        };
        let (entry, head) = (&proof.entry, proof.checkpoint.head());
        let same = (entry.key, entry.digest, entry.signature)
            == (key.fingerprint(), claim.digest, claim.signature);
        if !same || entry.kind == EntryKind::Statement {
            return Err(Doubt::FalseProof("it is for another entry"));
        }
        if !proof.leads_to_its_root() {
            return Err(Doubt::FalseProof(
                "its path does not lead to its checkpoint's root",
            ));
        }
        match &key.cutoff {
            // A cut-off may lie past the key's run, where no honest daemon logged anything by it.
            Some(_) if !key.honoured().contains(&proof.index) => {
                return Err(Doubt::CutOff(key.id.clone()));
            }
            // The log's key may have leaked with this one, so only the revocation's root counts.
            Some(cutoff) if head == cutoff.log => {}
            Some(cutoff) if head.size == cutoff.log.size => {
                return Err(Doubt::FalseProof(
                    "its root is not the one that the revocation names",
                ));
            }
            Some(cutoff) => {
                return Err(Doubt::ProofElsewhere {
                    key: key.id.clone(),
                    size: head.size,
                    cutoff: cutoff.log.size,
                });
            }
            None if proof
                .checkpoint
                .is_signed_by(history.origin(), history.log_key()) => {}
            // A log key that `recover` replaced vouches for nothing, and the signature needs no proof.
            None if history
                .log_keys()
                .iter()
                .any(|old| proof.checkpoint.is_signed_by(history.origin(), *old)) =>
            {
                return self.settle(key, claim, None);
            }
            None => {
                return Err(Doubt::FalseProof(
                    "its checkpoint is not signed by this registry's log key",
                ));
            }
        }
        if key.covers(entry.time) {
            Ok(Some(entry.time))
        } else {
            Err(Doubt::OutsideWindow {
                key: key.id.clone(),
                time: entry.time,
            })
        }
    }
}

impl KeyRing {
    /// The key that made a signature, within its window. A cut-off is not looked at.
    pub fn signer_of(&self, claim: &Claim) -> Result<&Key, Doubt> {
        let made = |key: &&Key| key.public.verifies(&claim.digest.0, &claim.signature);
        let key = match &claim.key_id {
            None => self.iter().rfind(made).ok_or(Doubt::Anonymous)?,
            Some(id) => {
                let by_fingerprint = claim
                    .fingerprint
                    .map(|fingerprint| self.by_fingerprint(fingerprint));
                match (self.by_id(id), by_fingerprint) {
                    (Some(key), Some(Some(other))) if key.id != other.id => {
                        return Err(Doubt::Mislabelled);
                    }
                    (Some(key), Some(None)) if made(&key) => return Err(Doubt::Mislabelled),
                    (None, Some(Some(_))) => return Err(Doubt::Mislabelled),
                    (None, _) | (_, Some(None)) => {
                        let fingerprint = claim
                            .fingerprint
                            .map(|fingerprint| format!(" ({fingerprint})"));
                        return Err(Doubt::UnknownKey(
                            excerpt(id) + &fingerprint.unwrap_or_default(),
                        ));
                    }
                    (Some(key), _) => Some(key)
                        .filter(made)
                        .ok_or_else(|| Doubt::BadSignature(key.id.clone()))?,
                }
            }
        };
        match claim.time {
            _ if key.status == Status::Cancelled => Err(Doubt::Cancelled(key.id.clone())),
            Some(time) if !key.covers(time) => Err(Doubt::OutsideWindow {
                key: key.id.clone(),
                time,
            }),
            _ => Ok(key),
        }
    }
}

fn bare_key(entry: &Object) -> Result<Key, String> {
    fn member<T: FromStr<Err: fmt::Display>>(entry: &Object, name: &str) -> Result<T, String> {
        let text = entry
            .text(name)
            .ok_or_else(|| format!("it has no `{name}`"))?;
        text.parse().map_err(|error| format!("`{name}`: {error}"))
    }
    let time = |name| {
        entry
            .given(name)
            .map(|_| member::<Time>(entry, name))
            .transpose()
    };
    let new = NewKey {
        key_id: member(entry, "key_id")?,
        public_key_b64: member(entry, "public_key_b64")?,
    };
    if let Some(status @ ("revoked" | "cancelled")) = entry.text("status").as_deref() {
        return Err(format!(
            "{} is {status}; use the whole key document",
            new.key_id
        ));
    }
    let rotates_at = time("rotates_at")?;
    let key = Key {
        status: Status::Active,
        rotates_at,
        ..Key::scheduled(&new, time("activates_at")?)
    };
    let derived = Canonical::of(&KeyEntry::of(&key, &Publication::default()));
    let derived = derived.root().object().expect("an entry is an object");
    for (name, value) in derived
        .members()
        .iter()
        .filter(|(name, _)| !["url", "notes", "rotates_at"].contains(name))
    {
        if entry.get(name).is_some_and(|given| given != *value) {
            return Err(format!(
                "`{name}` of {} does not match its Ed25519 key",
                key.id
            ));
        }
    }
    Ok(key)
}

impl Pin {
    pub fn check(self, history: &History) -> Result<(), PinError> {
        let found = match self {
            Self::Statement(hash) => history
                .statements()
                .iter()
                .any(|signed| signed.statement.hash() == hash),
            Self::Key(fingerprint) => match history.keys().by_fingerprint(fingerprint) {
                Some(key) if !key.became_active() => {
                    return Err(PinError::NeverActive(fingerprint));
                }
                key => key.is_some(),
            },
        };
        if found {
            Ok(())
        } else {
            Err(PinError::Absent(self.to_string()))
        }
    }
}

impl FromStr for Pin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let statement = || {
            text.parse()
                .or_else(|_| text.replace(':', "").parse())
                .map(Self::Statement)
        };
        text.parse().map(Self::Key).or_else(|_| statement()).map_err(
            |_| "a pin is a key's fingerprint (32 hex or 26 base32 characters) or a statement's hash (64 hex)",
        )
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(fingerprint) => fingerprint.fmt(f),
            Self::Statement(hash) => hash.fmt(f),
        }
    }
}
