//! How the daemon is doing, for operators, probes and metrics.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use pith_signer_core::time::Time;
use tokio::time::timeout;

use super::{blocking, refusal::Refusal};
use crate::{
    access::Callers,
    expiry::Expiry,
    ledger::{Health, Ledger},
    precautions::{self, Intent, Precaution},
    publish::{Heard, Outsiders, Reader, Snapshot},
    reason::Reason,
    settings::Settings,
    store::Location,
};

/// A status call or a scrape must be answered even if the store is not.
const TIME_FOR_STOCK: Duration = Duration::from_secs(1);
/// A certificate expires, or is renewed, with no word to the ledger.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(1);

pub struct Status {
    health: Health,
    reader: Arc<Reader>,
    intent: Mutex<Intent>,
    /// Held while the store is read, so that reads which hang do not pile up.
    taking_stock: Arc<tokio::sync::Mutex<()>>,
    outsiders: Arc<Outsiders>,
    callers: Arc<Callers>,
    location: Location,
    /// A warning, until a reload succeeds.
    failed_reload: Mutex<Option<String>>,
}

pub struct Report {
    pub snapshot: Arc<Snapshot>,
    /// Why a Sign call would fail.
    pub blocker: Option<Refusal>,
    pub warnings: Vec<String>,
    /// By the log's clock.
    pub now: Time,
    /// `None` while the store does not answer.
    pub store_size: Option<u64>,
    pub heard: Heard,
    pub expiries: Expiries,
}

pub struct Expiries {
    pub all: Vec<Expiry>,
    /// By this machine's clock, which certificates and tokens go by.
    pub now: Time,
}

/// What has to be read from the store when it is asked for.
pub struct Stock {
    pub store_bytes: u64,
    pub precautions: Vec<Precaution>,
}

impl Status {
    pub fn new(
        ledger: &Ledger,
        reader: Arc<Reader>,
        outsiders: Arc<Outsiders>,
        callers: Arc<Callers>,
        location: Location,
        intent: Intent,
    ) -> Self {
        Self {
            health: ledger.health().clone(),
            reader,
            intent: intent.into(),
            taking_stock: Arc::default(),
            outsiders,
            callers,
            location,
            failed_reload: Mutex::default(),
        }
    }

    pub fn report(&self) -> Report {
        let mut warnings = self.health.warnings();
        warnings.extend(self.failed_reload.lock().clone());
        warnings.extend(self.callers.unfit_certificate());
        let heard = self.outsiders.heard();
        warnings.extend(heard.warnings());
        let expiries = self.expiries();
        Report {
            snapshot: self.reader.snapshot(),
            blocker: self.blocker(&expiries),
            warnings,
            now: self.health.log_time(),
            store_size: self.health.store_size(),
            heard,
            expiries,
        }
    }

    /// Why a Sign call would fail. For a certificate, that is a call over the network.
    fn blocker(&self, expiries: &Expiries) -> Option<Refusal> {
        if let Some(blocker) = self.health.blocker() {
            return Some(blocker.into());
        }
        let &Expiries { ref all, now } = expiries;
        let expired = all.iter().find(|expiry| expiry.stops_calls_at(now))?;
        Some(Refusal::new(
            Reason::CertificateExpired,
            expired.warning(now)?,
        ))
    }

    pub fn expiries(&self) -> Expiries {
        let mut all = self.callers.expiries();
        all.extend(self.location.certificate_expiry());
        let now = Time::of(SystemTime::now());
        Expiries { all, now }
    }

    /// `None` while the store does not answer.
    pub async fn stock(&self) -> Option<Stock> {
        self.health.store_size()?;
        let reader = self.reader.clone();
        let intent = *self.intent.lock();
        let taking = async {
            let turn = self.taking_stock.clone().lock_owned().await;
            blocking::run(move || {
                let _held = turn;
                take_stock(&reader, intent)
            })
            .await
        };
        timeout(TIME_FOR_STOCK, taking).await.ok()?.ok()
    }

    pub fn reload(&self, settings: &Settings) {
        let mut intent = self.intent.lock();
        *intent = intent.reloaded(settings);
    }

    /// Waits until a Sign call would succeed, or with `false` until one would fail.
    pub async fn wait_for_readiness(&self, wanted: bool) {
        while self.blocker(&self.expiries()).is_none() != wanted {
            let changed = self
                .health
                .wait_for_readiness(self.health.blocker().is_some());
            let _ = timeout(LOOK_AGAIN_AFTER, changed).await;
        }
    }

    pub fn set_failed_reload(&self, warning: Option<String>) {
        *self.failed_reload.lock() = warning;
    }
}

impl Expiries {
    /// But for one that is the blocker.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let others = self
            .all
            .iter()
            .filter(|expiry| !expiry.stops_calls_at(self.now));
        others.filter_map(|expiry| expiry.warning(self.now))
    }
}

fn take_stock(reader: &Reader, intent: Intent) -> Result<Stock, Refusal> {
    let snapshot = reader.snapshot();
    Ok(reader.with_store(|store| {
        Ok(Stock {
            store_bytes: store.bytes()?,
            precautions: precautions::outstanding(store, snapshot.history(), intent)?,
        })
    })?)
}
