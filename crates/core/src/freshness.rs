//! The log key's word that a key history and its retractions were still the newest at some time.

use std::{fmt, str::FromStr};

use crate::{
    digest::Digest,
    history::History,
    log::{Malformed, tidy_lines},
    origin::Origin,
    public_key::Signature,
    time::Time,
};

/// Below a site's root.
pub const FRESHNESS_PATH: &str = "log/freshness";
const HEADER: &str = "pith-signer/freshness/v1";

/// A note as it was read. Nothing is verified until [`Freshness::time_for`].
#[derive(Clone, Debug, PartialEq)]
pub struct Freshness {
    claim: FreshnessClaim,
    signature: Signature,
}

/// Its text is what is signed.
#[derive(Clone, Debug, PartialEq)]
pub struct FreshnessClaim {
    origin: Origin,
    time: Time,
    pin: Digest,
    list_hash: Digest,
}

impl FreshnessClaim {
    pub fn new(history: &History, time: Time) -> Self {
        Self {
            origin: history.origin().clone(),
            time,
            pin: history.pin(),
            list_hash: history.retractions().hash(),
        }
    }

    pub fn signed(self, signature: Signature) -> Freshness {
        Freshness {
            claim: self,
            signature,
        }
    }
}

impl Freshness {
    /// Its time, if it is for exactly these keys and their log key in force signed it.
    pub fn time_for(&self, history: &History) -> Option<Time> {
        let Self { claim, signature } = self;
        let counts = *claim == FreshnessClaim::new(history, claim.time)
            && history
                .log_key()
                .verifies(claim.to_string().as_bytes(), signature);
        counts.then_some(claim.time)
    }

    /// The latest of those that count.
    pub fn newest(notes: impl IntoIterator<Item = Self>, history: &History) -> Option<Self> {
        let counting = notes
            .into_iter()
            .filter(|note| note.time_for(history).is_some());
        counting.max_by_key(|note| note.claim.time)
    }
}

impl FromStr for Freshness {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let read = || {
            let lines = tidy_lines(text);
            let [HEADER, origin, time, pin, list_hash, signature] = lines[..] else {
                return None;
            };
            let claim = FreshnessClaim {
                origin: origin.parse().ok()?,
                time: time.parse().ok()?,
                pin: pin.parse().ok()?,
                list_hash: list_hash.parse().ok()?,
            };
            let note = claim.signed(signature.parse().ok()?);
            // Each value has one spelling.
            note.to_string().lines().eq(lines).then_some(note)
        };
        read().ok_or(Malformed("it is not a freshness note"))
    }
}

impl fmt::Display for FreshnessClaim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            origin,
            time,
            pin,
            list_hash,
        } = self;
        write!(f, "{HEADER}\n{origin}\n{time}\n{pin}\n{list_hash}\n")
    }
}

impl fmt::Display for Freshness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}{}", self.claim, self.signature)
    }
}
