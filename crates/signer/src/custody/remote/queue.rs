//! Batches that wait for a remote key. They take turns, and small ones share a call.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use parking_lot::{Condvar, Mutex};
use pith_signer_core::public_key::Signature;
use tokio::sync::oneshot;

use super::key::Key;
use crate::custody::error::Result;

pub type Signed = oneshot::Receiver<Result<Vec<Signature>>>;

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    has_news: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Part>,
    is_closed: bool,
}

struct Batch {
    key: Arc<Key>,
    messages: Vec<Vec<u8>>,
    /// `None` once it has been answered.
    progress: Mutex<Option<Progress>>,
}

struct Progress {
    signatures: Vec<Signature>,
    missing: usize,
    reply: oneshot::Sender<Result<Vec<Signature>>>,
}

/// Some of a batch's messages.
struct Part {
    batch: Arc<Batch>,
    positions: Range<usize>,
}

/// What one call is to sign, all with one key.
pub struct Call(Vec<Part>);

impl Queue {
    /// The batch is abandoned if what this returns is dropped.
    pub fn push(&self, key: Arc<Key>, messages: Vec<Vec<u8>>) -> Signed {
        let (reply, signed) = oneshot::channel();
        let count = messages.len();
        if count == 0 {
            let _ = reply.send(Ok(Vec::new()));
            return signed;
        }
        let progress = Progress {
            signatures: vec![Signature([0; 64]); count],
            missing: count,
            reply,
        };
        let batch = Batch {
            key,
            messages,
            progress: Some(progress).into(),
        };
        self.state.lock().waiting.push_back(Part {
            batch: batch.into(),
            positions: 0..count,
        });
        self.has_news.notify_one();
        signed
    }

    /// Waits for at least one message. `None` once the queue is closed.
    pub fn next_call(&self, max_messages: usize) -> Option<Call> {
        let mut state = self.state.lock();
        while !state.is_closed {
            let parts = take(&mut state.waiting, max_messages);
            if !state.waiting.is_empty() {
                self.has_news.notify_one();
            }
            if !parts.is_empty() {
                return Some(Call(parts));
            }
            self.has_news.wait(&mut state);
        }
        None
    }

    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.has_news.notify_all();
    }
}

/// What is left of a batch goes to the back.
fn take(waiting: &mut VecDeque<Part>, mut room: usize) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    while room > 0 {
        let has_same_key = |next: &mut Part| {
            let first = parts.first();
            first.is_none_or(|first| Arc::ptr_eq(&first.batch.key, &next.batch.key))
        };
        if !waiting.front_mut().is_some_and(has_same_key) {
            break;
        }
        let Some(mut part) = waiting.pop_front().filter(|part| part.batch.is_wanted()) else {
            continue;
        };
        if part.positions.len() > room {
            let split = part.positions.start + room;
            waiting.push_back(Part {
                batch: part.batch.clone(),
                positions: split..part.positions.end,
            });
            part.positions.end = split;
        }
        room -= part.positions.len();
        parts.push(part);
    }
    parts
}

impl Batch {
    fn is_wanted(&self) -> bool {
        let progress = self.progress.lock();
        let is_awaited = |progress: &Progress| !progress.reply.is_closed();
        progress.as_ref().is_some_and(is_awaited)
    }
}

impl Call {
    pub fn key(&self) -> &Arc<Key> {
        &self.0[0].batch.key
    }

    pub fn messages(&self) -> Vec<&[u8]> {
        let parts = self.0.iter();
        let messages = parts.flat_map(|part| &part.batch.messages[part.positions.clone()]);
        messages.map(Vec::as_slice).collect()
    }

    /// With one signature for each of its messages. After a failure, no other answer counts.
    pub fn answer(&self, outcome: Result<Vec<Signature>>) {
        let mut start = 0;
        for part in &self.0 {
            let own = start..start + part.positions.len();
            start = own.end;
            let signatures = outcome.as_ref().map(|signatures| &signatures[own]);
            part.answer(signatures.map_err(Clone::clone));
        }
    }
}

impl Part {
    fn answer(&self, outcome: Result<&[Signature]>) {
        let mut slot = self.batch.progress.lock();
        let Some(mut progress) = slot.take() else {
            return;
        };
        if let Ok(signatures) = outcome {
            progress.signatures[self.positions.clone()].copy_from_slice(signatures);
            progress.missing -= signatures.len();
            if progress.missing > 0 {
                *slot = Some(progress);
                return;
            }
        }
        let _ = progress.reply.send(outcome.map(|_| progress.signatures));
    }
}
