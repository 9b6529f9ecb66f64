//! The way of a Sign call: validate, prepare and sign on every core, queue, commit, release.

use std::{ops::Range, sync::Arc, time::Instant};

use futures_util::future::join_all;
use pith_signer_core::{key_entry::Publication, time::Time};
use tokio::sync::Semaphore;

use super::{
    blocking,
    prepare::{Issued, Prepared, Preparer},
    refusal::{Refusal, refuse},
    request::{Request, SignInput},
};
use crate::{
    access::Caller,
    ledger::{Batch, Logged, Sequencer},
    metrics::Metrics,
    publish::{Reader, Snapshot},
    reason::Reason,
};

/// A slice of a batch is about two milliseconds of work, so that callers take turns on the cores.
const SLICE_ITEMS: usize = 128;
const SLICE_BYTES: usize = 256 << 10;
/// A document past this size may take many times its size to prepare, so they go one at a time.
const LARGE_BYTES: usize = 1 << 20;
/// How often a batch is prepared again because the history changed under it.
const MAX_ROUNDS: usize = 32;

/// An item that is refused keeps its place in the batch.
type Item<T> = Result<T, Refusal>;

pub struct Signing {
    sequencer: Arc<Sequencer>,
    reader: Arc<Reader>,
    publication: Arc<Publication>,
    metrics: Arc<Metrics>,
    large_documents: Arc<Semaphore>,
}

/// Consecutive items that are prepared together.
struct Slice {
    items: Range<usize>,
    bytes: usize,
    is_quick: bool,
}

impl Signing {
    pub fn new(
        sequencer: Arc<Sequencer>,
        reader: Arc<Reader>,
        publication: Publication,
        metrics: Arc<Metrics>,
    ) -> Self {
        Self {
            sequencer,
            reader,
            publication: publication.into(),
            metrics,
            large_documents: Semaphore::new(1).into(),
        }
    }

    /// Answers each item in order. An `Err` for the whole call releases nothing.
    pub async fn sign(
        &self,
        caller: &Caller,
        inputs: impl ExactSizeIterator<Item = Item<SignInput>>,
    ) -> Result<Vec<Item<Issued>>, Refusal> {
        let started = Instant::now();
        caller.spend(inputs.len())?;
        let requests = inputs.map(|input| Request::validate(input?, caller));
        let answers = self.sign_requests(caller, requests.collect()).await?;
        let released = answers.iter().flatten().count();
        caller.signatures.inc_by(released as u64);
        let seconds = started.elapsed().as_secs_f64();
        self.metrics.sign_seconds.observe(seconds);
        Ok(answers)
    }

    async fn sign_requests(
        &self,
        caller: &Caller,
        requests: Arc<[Item<Request>]>,
    ) -> Result<Vec<Item<Issued>>, Refusal> {
        // A request that is invalid anyway is told so, and not to try again.
        if requests.iter().any(Result::is_ok) {
            self.sequencer.check_ready()?;
        }
        for _ in 0..MAX_ROUNDS {
            let snapshot = self.reader.snapshot();
            let prepared = self.prepare_all(&snapshot, &requests, caller).await?;
            // Even with nothing to log, an answer that rests on the keys needs them to be current.
            if !prepared.iter().any(rests_on_keys) {
                let refusals = prepared.into_iter().filter_map(Result::err);
                return Ok(refusals.map(Err).collect());
            }
            let batch = batch(&snapshot, caller, &requests, &prepared);
            if let Logged::At { first_index, time } = self.sequencer.log(batch).await? {
                return Ok(release(&requests, prepared, first_index, time));
            }
        }
        refuse!(
            Overloaded,
            "the keys keep changing while this call is queued; try again"
        )
    }

    async fn prepare_all(
        &self,
        snapshot: &Arc<Snapshot>,
        requests: &Arc<[Item<Request>]>,
        caller: &Caller,
    ) -> Result<Vec<Item<Prepared>>, Refusal> {
        // For one signature, changing threads would cost more than the work.
        if let [only] = &requests[..]
            && is_quick(only)
        {
            let mut prepared = prepare(snapshot, &self.reader, &self.publication, requests);
            sign_the_rest(snapshot, &mut prepared, caller).await;
            return Ok(prepared);
        }
        let mut slices = Vec::new();
        for slice in slice(requests) {
            slices.push(self.prepare_slice(snapshot, requests, slice, caller));
        }
        let mut prepared = Vec::with_capacity(requests.len());
        for slice in join_all(slices).await {
            prepared.extend(slice?);
        }
        Ok(prepared)
    }

