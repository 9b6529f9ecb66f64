//! What a verifier has in hand beside the document and its keys. None of it is trusted.

use std::sync::Arc;

use pith_signer_core::{
    anchor::Anchor,
    digest::Digest,
    freshness::Freshness,
    log::{Malformed, Proof},
};

use crate::log::Log;

/// Proofs, anchors, a log to ask, and the content that a detached receipt is for.
#[derive(Clone, Default)]
pub struct Evidence {
    pub(crate) proofs: Vec<Proof>,
    pub(crate) anchors: Vec<Anchor>,
    pub(crate) freshness: Vec<Freshness>,
    pub(crate) log: Option<Arc<dyn Log>>,
    pub(crate) content: Option<Digest>,
}

/// The text is not one or more proofs.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ProofsError(Malformed);

/// The bytes are not an OpenTimestamps proof that passes through a log entry.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct AnchorError(Malformed);

impl Evidence {
    /// No evidence.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the proofs in a file from `signerctl log proof`. They are numbered from 0, in the order
    /// in which they are added. That order has no effect on a verdict.
    pub fn with_proofs(mut self, text: &str) -> Result<Self, ProofsError> {
        self.proofs
            .extend(Proof::parse_all(text).map_err(ProofsError)?);
        Ok(self)
    }

    /// Adds an `.ots` file from `/log/anchor/`. What it claims is reported, and never verified.
    pub fn with_anchor(mut self, ots: &[u8]) -> Result<Self, AnchorError> {
        self.anchors.push(Anchor::decode(ots).map_err(AnchorError)?);
        Ok(self)
    }

    /// Adds a note from `/log/freshness`, for [`Policy::max_age`](crate::Policy::max_age). A log brings
    /// its own. One that cannot be read shows nothing.
    #[must_use]
    pub fn with_freshness(mut self, note: &str) -> Self {
        self.freshness.extend(note.parse::<Freshness>());
        self
    }

    /// Sets the log that is asked for proofs, as `pith_signer_audit::Site::log` gives it. Its key
    /// document takes the place of the trusted one, if it may.
    #[must_use]
    pub fn with_log(mut self, log: impl Log + 'static) -> Self {
        self.log = Some(Arc::new(log));
        self
    }

    /// Requires that a document is signed over this SHA-256 digest: that of the file which a
    /// detached receipt is for.
    #[must_use]
    pub fn with_content_digest(mut self, sha256: [u8; 32]) -> Self {
        self.content = Some(Digest(sha256));
        self
    }

    /// How many proofs have been added.
    #[doc(hidden)]
    pub fn proof_count(&self) -> usize {
        self.proofs.len()
    }
}
