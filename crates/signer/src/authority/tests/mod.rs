//! The ledger on real SQLite, with a clock that the test moves and commits that the test fails.

mod clock;
mod faults;
mod model;
mod rollover;

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use pith_signer_core::{
    digest::Digest,
    history::History,
    key_document,
    key_entry::Publication,
    log::{Entry, EntryKind, Tree},
    log_rules::{Auditor, check_signature},
    time::Time,
};
use pith_signer_harness::Sandbox;

use super::{
    Ledger, Setup,
    changes::Rotate,
    clock::Clock,
    genesis::Genesis,
    rollover::{Periodic, Policy, When},
    sequencer::{Batch, Logged},
};
use crate::{
    custody::{Custody, SealSource},
    refusal::Refusal,
    settings::Settings,
    store::{Location, testing::NextFault},
};

const MICROSECOND: Duration = Duration::from_micros(1);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);
const YEAR: Duration = Duration::from_secs(366 * 86_400);

/// The wall clock and the uptime.
struct FakeClock(Mutex<(Time, Duration)>);

impl Clock for FakeClock {
    fn wall(&self) -> Time {
        self.0.lock().0
    }

    fn uptime(&self) -> Duration {
        self.0.lock().1
    }
}

impl FakeClock {
    fn pass(&self, duration: Duration) {
        let mut clocks = self.0.lock();
        *clocks = (clocks.0.plus(duration), clocks.1 + duration);
    }

    fn step_forward(&self, duration: Duration) {
        let wall = self.wall();
        self.0.lock().0 = wall.plus(duration);
    }

    fn step_back(&self, duration: Duration) {
        let wall = self.wall();
        self.0.lock().0 = Time::from_micros(wall.micros() - duration.as_micros() as i64).unwrap();
    }
}

struct Rig {
    ledger: Ledger,
    clock: Arc<FakeClock>,
    fault: NextFault,
    location: Location,
    setup: Setup,
    /// Every signature that was released, with its index.
    released: Vec<(u64, Entry)>,
    _sandbox: Sandbox,
}

impl Rig {
    fn new() -> Self {
        Self::with(None)
    }

    /// A rollover every 30 days, published 7 days ahead.
    fn periodic() -> Self {
        Self::with(Some(Periodic {
            every: 30 * DAY,
            publish_ahead: 7 * DAY,
        }))
    }

    fn with(periodic: Option<Periodic>) -> Self {
        let sandbox = Sandbox::new();
        let (seal, location) = (
            SealSource::KeyFile(sandbox.path("seal.key")),
            Location::Sqlite(sandbox.path("store.sqlite")),
        );
        seal.create_if_missing().unwrap();
        let clock = Arc::new(FakeClock(
            ("2027-01-01T00:00:00Z".parse().unwrap(), Duration::ZERO).into(),
        ));
        let setup = Setup {
            custody: Custody::new(seal.read(), None).into(),
            clock: clock.clone(),
            policy: Policy {
                periodic,
                ..Policy::new(&Settings::default(), false).unwrap()
            },
            publication: Publication::default(),
            witness: sandbox.path("head"),
            accept_clock: false,
        };
        let genesis = Genesis {
            origin: "registry.example".parse().unwrap(),
            key_id: None,
            import: None,
            recovery: None,
            trial: false,
        };
        genesis.create(&location, &setup.custody, &*clock).unwrap();
        let fault = NextFault::default();
        let mut ledger =
            Ledger::open(location.open().unwrap().with_faults(&fault), setup.clone()).unwrap();
        ledger.tick().unwrap();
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

    fn restart(&mut self) {
        self.ledger = Ledger::open(
            self.location.open().unwrap().with_faults(&self.fault),
            self.setup.clone(),
        )
        .unwrap();
    }

    fn history(&self) -> Arc<History> {
        self.ledger.board().snapshot().epoch.history.clone()
    }

    fn actions(&self) -> Vec<&'static str> {
        self.history()
            .statements()
            .iter()
            .map(|signed| signed.statement.action.name())
            .collect()
    }

    fn batch(&self) -> Result<Batch, Refusal> {
        let (epoch, digest) = (
            self.ledger.board().snapshot().epoch,
            Digest::of(self.released.len().to_be_bytes()),
        );
        let signature = epoch
            .signer
            .as_ref()
            .map_err(Refusal::clone)?
            .sign(&digest.0)?;
        Ok(Batch {
            history: epoch.history.clone(),
            caller: "test".into(),
            signed: vec![(EntryKind::Receipt, digest, signature)],
        })
    }

    /// As `Authority::sign` does it. Returns the position of the key in the history.
    fn sign(&mut self) -> Result<usize, Refusal> {
        loop {
            let (batch, history) = (self.batch()?, self.history());
            let (kind, digest, signature) = batch.signed[0];
            if let Logged::At { first_index, time } = self.ledger.log(&[batch])?[0] {
                let key = history.active().fingerprint();
                self.released.push((
                    first_index,
                    Entry {
                        kind,
                        time,
                        key,
                        digest,
                        signature,
                    },
                ));
                return Ok(history
                    .keys()
                    .iter()
                    .position(|listed| listed.fingerprint() == key)
                    .unwrap());
            }
        }
    }

    fn rotate(&mut self, when: When) -> Result<Time, Refusal> {
        let (policy, request) = (
            self.setup.policy,
            Rotate {
                when,
                force: false,
                dry_run: false,
            },
        );
        self.ledger
            .commit(|draft| draft.rotate(policy, request, "test"))
            .map(|rotated| rotated.rotates_at)
    }

    /// What an auditor checks, and that every released signature is where its caller was told.
    fn audit(&self) {
        let snapshot = self.ledger.board().snapshot();
        let history =
            key_document::read(str::from_utf8(&snapshot.epoch.document).unwrap()).unwrap();
        let entries = self
            .location
            .open()
            .unwrap()
            .entries(0..snapshot.head.size)
            .unwrap();
        let mut auditor = Auditor::new(&history, Tree::default(), Time::EPOCH);
        for (entry, index) in entries.iter().zip(0..) {
            check_signature(&history, index, entry).unwrap();
            auditor.push(entry, drop).unwrap();
        }
        auditor.finish(snapshot.head).unwrap();
        self.released
            .iter()
            .for_each(|(index, entry)| assert_eq!(entries[*index as usize], *entry));
    }

    /// The store holds the private halves of the active key, the next key and the log's key alone.
    fn assert_swept(&self) {
        let history = self.history();
        let mut wanted: Vec<_> = history
            .keys()
            .iter()
            .filter(|key| !key.is_spent())
            .map(|key| key.public)
            .chain([history.log_key()])
            .collect();
        let mut held: Vec<_> = self
            .location
            .open()
            .unwrap()
            .keys()
            .unwrap()
            .into_iter()
            .map(|key| key.public)
            .collect();
        [&mut wanted, &mut held]
            .into_iter()
            .for_each(|keys| keys.sort_by_key(|key| *key.bytes()));
        assert_eq!(held, wanted);
    }
}
