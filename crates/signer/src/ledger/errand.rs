//! Upkeep that calls a token or a key service. It runs on a thread of its own, so that no commit waits
//! for it.

use std::{
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use pith_signer_core::digest::Digest;

use super::error::{LedgerError, Result};

/// Calls may be billed.
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(5);

pub struct Errand<T> {
    /// Of the history that it is for.
    pin: Option<Digest>,
    running: Option<JoinHandle<Result<T>>>,
    failure: Option<(LedgerError, Instant)>,
}

impl<T> Default for Errand<T> {
    fn default() -> Self {
        Self {
            pin: None,
            running: None,
            failure: None,
        }
    }
}

impl<T: Send + 'static> Errand<T> {
    /// Starts `work` unless it is under way, and gives its outcome once there is one. A failure stands
    /// until a later try has worked.
    pub fn poll(
        &mut self,
        pin: Digest,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        if self.pin != Some(pin) {
            *self = Self::default();
            self.pin = Some(pin);
        }
        if let Some(finished) = self.running.take_if(|thread| thread.is_finished()) {
            let outcome = finished.join().unwrap_or(Err(LedgerError::Stopping));
            let error = outcome.as_ref().err().cloned();
            self.failure = error.map(|error| (error, Instant::now()));
            return outcome.map(Some);
        }
        let is_recent = |(_, time): &(_, Instant)| time.elapsed() < TRY_AGAIN_AFTER;
        if self.running.is_none() && !self.failure.as_ref().is_some_and(is_recent) {
            let builder = thread::Builder::new().name("errand".into());
            self.running = builder.spawn(work).ok();
        }
        match &self.failure {
            Some((error, _)) => Err(error.clone()),
            None => Ok(None),
        }
    }
}
