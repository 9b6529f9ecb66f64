//! The signing authority, which gRPC and HTTP are thin layers over.

mod adoption;
pub mod changes;
pub mod clock;
pub mod draft;
pub mod genesis;
mod ledger;
pub mod listing;
pub mod prepare;
mod reader;
pub mod rollover;
mod sequencer;
mod signing;
pub mod snapshot;
pub mod state;
#[cfg(test)]
mod tests;
mod upkeep;
pub mod witness;

use std::{sync::Arc, thread};

use clock::Clock;
use draft::Draft;
use ledger::Ledger;
pub use ledger::Setup;
use pith_signer_core::key_entry::Publication;
use reader::Reader;
use rollover::Policy;
use sequencer::Sequencer;
pub use signing::Item;
use snapshot::Board;
use tokio::sync::Semaphore;

use crate::{
    refusal::{Reason, Refusal},
    store::Location,
};

pub struct Authority {
    pub board: Arc<Board>,
    pub reader: Reader,
    pub policy: Policy,
    pub publication: Publication,
    pub clock: Arc<dyn Clock>,
    sequencer: Sequencer,
    large_documents: Arc<Semaphore>,
    adopting: tokio::sync::Mutex<()>,
}

/// Who asks for signatures.
#[derive(Clone)]
pub struct Requester {
    pub name: Arc<str>,
    /// Each caller queues for the cores by itself, so that a long queue delays only its own.
    cores: Arc<Semaphore>,
}

impl Requester {
    pub fn new(name: &str) -> Self {
        // One more than there are, so that a core has work while the next slice is handed over.
        let cores = thread::available_parallelism().map_or(1, usize::from) + 1;
        Self {
            name: name.into(),
            cores: Semaphore::new(cores).into(),
        }
    }
}

impl Authority {
    /// Fails on a store that is missing, damaged or rolled back, and on keys that cannot be opened.
    /// It starts without signing if the cause can pass or needs an operator's call.
    pub fn start(location: Location, setup: Setup) -> Result<Arc<Self>, Refusal> {
        let mut ledger = Ledger::open(location.open()?, setup.clone())?;
        if ledger
            .tick()
            .is_err_and(|refusal| refusal.reason == Reason::KeyUnavailable)
        {
            ledger.board().snapshot().epoch.check()?;
        }
        let board = ledger.board().clone();
        Ok(Arc::new(Self {
            reader: Reader::new(location, board.clone()),
            board,
            policy: setup.policy,
            publication: setup.publication,
            clock: setup.clock,
            sequencer: Sequencer::start(ledger),
            large_documents: Semaphore::new(1).into(),
            adopting: tokio::sync::Mutex::default(),
        }))
    }

    /// Runs an operator's change, if the history still has `expected_sequence` statements.
    pub async fn change<T: Send + 'static>(
        &self,
        expected_sequence: u64,
        work: impl FnOnce(&mut Draft) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.board.check_running()?;
        self.sequencer
            .change(move |draft| {
                draft
                    .expect_sequence(expected_sequence)
                    .and_then(|()| work(draft))
            })
            .await
    }

    /// Runs work that blocks, off the async threads.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let authority = self.clone();
        tokio::task::spawn_blocking(move || work(&authority))
            .await
            .map_err(|error| Reason::StoreUnavailable.because(error))?
    }
}
