//! Logs the signatures that an imported key made before the daemon held it.

use std::{collections::HashSet, sync::Arc};

use pith_signer_core::{digest::Digest, log::EntryKind, public_key::Signature};
use tokio::sync::Mutex;

use super::{
    blocking,
    refusal::{Refusal, refuse},
    request::parse_digest,
};
use crate::{
    ledger::{Batch, Logged, Sequencer},
    publish::Reader,
};

pub struct Adoption {
    sequencer: Arc<Sequencer>,
    reader: Arc<Reader>,
    /// Two runs at once would each find a signature missing.
    turn: Mutex<()>,
}

impl Adoption {
    pub fn new(sequencer: Arc<Sequencer>, reader: Arc<Reader>) -> Self {
        Self {
            sequencer,
            reader,
            turn: Mutex::default(),
        }
    }

    pub async fn adopt(
        &self,
        caller: &Arc<str>,
        earlier: Vec<(Vec<u8>, Vec<u8>)>,
    ) -> Result<u64, Refusal> {
        let signatures = earlier.into_iter().map(parse);
        let signatures: Arc<[_]> = signatures.collect::<Result<_, _>>()?;
        let _turn = self.turn.lock().await;
        loop {
            // An empty commit first, so that whatever an interrupted run left queued is in the snapshot.
            self.sequencer.change(|_| Ok(())).await?;
            let work = {
                let reader = self.reader.clone();
                let signatures = signatures.clone();
                let caller = caller.clone();
                move || unlogged(&reader, &signatures, caller)
            };
            let batch = blocking::run(work).await?;
            let adopted = batch.signed.len() as u64;
            if self.sequencer.log(batch).await? != Logged::Stale {
                tracing::info!(caller = &**caller, adopted, "adopted signatures");
                return Ok(adopted);
            }
        }
    }
}

fn parse((digest, signature): (Vec<u8>, Vec<u8>)) -> Result<(Digest, Signature), Refusal> {
    let digest = parse_digest(&digest)?;
    let Ok(signature) = Signature::from_slice(&signature) else {
        refuse!(BadSignature, "a signature is 64 raw bytes");
    };
    Ok((digest, signature))
}

fn unlogged(
    reader: &Reader,
    signatures: &[(Digest, Signature)],
    caller: Arc<str>,
) -> Result<Batch, Refusal> {
    let snapshot = reader.snapshot();
    let key = snapshot.history().active();
    let id = &key.id;
    if !key.imported {
        refuse!(
            ChangeRefused,
            "adoption is open only while an imported key is active, and {id} was made here"
        );
    }
    let mut signed = Vec::new();
    let mut seen = HashSet::new();
    for &(digest, signature) in signatures {
        if !key.public.verifies(&digest.0, &signature) {
            refuse!(
                BadSignature,
                "the signature over {digest} is not by {id}; nothing in this call was adopted"
            );
        }
        if seen.insert(digest) && reader.signature(&snapshot, digest, key)?.is_none() {
            signed.push((EntryKind::Adopted, digest, signature));
        }
    }
    Ok(Batch {
        history: snapshot.history().clone(),
        caller,
        signed,
    })
}
