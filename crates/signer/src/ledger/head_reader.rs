//! Gives a reader a snapshot that is no older than its request, whichever replica committed last.
//!
//! One thread reads the head, on a connection of its own and with no lock in the store. Requests that
//! arrive while it reads share its next read.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use super::{
    error::{LedgerError, Result},
    follower::{Epochs, Follower},
    state::check_may_sign,
};
use crate::{
    publish::{PublishError, Published, Snapshot},
    store::{HeadRow, Location, ReadAhead, Store},
};

/// How long a reader waits for the store before it makes do without.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);

/// While the ledger has a long way to catch up.
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(20);

type Reply = oneshot::Sender<Result<()>>;

pub struct HeadReader {
    requests: mpsc::Sender<Reply>,
    /// When the read that is under way began, or the first of a run that had no answer.
    reading_since: Arc<Mutex<Option<Instant>>>,
    published: Arc<Published>,
    /// After `requests`, whose drop ends the thread.
    _ending: Ending,
}

/// Waits for the thread, unless the store has it stuck. It holds keys, and a token's module must not be
/// closed while the process exits.
struct Ending(Mutex<mpsc::Receiver<()>>);

struct Worker {
    location: Location,
    store: Option<Store>,
    follower: Arc<Mutex<Follower>>,
    published: Arc<Published>,
    epochs: Epochs,
}

impl HeadReader {
    pub(super) fn start(location: Location, follower: Arc<Mutex<Follower>>) -> Self {
        let published = follower.lock().published().clone();
        let epochs = follower.lock().epochs().clone();
        let mut worker = Worker {
            location,
            store: None,
            follower,
            published: published.clone(),
            epochs,
        };
        let (requests, queue) = mpsc::channel();
        let reading_since = Arc::new(Mutex::new(None));
        let workers_since = reading_since.clone();
        let (running, ended) = mpsc::channel();
        thread::Builder::new()
            .name("head-reader".into())
            .spawn(move || {
                answer_requests(&queue, &workers_since, move || worker.read());
                drop(running);
            })
            .expect("a thread can be started");
        Self {
            requests,
            reading_since,
            published,
            _ending: Ending(ended.into()),
        }
    }

    /// The snapshot has all that any replica had committed when this was called.
    pub async fn current(&self) -> Result<Arc<Snapshot>> {
        self.check_answering()?;
        let answer = timeout(ANSWER_TIMEOUT, self.ask_until_caught_up()).await;
        answer.map_err(|_| LedgerError::Stalled)??;
        Ok(self.published.snapshot())
    }

    async fn ask_until_caught_up(&self) -> Result<()> {
        loop {
            let (reply, answer) = oneshot::channel();
            // If the thread has stopped, the reply is dropped.
            let _ = self.requests.send(reply);
            match answer.await.unwrap_or(Err(LedgerError::Stopping)) {
                Err(LedgerError::CatchingUp) => sleep(ASK_AGAIN_AFTER).await,
                outcome => return outcome,
            }
        }
    }

    pub fn check_answering(&self) -> Result<()> {
        let reading_since = *self.reading_since.lock();
        if reading_since.is_some_and(|since| since.elapsed() >= ANSWER_TIMEOUT) {
            return Err(LedgerError::Stalled);
        }
        Ok(())
    }

    /// Ends if the store stops answering. A read that is only waiting its turn is not cut short by it.
    pub async fn wait_for_stall(&self) -> LedgerError {
        loop {
            sleep(ANSWER_TIMEOUT).await;
            if let Err(stalled @ LedgerError::Stalled) = self.current().await {
                return stalled;
            }
        }
    }
}

impl Drop for Ending {
    fn drop(&mut self) {
        let _ = self.0.get_mut().recv_timeout(ANSWER_TIMEOUT);
    }
}

fn answer_requests(
    queue: &mpsc::Receiver<Reply>,
    reading_since: &Mutex<Option<Instant>>,
    mut read: impl FnMut() -> Result<()>,
) {
    while let Ok(first) = queue.recv() {
        // Taken before the read begins: whoever comes later may know of a commit that it misses.
        let mut replies = vec![first];
        replies.extend(queue.try_iter());
        *reading_since.lock() = Some(Instant::now());
        let outcome = read_until_answered(&mut read);
        *reading_since.lock() = None;
        for reply in replies {
            let _ = reply.send(outcome.clone());
        }
    }
}

/// A store that hangs is asked again from here, so that no reader has to wait to learn that it still does.
fn read_until_answered(read: &mut impl FnMut() -> Result<()>) -> Result<()> {
    loop {
        let began = Instant::now();
        let outcome = read();
        if outcome.is_ok() || began.elapsed() < ANSWER_TIMEOUT {
            return outcome;
        }
    }
}

impl Worker {
    fn read(&mut self) -> Result<()> {
        let mut store = match self.store.take() {
            Some(store) => store,
            None => self.location.open()?,
        };
        let before = self.published.snapshot().head;
        let row = store.head()?;
        let outcome = if row.head == before {
            Ok(())
        } else if row.head.size > before.size {
            self.catch_up(&mut store, row)
        } else {
            Err(PublishError::RolledBack.into())
        };
        self.store = Some(store);
        // A store that may be behind cannot say what was never logged.
        outcome.and(check_may_sign(row.status))
    }

    /// The follower is not held while the store is read, so a slow read never holds up a commit.
    fn catch_up(&self, store: &mut Store, row: HeadRow) -> Result<()> {
        loop {
            let known = self.follower.lock().state().clone();
            if known.head.size >= row.head.size {
                return Ok(());
            }
            // A long way, or another branch, is for the ledger's next head check to judge.
            let replayed = known.replay(store, row, &ReadAhead::default())?;
            let (state, entries) = replayed.ok_or(LedgerError::CatchingUp)?;
            let advance = self.epochs.advance(store, &known, state);
            let mut follower = self.follower.lock();
            if follower.state().head == known.head {
                return follower.extend(advance, &entries);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_that_arrive_during_a_read_share_the_next_one() {
        let (requests, queue) = mpsc::channel();
        let ask = |requests: &mpsc::Sender<Reply>| {
            let (reply, answer) = oneshot::channel();
            requests.send(reply).unwrap();
            answer
        };
        let mut early = ask(&requests);
        let mut requests = Some(requests);
        let mut late = Vec::new();
        let mut reads = 0;
        answer_requests(&queue, &Mutex::default(), || {
            reads += 1;
            let Some(requests) = requests.take() else {
                return Ok(());
            };
            late.extend((0..10).map(|_| ask(&requests)));
            Err(LedgerError::Stalled)
        });
        assert_eq!(reads, 2);
        assert!(early.try_recv().unwrap().is_err());
        for mut answer in late {
            answer.try_recv().unwrap().unwrap();
        }
    }
}
