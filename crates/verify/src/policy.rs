//! What a verifier asks for beyond a good signature.

use std::{
    str::FromStr,
    time::{Duration, SystemTime},
};

use pith_signer_core::{
    time::Time,
    witness::{self, WitnessPolicy},
};

use crate::freshness::MaxAge;

/// What a verdict requires. By default, giving a log or a proof requires logging.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub(crate) require_logged: Option<bool>,
    pub(crate) witnesses: Option<Witnesses>,
    pub(crate) max_age: Option<MaxAge>,
}

/// The witnesses that a verifier trusts, and their quorum. Parse it from a file in C2SP's
/// `tlog-policy` format: your own, and never one from the registry.
#[derive(Clone, Debug)]
pub struct Witnesses(pub(crate) WitnessPolicy);

/// The text is not a witness policy. Its `Display` names the line.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct WitnessesError(witness::PolicyError);

impl Policy {
    /// Says whether every signature must be shown to be in the log. Whoever steals a key can sign
    /// without logging, so only this keeps a forgery from being valid until the key is revoked.
    #[must_use]
    pub fn require_logged(mut self, required: bool) -> Self {
        self.require_logged = Some(required);
        self
    }

    /// Requires that every signature is logged, under a checkpoint that a quorum of these has cosigned.
    #[must_use]
    pub fn require_witnesses(mut self, witnesses: Witnesses) -> Self {
        self.witnesses = Some(witnesses);
        self
    }

    /// Requires a freshness note which shows that the keys were the newest no longer than `limit`
    /// before `now`. That is checked once, so a [`Verifier`](crate::Verifier) that lives long must be made again.
    #[must_use]
    pub fn max_age(mut self, limit: Duration, now: SystemTime) -> Self {
        let now = Time::of(now);
        self.max_age = Some(MaxAge { limit, now });
        self
    }
}

impl Witnesses {
    #[doc(hidden)]
    pub fn policy(&self) -> &WitnessPolicy {
        &self.0
    }
}

impl FromStr for Witnesses {
    type Err = WitnessesError;

    fn from_str(text: &str) -> Result<Self, WitnessesError> {
        text.parse().map(Self).map_err(WitnessesError)
    }
}
