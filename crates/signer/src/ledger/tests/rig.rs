//! A ledger to test, and what an auditor would check of it.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use pith_signer_core::{
    digest::Digest,
    history::History,
    key_document,
    key_entry::Publication,
    log::{Entry, EntryKind, Head, Tree},
    log_rules::{Auditor, check_signature},
    time::Time,
};
use pith_signer_harness::Sandbox;

use crate::{
    custody::{Custody, SealSource},
    ledger::{
        Batch, Genesis, Ledger, Logged, NewKeys, Occasion, Setup, batch,
        changes::{self, Mode, Revoke, Rotate},
        clock::Clock,
        error::Result,
        rollover::{Periodic, Policy, When},
    },
    settings::Settings,
    store::{Location, StoredKey, testing::NextFault},
};

pub const MICROSECOND: Duration = Duration::from_micros(1);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);
pub const YEAR: Duration = Duration::from_secs(366 * 86_400);

pub struct FakeClock {
    wall: Mutex<Time>,
    uptime: Mutex<Duration>,
}

impl Clock for FakeClock {
    fn wall(&self) -> Time {
        *self.wall.lock()
    }

    fn uptime(&self) -> Duration {
        *self.uptime.lock()
    }
}

impl FakeClock {
    /// It goes its own way from here.
    pub fn copy(&self) -> Arc<Self> {
        Arc::new(Self {
            wall: self.wall().into(),
            uptime: self.uptime().into(),
        })
    }

    pub fn pass(&self, duration: Duration) {
        self.step_forward(duration);
        *self.uptime.lock() += duration;
    }

    pub fn step_forward(&self, duration: Duration) {
        let later = self.wall().plus(duration);
        *self.wall.lock() = later;
    }

    pub fn step_back(&self, duration: Duration) {
        let micros = self.wall().micros() - duration.as_micros() as i64;
        *self.wall.lock() = Time::from_micros(micros).unwrap();
    }
}

