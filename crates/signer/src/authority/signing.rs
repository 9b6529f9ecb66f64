//! The way of a Sign call: prepare and sign on every core, queue, commit, release.

use std::{ops::Range, sync::Arc};

use futures_util::future::join_all;
use tokio::sync::Semaphore;

use super::{
    Authority, Requester,
    prepare::{Issued, Prepared, Preparer, Request},
    sequencer::{Batch, Logged},
    snapshot::Snapshot,
};
use crate::refusal::{Reason, Refusal, refuse};

/// A slice of a batch is about two milliseconds of work, so that callers take turns on the cores.
const SLICE_ITEMS: usize = 128;
const SLICE_BYTES: usize = 256 << 10;
/// A document past this size may take many times its size to prepare, so they go one at a time.
const LARGE_BYTES: usize = 1 << 20;
/// How often a batch is prepared again because the history changed under it.
const MAX_ROUNDS: usize = 32;

/// An item that was refused at the edge keeps its place in the batch.
pub type Item = Result<Request, Refusal>;

impl Authority {
    /// Answers each item in order. An `Err` for the whole call releases nothing.
    pub async fn sign(
        self: &Arc<Self>,
        requester: &Requester,
        items: Vec<Item>,
    ) -> Result<Vec<Result<Issued, Refusal>>, Refusal> {
        let items: Arc<[Item]> = items.into();
        for _ in 0..MAX_ROUNDS {
            self.board.check_running()?;
            let snapshot = self.board.snapshot();
            let prepared = self
                .prepare_all(&snapshot, &items, &requester.cores)
                .await?;
            let fresh = items.iter().zip(&prepared).filter_map(|(item, prepared)| {
                let (request, prepared) = (item.as_ref().ok()?, prepared.as_ref().ok()?);
                prepared.logged.is_none().then_some((
                    request.purpose.into(),
                    prepared.digest,
                    prepared.signature,
                ))
            });
            let batch = Batch {
                history: snapshot.epoch.history.clone(),
                caller: requester.name.clone(),
                signed: fresh.collect(),
            };
            // Even with nothing to log, an answer that rests on the keys needs them to be current.
            let rests_on_keys = |prepared: &Result<_, Refusal>| {
                prepared.as_ref().err().is_none_or(|refusal| {
                    refusal.reason.stops_signing()
                        || matches!(refusal.reason, Reason::WrongKey | Reason::BadSignature)
                })
            };
            if !prepared.iter().any(rests_on_keys) {
                return Ok(prepared
                    .into_iter()
                    .filter_map(Result::err)
                    .map(Err)
                    .collect());
            }
            let Logged::At { first_index, time } = self.sequencer.log(batch).await? else {
                continue;
            };

            let (mut indexes, signed_at) = (first_index.., time.to_string());
            let release = |(item, prepared): (&Item, Result<Prepared, Refusal>)| {
                let (prepared, request) = (prepared?, item.as_ref().map_err(Refusal::clone)?);
                let (index, signed_at) = match prepared.logged {
                    Some((index, time)) => (index, time.to_string()),
                    None => (
                        indexes.next().expect("the range has no end"),
                        signed_at.clone(),
                    ),
                };
                Ok(prepared.release(request, index, signed_at))
            };
            return Ok(items.iter().zip(prepared).map(release).collect());
        }
        refuse!(
            Overloaded,
            "the keys keep changing while this call is queued; try again"
        )
    }

    async fn prepare_all(
        self: &Arc<Self>,
        snapshot: &Snapshot,
        items: &Arc<[Item]>,
        cores: &Arc<Semaphore>,
    ) -> Result<Vec<Result<Prepared, Refusal>>, Refusal> {
        // For one signature, changing threads would cost more than the work.
        if let [item] = &items[..]
            && item.as_ref().ok().is_none_or(Request::is_quick)
            && snapshot
                .epoch
                .signer
                .as_ref()
                .is_ok_and(|key| !key.blocks())
        {
            return Ok(self.prepare(snapshot, items));
        }
        let slices = slices(items).into_iter().map(async |(slice, bytes)| {
            let core = cores.clone().acquire_owned().await;
            let large = if bytes > LARGE_BYTES {
                Some(self.large_documents.clone().acquire_owned().await)
            } else {
                None
            };
            let (snapshot, items) = (snapshot.clone(), items.clone());
            self.blocking(move |authority| {
                let _held = (core, large);
                Ok(authority.prepare(&snapshot, &items[slice]))
            })
            .await
        });
        let mut prepared = Vec::with_capacity(items.len());
        for slice in join_all(slices.collect::<Vec<_>>()).await {
            prepared.extend(slice?);
        }
        Ok(prepared)
    }

    fn prepare(&self, snapshot: &Snapshot, items: &[Item]) -> Vec<Result<Prepared, Refusal>> {
        let preparer = Preparer {
            snapshot,
            reader: &self.reader,
            publication: &self.publication,
        };
        items
            .iter()
            .map(|item| preparer.prepare(item.as_ref().map_err(Refusal::clone)?))
            .collect()
    }
}

/// Consecutive spans of the items, each with its size in bytes.
fn slices(items: &[Item]) -> Vec<(Range<usize>, usize)> {
    let mut slices: Vec<(Range<usize>, usize)> = Vec::new();
    for (position, length) in items
        .iter()
        .map(|item| item.as_ref().map_or(0, Request::length))
        .enumerate()
    {
        match slices.last_mut() {
            Some((span, bytes)) if span.len() < SLICE_ITEMS && *bytes < SLICE_BYTES => {
                (span.end, *bytes) = (position + 1, *bytes + length)
            }
            _ => slices.push((position..position + 1, length)),
        }
    }
    slices
}
