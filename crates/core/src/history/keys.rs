//! A registry's keys, each with its window in time and its run in the log.

use std::{fmt, ops::Range};

use super::{Cutoff, NewKey};
use crate::{
    key_id::KeyId,
    public_key::{Fingerprint, PublicKey},
    time::Time,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Next,
    Active,
    Retired,
    Revoked,
    Cancelled,
}

#[derive(Clone, Debug)]
pub struct Key {
    pub id: KeyId,
    pub public: PublicKey,
    pub status: Status,
    pub imported: bool,
    /// `None` for an imported key, which has no start, and for a cancelled one.
    pub activates_at: Option<Time>,
    pub rotates_at: Option<Time>,
    /// When it did take over, which after downtime is later than `activates_at`.
    pub took_over_at: Option<Time>,
    /// Its entries in the log. Empty until it is active, and open-ended while it is.
    pub run: Range<u64>,
    pub cutoff: Option<Cutoff>,
}

/// Oldest first.
#[derive(Clone, Debug, Default)]
pub struct KeyRing(pub(crate) Vec<Key>);

impl Key {
    pub(crate) fn scheduled(key: &NewKey, activates_at: Option<Time>) -> Self {
        Self {
            id: key.key_id.clone(),
            public: key.public_key_b64,
            status: Status::Next,
            imported: false,
            activates_at,
            rotates_at: None,
            took_over_at: None,
            run: 0..0,
            cutoff: None,
        }
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.public.fingerprint()
    }

    /// Whether `time` is in `[activates_at, rotates_at)`.
    pub fn covers(&self, time: Time) -> bool {
        self.activates_at.is_none_or(|start| start <= time)
            && self.rotates_at.is_none_or(|end| time < end)
    }

    /// The part of its run in which a signature still counts.
    pub fn honoured(&self) -> Range<u64> {
        self.run.start
            ..self
                .cutoff
                .as_ref()
                .map_or(self.run.end, |cutoff| self.run.end.min(cutoff.log.size))
    }

    pub fn became_active(&self) -> bool {
        !matches!(self.status, Status::Next | Status::Cancelled)
    }

    /// Whether its private half has no further use.
    pub fn is_spent(&self) -> bool {
        !matches!(self.status, Status::Next | Status::Active)
    }
}

impl KeyRing {
    pub fn iter(&self) -> std::slice::Iter<'_, Key> {
        self.0.iter()
    }

    pub fn by_id(&self, id: &str) -> Option<&Key> {
        self.iter().rfind(|key| key.id.as_str() == id)
    }

    pub fn by_fingerprint(&self, fingerprint: Fingerprint) -> Option<&Key> {
        self.iter().rfind(|key| key.fingerprint() == fingerprint)
    }

    /// By its id, or by its fingerprint in any form.
    pub fn named(&self, name: &str) -> Option<&Key> {
        self.by_id(name)
            .or_else(|| self.by_fingerprint(name.parse().ok()?))
    }

    pub fn with_status(&self, status: Status) -> Option<&Key> {
        self.iter().rfind(|key| key.status == status)
    }

    /// An id that no key has had.
    pub fn next_id(&self, first_use: Time) -> KeyId {
        KeyId::following(
            &self.iter().map(|key| &key.id).collect::<Vec<_>>(),
            first_use,
        )
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Next => "next",
            Self::Active => "active",
            Self::Retired => "retired",
            Self::Revoked => "revoked",
            Self::Cancelled => "cancelled",
        })
    }
}
