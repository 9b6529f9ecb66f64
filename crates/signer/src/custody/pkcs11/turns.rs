//! The thread that signs with a token, whose calls block. Waiting batches take turns of one signature,
//! so that a key change, which holds the head, never waits for somebody's whole batch.

use std::{
    collections::VecDeque,
    sync::mpsc,
    thread::{self, JoinHandle},
};

use pith_signer_core::public_key::Signature;
use tokio::sync::oneshot;

use crate::custody::error::Result;

const RUNNING: &str = "the token's thread runs for as long as any of its keys is open";

/// Gives a batch's signatures, making each when it is asked for.
type Signing = Box<dyn Iterator<Item = Result<Signature>> + Send>;

pub struct Turns {
    /// Both are `None` only while it is dropped.
    batches: Option<mpsc::Sender<Batch>>,
    thread: Option<JoinHandle<()>>,
}

struct Batch {
    signing: Signing,
    signatures: Vec<Signature>,
    reply: oneshot::Sender<Result<Vec<Signature>>>,
}

impl Turns {
    pub fn start() -> Self {
        let (batches, queue) = mpsc::channel();
        let thread = thread::Builder::new().name("pkcs11".into());
        let thread = thread
            .spawn(move || take_turns(&queue))
            .expect("a thread can be started");
        Self {
            batches: Some(batches),
            thread: Some(thread),
        }
    }

    /// The batch is queued at once, and abandoned if the future is dropped.
    pub fn sign(&self, signing: Signing) -> impl Future<Output = Result<Vec<Signature>>> + use<> {
        let (reply, answer) = oneshot::channel();
        let batch = Batch {
            signing,
            signatures: Vec::new(),
            reply,
        };
        let sent = self
            .batches
            .as_ref()
            .and_then(|batches| batches.send(batch).ok());
        sent.expect(RUNNING);
        async { answer.await.expect(RUNNING) }
    }
}

/// A thread that is still in a module when the process exits can crash it.
impl Drop for Turns {
    fn drop(&mut self) {
        self.batches = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn take_turns(queue: &mpsc::Receiver<Batch>) {
    let mut waiting = VecDeque::new();
    while let Some(mut batch) = waiting.pop_front().or_else(|| queue.recv().ok()) {
        let signed = if batch.reply.is_closed() {
            None
        } else {
            batch.signing.next()
        };
        waiting.extend(queue.try_iter());
        let answer = match signed {
            Some(Ok(signature)) => {
                batch.signatures.push(signature);
                waiting.push_back(batch);
                continue;
            }
            Some(Err(error)) => Err(error),
            None => Ok(batch.signatures),
        };
        let _ = batch.reply.send(answer);
    }
}

#[cfg(test)]
mod tests {
    use std::{iter, sync::Arc};

    use futures_executor::block_on;

    use super::*;

    const SIGNATURE: Result<Signature> = Ok(Signature([0; 64]));

    #[test]
    fn a_short_batch_does_not_wait_for_a_long_one() {
        let turns = Turns::start();
        let endless = turns.sign(Box::new(iter::repeat_with(|| SIGNATURE)));
        let short = turns.sign(Box::new(iter::repeat_with(|| SIGNATURE).take(3)));
        assert_eq!(block_on(short).unwrap().len(), 3);
        drop(endless);
    }

    #[test]
    fn nothing_of_a_batch_is_left_on_the_thread_once_it_is_dropped() {
        let turns = Turns::start();
        let device = Arc::new(());
        let held = device.clone();
        drop(turns.sign(Box::new(iter::repeat_with(move || {
            let _in_use = &held;
            SIGNATURE
        }))));
        drop(turns);
        assert_eq!(Arc::strong_count(&device), 1);
    }
}
