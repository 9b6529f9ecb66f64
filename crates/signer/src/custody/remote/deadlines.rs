//! Gives a deadline to a call that cannot be cancelled, as none into a token can.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use tokio::sync::Semaphore;

/// Each call that hangs keeps a thread.
const MAX_CALLS_AT_ONCE: usize = 8;

pub struct Deadlines(Arc<Semaphore>);

impl Default for Deadlines {
    fn default() -> Self {
        Self(Semaphore::new(MAX_CALLS_AT_ONCE).into())
    }
}

impl Deadlines {
    /// `None` if it is late, or too many others are under way.
    pub fn run<T: Send + 'static>(
        &self,
        deadline: Duration,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let turn = self.0.clone().try_acquire_owned().ok()?;
        let (reply, answer) = mpsc::channel();
        let work = move || {
            let outcome = call();
            drop(turn);
            let _ = reply.send(outcome);
        };
        thread::Builder::new()
            .name("key-call".into())
            .spawn(work)
            .ok()?;
        answer.recv_timeout(deadline).ok()
    }
}
