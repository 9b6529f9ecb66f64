//! What one proof shows of one signature.

use pith_signer_core::{
    attribution::Attribution,
    history::{CheckpointSigner, History},
    log::{Checkpoint, Entry, EntryKind, Proof},
    time::Time,
};

use crate::{
    memo::Memo,
    problem::{FalseProof, SignatureProblem},
    warning::UselessProof,
};

/// Checks proofs under one history.
pub struct ProofChecker {
    history: History,
    signers: Memo<CheckpointSigner>,
}

/// What a proof that is not false shows.
pub enum Shown {
    LoggedAt(Time),
    Nothing(UselessProof),
}

impl ProofChecker {
    pub fn new(history: History) -> Self {
        Self {
            history,
            signers: Memo::new(),
        }
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn signer(&self, checkpoint: &Checkpoint) -> CheckpointSigner {
        let find = || self.history.checkpoint_signer(checkpoint);
        self.signers.get(checkpoint, find)
    }

    /// Whether the registry stands behind this head: the log key in force signed it, or the history names it.
    pub fn is_vouched_for(&self, checkpoint: &Checkpoint) -> bool {
        self.signer(checkpoint) == CheckpointSigner::KeyInForce
            || self.history.names(checkpoint.head())
    }

    pub fn check(
        &self,
        attribution: &Attribution,
        proof: &Proof,
    ) -> Result<Shown, SignatureProblem> {
        let key = attribution.signature().key();
        let entry = &proof.entry;
        if !is_entry_of(attribution, entry) {
            return Err(SignatureProblem::FalseProof(FalseProof::OtherEntry));
        }
        if !proof.leads_to_its_root() {
            return Err(SignatureProblem::FalseProof(FalseProof::Path));
        }
        let useless = self.check_head(attribution, proof);
        if let Some(reason) = useless.map_err(SignatureProblem::FalseProof)? {
            return Ok(Shown::Nothing(reason));
        }
        if !key.covers(entry.time) {
            return Err(SignatureProblem::LoggedOutsideWindow {
                key: key.id.clone(),
                time: entry.time,
            });
        }
        Ok(Shown::LoggedAt(entry.time))
    }

    /// Says why the proof's head is of no use for this signature, if it is not.
    fn check_head(
        &self,
        attribution: &Attribution,
        proof: &Proof,
    ) -> Result<Option<UselessProof>, FalseProof> {
        let Attribution::Revoked(signature, cutoff) = attribution else {
            return match self.signer(&proof.checkpoint) {
                CheckpointSigner::KeyInForce => Ok(None),
                CheckpointSigner::ReplacedKey => Ok(Some(UselessProof::ReplacedLogKey)),
                _ if proof.checkpoint.is_unsigned() => Ok(Some(UselessProof::UnknownCutoff)),
                CheckpointSigner::BadSignature | CheckpointSigner::Unknown => {
                    Err(FalseProof::Checkpoint)
                }
            };
        };
        // The log's key may have leaked with this one, so only the revocation's root counts.
        let head = proof.checkpoint.head();
        if head.size == cutoff.log.size && head != cutoff.log {
            Err(FalseProof::CutoffRoot)
        } else if !signature.key().honoured().contains(&proof.index) {
            // A cut-off may lie past the key's run, where no honest daemon logged anything by it.
            Ok(Some(UselessProof::PastCutoff))
        } else if head != cutoff.log {
            Ok(Some(UselessProof::NotAtCutoff {
                size: head.size,
                cutoff: cutoff.log.size,
            }))
        } else {
            Ok(None)
        }
    }
}

pub fn is_entry_of(attribution: &Attribution, entry: &Entry) -> bool {
    let signature = attribution.signature();
    entry.key == signature.key().fingerprint()
        && entry.digest == signature.claim().digest
        && entry.signature == signature.claim().signature
        && entry.kind != EntryKind::Statement
}
