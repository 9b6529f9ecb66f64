//! What outsiders have said of an entry in a published log: its cosigned proofs, and its anchor.

use std::cell::Cell;

use pith_signer_core::{
    anchor::{Anchor, Stamp},
    log::{Checkpoint, Proof},
    voucher::Voucher,
    witness::{Quorum, WitnessPolicy},
};

use crate::{
    error::Error,
    log::{PublishedLog, locked},
};

/// How many checkpoints are looked at for one with more cosignatures than the first.
const MAX_COMPARED: usize = 32;

#[doc(hidden)]
impl PublishedLog {
    /// Proofs of the same entry as `logged`, under cosigned checkpoints. With a policy, that is the
    /// earliest that meets it. With none, it is the earliest, and one soon after that has more witnesses.
    pub fn cosigned_proofs(
        &self,
        logged: &Proof,
        policy: Option<&WitnessPolicy>,
    ) -> Result<Vec<Proof>, Error> {
        let first = |wanted: &dyn Fn(&Checkpoint) -> bool| {
            let is_ours = |checkpoint: &_| self.snapshot.history().checkpoint_signer(checkpoint);
            locked(&self.checkpoints).first(logged.index, |checkpoint| {
                wanted(checkpoint) && is_ours(checkpoint).is_log_key()
            })
        };
        let mut chosen = Vec::new();
        match policy {
            Some(policy) => chosen.extend(first(&|checkpoint| {
                matches!(policy.quorum_of(checkpoint), Quorum::Met(Some(_)))
            })?),
            None => {
                chosen.extend(first(&|_| true)?);
                let most = self.most_lines(logged.index)?;
                if chosen.iter().any(|earliest| earliest.lines().len() < most) {
                    chosen.extend(first(&|checkpoint| checkpoint.lines().len() == most)?);
                }
            }
        }
        let prove = |checkpoint: Checkpoint| {
            Ok(Proof {
                path: self.path_under(logged.index, checkpoint.head())?,
                checkpoint,
                ..logged.clone()
            })
        };
        chosen.into_iter().map(prove).collect()
    }

    fn most_lines(&self, index: u64) -> Result<usize, Error> {
        let most = Cell::new(0);
        let compared = Cell::new(0);
        locked(&self.checkpoints).first(index, |checkpoint| {
            most.set(checkpoint.lines().len().max(most.get()));
            compared.replace(compared.get() + 1) >= MAX_COMPARED
        })?;
        Ok(most.get())
    }

    /// By the earliest stamp that covers the entry and is in Bitcoin, or else by one that is pending.
    pub fn anchor(&self, logged: &Proof) -> Result<Option<Anchor>, Error> {
        let mut stamps = locked(&self.stamps);
        let stamp = match stamps.first(logged.index, Stamp::is_in_bitcoin)? {
            Some(stamp) => Some(stamp),
            None => stamps.first(logged.index, |_| true)?,
        };
        drop(stamps);
        let Some(stamp) = stamp else {
            return Ok(None);
        };
        let path = self.path_under(logged.index, stamp.head())?;
        Ok(Anchor::new(logged.entry, logged.index, &path, &stamp))
    }
}
