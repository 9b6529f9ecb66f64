//! What is asked of the sequencer, and what it has taken from its queue and not yet answered.

use std::{sync::mpsc, time::Instant};

use tokio::sync::oneshot;

use super::{
    batch::{Batch, Logged},
    error::Result,
    writer::Ledger,
};

pub type Reply<T> = oneshot::Sender<Result<T>>;
type Change = Box<dyn FnOnce(&mut Ledger) + Send>;

pub enum Job {
    Log(Batch, Reply<Logged>),
    Change(Change),
    Stop,
}

pub struct Inbox {
    queue: mpsc::Receiver<Job>,
    batches: Vec<Batch>,
    /// One for each batch.
    replies: Vec<Reply<Logged>>,
    pub changes: Vec<Change>,
    pub is_closing: bool,
}

impl Inbox {
    pub fn new(queue: mpsc::Receiver<Job>) -> Self {
        Self {
            queue,
            batches: Vec::new(),
            replies: Vec::new(),
            changes: Vec::new(),
            is_closing: false,
        }
    }

    /// Waits for a job until then, and takes all that are queued.
    pub fn wait(&mut self, until: Instant) {
        let limit = until.saturating_duration_since(Instant::now());
        if let Ok(first) = self.queue.recv_timeout(limit) {
            self.take(first);
        }
        self.take_queued();
    }

    pub fn take_queued(&mut self) {
        while let Ok(job) = self.queue.try_recv() {
            self.take(job);
        }
    }

    fn take(&mut self, job: Job) {
        match job {
            // Its caller has given up, so an entry would only be wasted.
            Job::Log(_, reply) if reply.is_closed() => {}
            Job::Log(batch, reply) => {
                self.batches.push(batch);
                self.replies.push(reply);
            }
            Job::Change(change) => self.changes.push(change),
            Job::Stop => self.is_closing = true,
        }
    }

    pub fn batches(&self) -> &[Batch] {
        &self.batches
    }

    /// With what became of each batch.
    pub fn answer(&mut self, outcome: &Result<Vec<Logged>>) {
        for (position, reply) in self.replies.drain(..).enumerate() {
            let _ = reply.send(match outcome {
                Ok(logged) => Ok(logged[position]),
                Err(error) => Err(error.clone()),
            });
        }
        self.batches.clear();
    }
}
