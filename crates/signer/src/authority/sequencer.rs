//! The thread that owns the ledger. It takes whatever is queued, with no timer, and commits it as one.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::Instant,
};

use pith_signer_core::{
    digest::Digest,
    history::History,
    log::{Entry, EntryKind},
    public_key::Signature,
    time::Time,
};
use tokio::sync::oneshot;

use super::{draft::Draft, ledger::Ledger, upkeep::TICK};
use crate::refusal::{Reason, Refusal};

/// Signatures by the key that is active in `history`. They are made on
/// the callers' threads, ahead of the commit, and stay in the daemon until it has succeeded.
pub struct Batch {
    pub history: Arc<History>,
    pub caller: Arc<str>,
    pub signed: Vec<(EntryKind, Digest, Signature)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Logged {
    At {
        first_index: u64,
        time: Time,
    },
    /// The history changed while the batch was queued. Nothing of it was logged.
    Stale,
}

type Reply<T> = oneshot::Sender<Result<T, Refusal>>;

enum Job {
    Log(Batch, Reply<Logged>),
    Change(Box<dyn FnOnce(&mut Ledger) + Send>),
    Stop,
}

pub struct Sequencer {
    jobs: mpsc::Sender<Job>,
    thread: Option<thread::JoinHandle<()>>,
}

impl Sequencer {
    pub fn start(ledger: Ledger) -> Self {
        let (jobs, queue) = mpsc::channel();
        let thread = thread::Builder::new()
            .name("sequencer".into())
            .spawn(move || run(ledger, &queue));
        Self {
            jobs,
            thread: Some(thread.expect("a thread can be started")),
        }
    }

    pub async fn log(&self, batch: Batch) -> Result<Logged, Refusal> {
        self.ask(|reply| Job::Log(batch, reply)).await
    }

    /// Runs `work` in a commit of its own.
    pub async fn change<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Draft) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.ask(|reply| Job::Change(Box::new(|ledger| drop(reply.send(ledger.commit(work))))))
            .await
    }

    async fn ask<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Result<T, Refusal> {
        let (reply, answer) = oneshot::channel();
        // If the thread has stopped, the job is dropped, and its reply with it.
        let _ = self.jobs.send(job(reply));
        answer.await.unwrap_or_else(|_| {
            Err(Reason::StoreUnavailable.because("the daemon is stopping; try again"))
        })
    }
}

impl Drop for Sequencer {
    fn drop(&mut self) {
        let _ = self.jobs.send(Job::Stop);
        self.thread.take().map(thread::JoinHandle::join);
    }
}

fn run(mut ledger: Ledger, queue: &mpsc::Receiver<Job>) {
    let (mut next_tick, mut stopping) = (Instant::now() + TICK, false);
    while !stopping {
        let first = queue
            .recv_timeout(next_tick.saturating_duration_since(Instant::now()))
            .ok();
        let (mut batches, mut replies, mut changes) = (Vec::new(), Vec::new(), Vec::new());
        for job in first.into_iter().chain(queue.try_iter()) {
            match job {
                // Its caller has given up, so an entry would only be wasted.
                Job::Log(_, reply) if reply.is_closed() => {}
                Job::Log(batch, reply) => {
                    batches.push(batch);
                    replies.push(reply);
                }
                Job::Change(change) => changes.push(change),
                Job::Stop => stopping = true,
            }
        }
        if !batches.is_empty() {
            let outcomes = ledger.log(&batches);
            for (position, reply) in replies.into_iter().enumerate() {
                let _ = reply.send(
                    outcomes
                        .as_ref()
                        .map(|all| all[position])
                        .map_err(Refusal::clone),
                );
            }
        }
        changes.into_iter().for_each(|change| change(&mut ledger));
        if Instant::now() >= next_tick || stopping {
            // The outcome is on the board.
            let _ = ledger.tick();
            next_tick = Instant::now() + TICK;
        }
    }
    if let Err(refusal) = ledger.view.witness.sync() {
        tracing::warn!("{refusal}");
    }
}

impl Ledger {
    /// Commits the batches as one.
    pub fn log(&mut self, batches: &[Batch]) -> Result<Vec<Logged>, Refusal> {
        self.commit(|draft| {
            draft.activate_if_due()?;
            let (history, key, time) = (
                draft.history.clone(),
                draft.history.active().fingerprint(),
                draft.time,
            );
            let log = |batch: &Batch| {
                if !Arc::ptr_eq(&batch.history, &history) {
                    return Logged::Stale;
                }
                let first_index = draft.size();
                for &(kind, digest, signature) in &batch.signed {
                    draft.log(
                        Entry {
                            kind,
                            time,
                            key,
                            digest,
                            signature,
                        },
                        &batch.caller,
                    );
                }
                Logged::At { first_index, time }
            };
            Ok(batches.iter().map(log).collect())
        })
    }
}