    async fn prepare_slice(
        &self,
        snapshot: &Arc<Snapshot>,
        requests: &Arc<[Item<Request>]>,
        slice: Slice,
        caller: &Caller,
    ) -> Result<Vec<Item<Prepared>>, Refusal> {
        let core = caller.cores().clone().acquire_owned().await;
        let large = if slice.bytes > LARGE_BYTES {
            Some(self.large_documents.clone().acquire_owned().await)
        } else {
            None
        };
        let work = {
            let snapshot = snapshot.clone();
            let requests = requests.clone();
            let reader = self.reader.clone();
            let publication = self.publication.clone();
            move || {
                let _held = (core, large);
                Ok(prepare(
                    &snapshot,
                    &reader,
                    &publication,
                    &requests[slice.items],
                ))
            }
        };
        let mut prepared = if slice.is_quick {
            blocking::compute(work).await?
        } else {
            blocking::run(work).await?
        };
        sign_the_rest(snapshot, &mut prepared, caller).await;
        Ok(prepared)
    }
}

fn slice(requests: &[Item<Request>]) -> Vec<Slice> {
    let mut slices: Vec<Slice> = Vec::new();
    for (position, request) in requests.iter().enumerate() {
        let bytes = request.as_ref().map_or(0, Request::length);
        match slices.last_mut() {
            Some(last) if last.items.len() < SLICE_ITEMS && last.bytes < SLICE_BYTES => {
                last.items.end += 1;
                last.bytes += bytes;
                last.is_quick &= is_quick(request);
            }
            _ => slices.push(Slice {
                items: position..position + 1,
                bytes,
                is_quick: is_quick(request),
            }),
        }
    }
    slices
}

fn is_quick(request: &Item<Request>) -> bool {
    request.as_ref().ok().is_none_or(Request::is_quick)
}

fn prepare(
    snapshot: &Snapshot,
    reader: &Reader,
    publication: &Publication,
    requests: &[Item<Request>],
) -> Vec<Item<Prepared>> {
    let preparer = Preparer {
        snapshot,
        reader,
        publication,
    };
    let prepare = |request: &Item<Request>| match request {
        Ok(request) => preparer.prepare(request),
        Err(refusal) => Err(refusal.clone()),
    };
    requests.iter().map(prepare).collect()
}

fn is_unsigned(item: &Item<Prepared>) -> bool {
    matches!(item, Ok(prepared) if prepared.signature.is_none())
}

/// A key in memory has signed while preparing. Any other is asked here, for all the items at once.
async fn sign_the_rest(snapshot: &Snapshot, items: &mut [Item<Prepared>], caller: &Caller) {
    let unsigned = items.iter().filter(|item| is_unsigned(item)).flatten();
    let digests: Vec<_> = unsigned.map(|item| item.digest.0.to_vec()).collect();
    if digests.is_empty() {
        return;
    }
    let _turn = caller.remote_key().acquire_many(digests.len() as u32).await;
    let signing = async { Ok(snapshot.epoch.active_key()?.sign_batch(digests).await?) };
    let signed: Result<_, Refusal> = signing.await;
    let unsigned = items.iter_mut().filter(|item| is_unsigned(item));
    match signed {
        Ok(signatures) => {
            for (prepared, signature) in unsigned.flatten().zip(signatures) {
                prepared.signature = Some(signature);
            }
        }
        Err(refusal) => unsigned.for_each(|item| *item = Err(refusal.clone())),
    }
}

fn rests_on_keys(item: &Item<Prepared>) -> bool {
    match item {
        Ok(_) => true,
        Err(Refusal { reason, .. }) => {
            reason.stops_signing()
                || matches!(
                    reason,
                    Reason::WrongKey | Reason::BadSignature | Reason::Retracted
                )
        }
    }
}

/// The signatures that are not in the log yet.
fn batch(
    snapshot: &Snapshot,
    caller: &Caller,
    requests: &[Item<Request>],
    prepared: &[Item<Prepared>],
) -> Batch {
    let mut signed = Vec::with_capacity(prepared.len());
    for pair in requests.iter().zip(prepared) {
        if let (Ok(request), Ok(prepared)) = pair
            && prepared.logged.is_none()
        {
            let signature = prepared.signature.expect("a key signs all of a batch");
            signed.push((request.purpose.into(), prepared.digest, signature));
        }
    }
    Batch {
        history: snapshot.history().clone(),
        caller: caller.name.clone(),
        signed,
    }
}

fn release(
    requests: &[Item<Request>],
    prepared: Vec<Item<Prepared>>,
    first_index: u64,
    time: Time,
) -> Vec<Item<Issued>> {
    let signed_at = time.to_string();
    let mut next_index = first_index;
    let release = |(request, prepared): (&Item<Request>, Item<Prepared>)| {
        let prepared = prepared?;
        let request = request.as_ref().map_err(Refusal::clone)?;
        if let Some((index, time)) = prepared.logged {
            return Ok(prepared.release(request, index, time.to_string()));
        }
        let issued = prepared.release(request, next_index, signed_at.clone());
        next_index += 1;
        Ok(issued)
    };
    requests.iter().zip(prepared).map(release).collect()
}
