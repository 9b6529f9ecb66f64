//! Whether a quorum of witnesses has seen a signature's entry, and by when.

use pith_signer_core::{
    log::{Checkpoint, Entry, Proof},
    time::Time,
    witness::{Quorum, WitnessPolicy},
};

use crate::{
    forks::ConsistentLog,
    memo::Memo,
    problem::{FalseProof, Problem},
    proofs::ProofChecker,
};

/// Counts cosignatures under one policy.
pub struct Witnessing {
    policy: WitnessPolicy,
    quorums: Memo<Quorum>,
}

/// An entry, at its index.
pub type Place = (u64, Entry);

impl Witnessing {
    pub fn new(policy: WitnessPolicy) -> Self {
        Self {
            policy,
            quorums: Memo::new(),
        }
    }

    pub fn policy(&self) -> &WitnessPolicy {
        &self.policy
    }

    /// When a quorum had cosigned it. A witness cosigns many logs, so it has to be this registry's.
    /// A replaced log key will do for that, since what counts here is the witnesses' word.
    pub fn time_of(
        &self,
        checkpoint: &Checkpoint,
        checker: &ProofChecker,
    ) -> Result<Option<Time>, FalseProof> {
        let count = || self.policy.quorum_of(checkpoint);
        match self.quorums.get(checkpoint, count) {
            Quorum::Forged { .. } => Err(FalseProof::Cosignature),
            Quorum::Met(time) if checker.signer(checkpoint).is_log_key() => Ok(time),
            Quorum::Met(_) | Quorum::Short => Ok(None),
        }
    }

    /// The time of the smallest checkpoint in the log's lists that meets the quorum and holds this entry.
    pub fn ask(
        &self,
        (index, entry): Place,
        log: &ConsistentLog,
        checker: &ProofChecker,
    ) -> Result<Option<Time>, Problem> {
        let time_of = |checkpoint: &Checkpoint| self.time_of(checkpoint, checker).ok().flatten();
        let is_enough = |checkpoint: &Checkpoint| time_of(checkpoint).is_some();
        let mut above = index;
        loop {
            let listed = log.log().witnessed(above, &is_enough);
            let Some(checkpoint) = listed.map_err(Problem::Log)? else {
                return Ok(None);
            };
            match log.check_head(checkpoint.head(), checker) {
                // A recovery has given its entries up.
                Err(Problem::LogFork { .. }) if !checker.is_vouched_for(&checkpoint) => {
                    above = checkpoint.head().size;
                    continue;
                }
                compared => compared?,
            }
            let proof = Proof {
                entry,
                index,
                path: log
                    .log()
                    .path(index, checkpoint.head())
                    .map_err(Problem::Log)?,
                checkpoint,
            };
            return Ok(time_of(&proof.checkpoint).filter(|_| proof.leads_to_its_root()));
        }
    }
}
