//! One remote key, and what was last found of it.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pith_signer_core::public_key::PublicKey;
use tokio::sync::watch;

use crate::custody::error::{CustodyError, Result};

/// Calls may be billed, and an idle daemon makes no others.
const PROBE_EVERY: Duration = Duration::from_secs(10);
const PROBE_FAILING_EVERY: Duration = Duration::from_secs(1);

pub struct Key {
    pub handle: String,
    pub public: PublicKey,
    /// Any call sets it, and only a probe clears it.
    fault: watch::Sender<Option<CustodyError>>,
    probed_at: Mutex<Option<Instant>>,
}

impl Key {
    pub fn new(handle: &str, public: PublicKey) -> Self {
        Self {
            handle: handle.into(),
            public,
            fault: watch::Sender::default(),
            probed_at: Mutex::default(),
        }
    }

    pub fn refuse_if_failing(&self) -> Result<()> {
        self.fault.borrow().clone().map_or(Ok(()), Err)
    }

    pub async fn wait_for_fault(&self) -> CustodyError {
        let mut changes = self.fault.subscribe();
        let fault = changes.wait_for(Option::is_some).await;
        let fault = fault.ok().and_then(|fault| fault.clone());
        fault.expect("this key is the sender, and has a fault")
    }

    pub fn set_fault(&self, fault: Option<CustodyError>) {
        self.fault.send_replace(fault);
    }

    pub fn note_probe(&self) {
        *self.probed_at.lock() = Some(Instant::now());
    }

    pub fn is_due_for_a_probe(&self) -> bool {
        let interval = match *self.fault.borrow() {
            Some(_) => PROBE_FAILING_EVERY,
            None => PROBE_EVERY,
        };
        let probed_at = *self.probed_at.lock();
        probed_at.is_none_or(|time| time.elapsed() >= interval)
    }
}
