//! The thread that owns the ledger. It takes whatever is queued, with no timer, and commits it as one.

use std::{sync::mpsc, thread, time::Instant};

use tokio::sync::oneshot;

use super::{
    batch::{self, Batch, Logged},
    commit::Commit,
    error::{LedgerError, Result},
    health::Health,
    upkeep::TICK,
    writer::Ledger,
};

type Reply<T> = oneshot::Sender<Result<T>>;
type Change = Box<dyn FnOnce(&mut Ledger) + Send>;

enum Job {
    Log(Batch, Reply<Logged>),
    Change(Change),
    Stop,
}

pub struct Sequencer {
    jobs: mpsc::Sender<Job>,
    thread: Option<thread::JoinHandle<()>>,
    health: Health,
}

impl Sequencer {
    pub fn start(ledger: Ledger) -> Self {
        let health = ledger.health().clone();
        let (jobs, queue) = mpsc::channel();
        let thread = thread::Builder::new()
            .name("sequencer".into())
            .spawn(move || run(ledger, &queue))
            .expect("a thread can be started");
        Self {
            jobs,
            thread: Some(thread),
            health,
        }
    }

    /// Fails while nothing can be logged, so that callers can turn to another replica at once.
    pub fn check_ready(&self) -> Result<()> {
        self.health.blocker().map_or(Ok(()), Err)
    }

    /// Once one commit has failed, the batches behind it do not wait to fail in their turn.
    pub async fn log(&self, batch: Batch) -> Result<Logged> {
        self.check_ready()?;
        tokio::select! {
            biased;
            logged = self.ask(|reply| Job::Log(batch, reply)) => logged,
            blocker = self.health.wait_for_blocker() => Err(blocker),
        }
    }

    /// Runs `work` in a commit of its own. It is tried even while signing has stopped, as it may be the
    /// cure, unless the store is away.
    pub async fn change<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Commit) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.health.check_store_available()?;
        let job = |reply: Reply<T>| {
            Job::Change(Box::new(|ledger| {
                let _ = reply.send(commit_change(ledger, work));
            }))
        };
        self.ask(job).await
    }

    async fn ask<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        // If the thread has stopped, the job is dropped, and its reply with it.
        let _ = self.jobs.send(job(reply));
        answer.await.unwrap_or(Err(LedgerError::Stopping))
    }
}

impl Drop for Sequencer {
    fn drop(&mut self) {
        let _ = self.jobs.send(Job::Stop);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn run(mut ledger: Ledger, queue: &mpsc::Receiver<Job>) {
    let mut next_tick = Instant::now() + TICK;
    let mut stopping = false;
    while !stopping {
        let until_tick = next_tick.saturating_duration_since(Instant::now());
        let first = queue.recv_timeout(until_tick).ok();
        let mut batches = Vec::new();
        let mut replies = Vec::new();
        let mut changes = Vec::new();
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
            let outcome = ledger.commit(|commit| batch::log_all(commit, &batches));
            answer(replies, &outcome);
            if outcome.is_err() {
                // Calls are refused until a tick finds that the fault has passed.
                next_tick = Instant::now();
            }
        }
        for change in changes {
            change(&mut ledger);
        }
        if Instant::now() >= next_tick || stopping {
            // The outcome is in the ledger's health.
            let _ = ledger.tick();
            next_tick = Instant::now() + TICK;
        }
    }
    if let Err(error) = ledger.sync_head_file() {
        tracing::warn!("{error}");
    }
}

fn commit_change<T>(ledger: &mut Ledger, work: impl FnOnce(&mut Commit) -> Result<T>) -> Result<T> {
    ledger.health().check_store_available()?;
    let value = ledger.commit(work)?;
    if ledger.health().blocker().is_some() {
        // If this was the cure, signing has resumed by the time that the operator is told.
        let _ = ledger.tick();
    }
    Ok(value)
}

fn answer(replies: Vec<Reply<Logged>>, outcome: &Result<Vec<Logged>>) {
    for (position, reply) in replies.into_iter().enumerate() {
        let _ = reply.send(match outcome {
            Ok(logged) => Ok(logged[position]),
            Err(error) => Err(error.clone()),
        });
    }
}
