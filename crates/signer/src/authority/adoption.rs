//! Logs the signatures that an imported key made before the daemon held it.

use std::{collections::HashSet, sync::Arc};

use pith_signer_core::{digest::Digest, log::EntryKind, public_key::Signature};

use super::{
    Authority,
    sequencer::{Batch, Logged},
};
use crate::refusal::{Refusal, refuse};

impl Authority {
    /// Returns how many were not in the log yet.
    pub async fn adopt(
        self: &Arc<Self>,
        caller: Arc<str>,
        signatures: Vec<(Digest, Signature)>,
    ) -> Result<u64, Refusal> {
        // Two runs at once would each find a signature missing.
        let _turn = self.adopting.lock().await;
        let signatures = Arc::new(signatures);
        loop {
            // An empty commit first, so that whatever an interrupted run left queued is in the snapshot.
            self.sequencer.change(|_| Ok(())).await?;
            let (signatures, caller) = (signatures.clone(), caller.clone());
            let batch = self
                .blocking(move |authority| authority.unlogged(&signatures, caller))
                .await?;
            let count = batch.signed.len() as u64;
            if self.sequencer.log(batch).await? != Logged::Stale {
                return Ok(count);
            }
        }
    }

    fn unlogged(
        &self,
        signatures: &[(Digest, Signature)],
        caller: Arc<str>,
    ) -> Result<Batch, Refusal> {
        let snapshot = self.board.snapshot();
        let (history, key) = (&snapshot.epoch.history, snapshot.epoch.history.active());
        if !key.imported {
            refuse!(
                ChangeRefused,
                "adoption is open only while an imported key is active, and {} was made here",
                key.id
            );
        }
        let (mut signed, mut seen) = (Vec::new(), HashSet::new());
        for &(digest, signature) in signatures {
            if !key.public.verifies(&digest.0, &signature) {
                refuse!(
                    BadSignature,
                    "the signature over {digest} is not by {}; nothing in this call was adopted",
                    key.id
                );
            }
            if seen.insert(digest) && self.reader.signature(&snapshot, digest, key)?.is_none() {
                signed.push((EntryKind::Adopted, digest, signature));
            }
        }
        Ok(Batch {
            history: history.clone(),
            caller,
            signed,
        })
    }
}
