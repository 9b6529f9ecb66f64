//! What one proof shows of one signature.

use std::{
    collections::HashMap,
    sync::{PoisonError, RwLock},
};

use pith_signer_core::{
    attribution::Attribution,
    history::{CheckpointSigner, History},
    log::{Checkpoint, EntryKind, Proof},
    time::Time,
};

use crate::{
    problem::{FalseProof, SignatureProblem},
    warning::UselessProof,
};

const MAX_REMEMBERED_CHECKPOINTS: usize = 1024;

/// Checks proofs under one history.
pub struct ProofChecker {
    history: History,
    /// Many proofs share a checkpoint, whose signature costs as much to check as a document's.
    signers: RwLock<HashMap<Checkpoint, CheckpointSigner>>,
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
            signers: RwLock::default(),
        }
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn signer(&self, checkpoint: &Checkpoint) -> CheckpointSigner {
        let remembered = self.signers.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(signer) = remembered.get(checkpoint) {
            return *signer;
        }
        drop(remembered);
        let signer = self.history.checkpoint_signer(checkpoint);
        let mut remembered = self.signers.write().unwrap_or_else(PoisonError::into_inner);
        if remembered.len() >= MAX_REMEMBERED_CHECKPOINTS {
            remembered.clear();
        }
        remembered.insert(checkpoint.clone(), signer);
        signer
    }

    /// Whether the registry stands behind this head: the log key in force signed it, or the history names it.
    pub fn is_vouched_for(&self, checkpoint: &Checkpoint) -> bool {
        self.signer(checkpoint) == CheckpointSigner::KeyInForce
            || self
                .history
                .heads()
                .any(|(_, head)| head == checkpoint.head())
    }

    pub fn check(
        &self,
        attribution: &Attribution,
        proof: &Proof,
    ) -> Result<Shown, SignatureProblem> {
        let signature = attribution.signature();
        let key = signature.key();
        let claim = signature.claim();
        let entry = &proof.entry;
        let is_its_entry = entry.key == key.fingerprint()
            && entry.digest == claim.digest
            && entry.signature == claim.signature
            && entry.kind != EntryKind::Statement;
        if !is_its_entry {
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