pub struct Rig {
    pub ledger: Ledger,
    pub clock: Arc<FakeClock>,
    pub fault: NextFault,
    pub location: Location,
    pub setup: Setup,
    /// Every signature that was released, with its index.
    pub released: Vec<(u64, Entry)>,
    _sandbox: Sandbox,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(None)
    }

    /// A rollover every 30 days, published 7 days ahead.
    pub fn periodic() -> Self {
        Self::with(Some(Periodic {
            every: 30 * DAY,
            publish_ahead: 7 * DAY,
        }))
    }

    fn with(periodic: Option<Periodic>) -> Self {
        let sandbox = Sandbox::new();
        let seal = SealSource::KeyFile(sandbox.path("seal.key"));
        let location = Location::Sqlite(sandbox.path("store.sqlite"));
        seal.create_if_missing().unwrap();
        let clock = Arc::new(FakeClock {
            wall: Mutex::new("2027-01-01T00:00:00Z".parse().unwrap()),
            uptime: Mutex::default(),
        });
        let custody = Custody::under(seal.read(&Settings::default()));
        let setup = Setup {
            new_keys: NewKeys::new(custody.into(), sandbox.path("spare-keys.json")).into(),
            clock: clock.clone(),
            policy: Policy {
                periodic,
                ..Policy::new(&Settings::default(), false).unwrap()
            },
            publication: Publication::default(),
            head_file: sandbox.path("head"),
            accept_clock: false,
        };
        let genesis = Genesis {
            origin: "registry.example".parse().unwrap(),
            key_id: None,
            import: None,
            recovery: None,
            trial: false,
        };
        genesis
            .create(&location, &setup.head_file, &setup.new_keys, &*clock)
            .unwrap();
        let fault = NextFault::default();
        let store = location.open().unwrap().with_faults(&fault);
        let ledger = Ledger::start(store, setup.clone()).unwrap();
        Self {
            ledger,
            clock,
            fault,
            location,
            setup,
            released: Vec::new(),
            _sandbox: sandbox,
        }
    }

    pub fn restart(&mut self) {
        self.ledger = self.open(self.setup.clone());
    }

    pub fn open(&self, setup: Setup) -> Ledger {
        let store = self.location.open().unwrap().with_faults(&self.fault);
        Ledger::open(store, setup).unwrap()
    }

    /// Another ledger on the same store.
    pub fn replica(&self) -> (Ledger, Setup) {
        let setup = Setup {
            head_file: self.setup.head_file.with_extension("other"),
            ..self.setup.clone()
        };
        (self.open(setup.clone()), setup)
    }

    pub fn head(&self) -> Head {
        self.ledger.published().snapshot().head
    }

    pub fn history(&self) -> Arc<History> {
        self.ledger.published().snapshot().history().clone()
    }

    pub fn actions(&self) -> Vec<&'static str> {
        self.history()
            .statements()
            .iter()
            .map(|signed| signed.statement.action.name())
            .collect()
    }

    pub fn batch(&self) -> Result<Batch> {
        let snapshot = self.ledger.published().snapshot();
        let digest = Digest::of(self.released.len().to_be_bytes());
        let signature = snapshot.epoch.active_key()?.sign_blocking(&digest.0)?;
        Ok(Batch {
            history: snapshot.history().clone(),
            caller: "test".into(),
            signed: vec![(EntryKind::Receipt, digest, signature)],
        })
    }

    pub fn log(&mut self, batch: Batch) -> Result<Logged> {
        let logged = self
            .ledger
            .commit(|commit| batch::log_all(commit, &[batch]))?;
        Ok(logged[0])
    }

    /// As the service does it. Returns the position of the key in the history.
    pub fn sign(&mut self) -> Result<usize> {
        loop {
            let batch = self.batch()?;
            let history = batch.history.clone();
            let (kind, digest, signature) = batch.signed[0];
            if let Logged::At { first_index, time } = self.log(batch)? {
                let key = history.active().fingerprint();
                let entry = Entry {
                    kind,
                    time,
                    key,
                    digest,
                    signature,
                };
                self.released.push((first_index, entry));
                let mut keys = history.keys().iter();
                return Ok(keys.position(|listed| listed.fingerprint() == key).unwrap());
            }
        }
    }

    pub fn new_key(&self) -> Result<StoredKey> {
        self.setup.new_keys.one(Occasion::Planned(&self.history()))
    }

    pub fn rotate(&mut self, when: When) -> Result<Time> {
        let policy = self.setup.policy;
        let request = Rotate { when, force: false };
        let mode = Mode::Commit(Some(self.new_key()?));
        let rotated = self
            .ledger
            .commit(|commit| changes::rotate(commit, policy, request, mode, "test"))?;
        Ok(rotated.rotates_at)
    }

    pub fn cancel(&mut self) -> Result<()> {
        self.ledger
            .commit(|commit| changes::cancel(commit, "test"))?;
        Ok(())
    }

    pub fn revoke(&mut self, key: &str, since: Option<Time>) -> Result<()> {
        let request = Revoke {
            key: key.into(),
            reason: "drill".into(),
            since,
        };
        let mode = Mode::Commit(Some(self.new_key()?));
        self.ledger
            .commit(|commit| changes::revoke(commit, request, mode, "test"))?;
        Ok(())
    }

    /// What an auditor checks, and that every released signature is where its caller was told.
    pub fn audit(&self) {
        let snapshot = self.ledger.published().snapshot();
        let document = futures_executor::block_on(snapshot.epoch.document()).unwrap();
        let history = key_document::read(str::from_utf8(&document.text).unwrap()).unwrap();
        let mut store = self.location.open().unwrap();
        let entries = store.entries(0..snapshot.head.size).unwrap();
        let mut auditor = Auditor::new(&history, Tree::default(), Time::EPOCH);
        for (entry, index) in entries.iter().zip(0..) {
            check_signature(&history, index, entry).unwrap();
            auditor.push(entry, drop).unwrap();
        }
        auditor.finish(snapshot.head).unwrap();
        for (index, entry) in &self.released {
            assert_eq!(entries[*index as usize], *entry);
        }
    }

    /// The store holds the private halves of the active key, the next key and the log's key alone.
    pub fn assert_swept(&self) {
        let history = self.history();
        let live = history.keys().iter().filter(|key| !key.is_spent());
        let mut wanted: Vec<_> = live.map(|key| *key.public.bytes()).collect();
        wanted.push(*history.log_key().bytes());
        wanted.sort();
        let stored = self.location.open().unwrap().keys().unwrap();
        let mut held: Vec<_> = stored.iter().map(|key| *key.public.bytes()).collect();
        held.sort();
        assert_eq!(held, wanted);
    }
}
