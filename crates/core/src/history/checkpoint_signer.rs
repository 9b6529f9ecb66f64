//! What a checkpoint's signature is worth under a history.

use super::History;
use crate::log::Checkpoint;

/// Who signed a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckpointSigner {
    KeyInForce,
    /// A log key that a `recover` replaced. It may have leaked, so it vouches for nothing.
    ReplacedKey,
    /// A line names a log key of the history, and that key did not sign this text.
    BadSignature,
    /// No line names a log key of the history.
    Unknown,
}

impl CheckpointSigner {
    /// Whether a log key of the history signed it, in force or replaced.
    pub fn is_log_key(self) -> bool {
        matches!(self, Self::KeyInForce | Self::ReplacedKey)
    }
}

impl History {
    pub fn checkpoint_signer(&self, checkpoint: &Checkpoint) -> CheckpointSigner {
        let origin = self.origin();
        let mut named = self
            .log_keys
            .iter()
            .rev()
            .filter(|key| checkpoint.names(origin, **key));
        match named.next() {
            None => CheckpointSigner::Unknown,
            Some(key) if !checkpoint.is_signed_by(origin, *key) => CheckpointSigner::BadSignature,
            Some(key) if *key == self.log_key() => CheckpointSigner::KeyInForce,
            Some(_) => CheckpointSigner::ReplacedKey,
        }
    }
}
