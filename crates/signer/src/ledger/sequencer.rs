//! The thread that owns the ledger. It takes whatever is queued, with no timer, and commits it as one.

use std::{sync::mpsc, thread, time::Instant};

use tokio::sync::oneshot;

use super::{
    batch::{Batch, Logged},
    commit::Commit,
    error::{LedgerError, Result},
    health::Health,
    inbox::{Inbox, Job, Reply},
    upkeep::TICK,
    writer::Ledger,
};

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
            .spawn(move || run(ledger, Inbox::new(queue)))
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

fn run(mut ledger: Ledger, mut inbox: Inbox) {
    let mut next_tick = Instant::now() + TICK;
    while !inbox.is_closing {
        inbox.wait(next_tick);
        if !inbox.batches().is_empty() {
            let outcome = ledger.log(&mut inbox);
            inbox.answer(&outcome);
            if outcome.is_err() {
                // Calls are refused until a tick finds that the fault has passed.
                next_tick = Instant::now();
            }
        }
        for change in inbox.changes.drain(..) {
            change(&mut ledger);
        }
        if Instant::now() >= next_tick || inbox.is_closing {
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
