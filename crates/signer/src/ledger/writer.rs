//! The ledger of a running daemon. It owns the connection that writes, commits drafts on it, and
//! carries out what upkeep decides.

use std::{path::PathBuf, sync::Arc, time::Instant};

use parking_lot::Mutex;
use pith_signer_core::{caller::DAEMON, history::History, key_entry::Publication};

use super::{
    clock::{self, Clock},
    commit::Commit,
    draft::{Draft, Written},
    errand::Errand,
    error::{LedgerError, Result},
    follower::{Epochs, Follower},
    head_file::Seen,
    head_reader::HeadReader,
    health::Health,
    new_keys::{NewKeys, Occasion},
    next_key::NextKey,
    rollover::Policy,
    state::{State, check_may_sign},
    sweep::Sweep,
    timekeeper::Timekeeper,
    upkeep::{Check, Chore, Facts, Upkeep},
};
use crate::{
    custody::CustodyError,
    publish::Published,
    reason::Reason,
    store::{HeadRow, Location, Store, StoreStatus, StoredKey},
};

/// All that a ledger runs with, besides its store.
#[derive(Clone)]
pub struct Setup {
    pub new_keys: Arc<NewKeys>,
    pub clock: Arc<dyn Clock>,
    pub policy: Policy,
    pub publication: Publication,
    pub head_file: PathBuf,
    pub accept_clock: bool,
}

pub struct Ledger {
    store: Store,
    setup: Setup,
    /// The head reader moves it on too.
    follower: Arc<Mutex<Follower>>,
    published: Arc<Published>,
    health: Health,
    timekeeper: Timekeeper,
    upkeep: Upkeep,
    next_key: NextKey,
    /// Makes the key of a periodic rollover.
    key_maker: Errand<StoredKey>,
    sweep: Sweep,
    chore_failure: Option<LedgerError>,
    started: Instant,
}

impl Ledger {
    /// Fails on a store that is damaged or rolled back, and on keys that cannot be opened. It starts
    /// without signing if the cause can pass or needs an operator's call.
    pub fn start(store: Store, setup: Setup) -> Result<Self> {
        let mut ledger = Self::open(store, setup)?;
        ledger.published.snapshot().epoch.try_keys();
        if let Err(error) = ledger.tick()
            && error.reason() == Reason::KeyUnavailable
        {
            let checked = ledger.published.snapshot().epoch.check_keys();
            checked
                .map_err(LedgerError::from)
                .or_else(wait_if_passing)?;
        }
        Ok(ledger)
    }

    pub(super) fn open(mut store: Store, setup: Setup) -> Result<Self> {
        store.migrate()?;
        let epochs = Epochs {
            custody: setup.new_keys.custody().clone(),
            publication: setup.publication.clone(),
        };
        let follower = Follower::open(&mut store, &setup.head_file, epochs);
        if matches!(follower, Err(LedgerError::RolledBack { .. })) {
            let marked = store.write(|store, row| {
                let seen = Seen::read(&setup.head_file)?;
                let head_check = State::load(store, row)?.check_extends(store, seen);
                stop_replicas_if_rolled_back(store, row, head_check)
            });
            marked.unwrap_or_else(|error| log_unrecorded(&error));
        }
        let follower = follower?;
        Ok(Self {
            timekeeper: Timekeeper::new(&mut store, setup.clock.clone(), setup.accept_clock)?,
            store,
            published: follower.published().clone(),
            follower: Arc::new(follower.into()),
            health: Health::new(setup.clock.wall()),
            upkeep: Upkeep::default(),
            next_key: NextKey::default(),
            key_maker: Errand::default(),
            sweep: Sweep::default(),
            chore_failure: None,
            started: Instant::now(),
            setup,
        })
    }

    pub fn published(&self) -> &Arc<Published> {
        &self.published
    }

    pub fn health(&self) -> &Health {
        &self.health
    }

    /// `location` is that of this ledger's store.
    pub fn head_reader(&self, location: Location) -> HeadReader {
        HeadReader::start(location, self.follower.clone())
    }

    /// Runs `work` on the latest state and commits what it drafts. Only an `Ok` from here lets a
    /// signature out. After an `Err` the commit may still have landed; the next head check finds it.
    pub(super) fn commit<T>(&mut self, work: impl FnOnce(&mut Commit) -> Result<T>) -> Result<T> {
        let committed = self.store.write(|store, row| {
            // With the head locked, nobody can have seen a later one than `row`.
            let mut follower = self.follower.lock();
            follower.follow(store, row)?;
            let before = follower.state().clone();
            drop(follower);
            check_may_sign(row.status)?;
            let mut commit = Commit {
                time: self.timekeeper.next_time(row, before.time)?,
                draft: Draft::after(&before),
                custody: self.setup.new_keys.custody(),
                health: &self.health,
                store,
            };
            let value = work(&mut commit)?;
            let written = commit.draft.write(store)?;
            Ok((value, before, written))
        });
        let (value, before, written) = committed.inspect_err(|error| self.note_failure(error))?;
        if let Some(written) = written {
            log_new_statements(&written);
            self.publish(&before, written)?;
            self.upkeep.wrote(self.started.elapsed());
        }
        self.health.note_progress();
        Ok(value)
    }

    fn publish(&mut self, before: &State, written: Written) -> Result<()> {
        let mut follower = self.follower.lock();
        // The head reader may have found this commit already.
        if follower.state().head != before.head {
            return Ok(());
        }
        let epochs = follower.epochs();
        let advance = epochs.advance(&mut self.store, before, written.state);
        follower.extend(advance, written.append.entries())
    }

    /// What the other replicas must know is in the store before any caller hears of it.
    fn note_failure(&mut self, error: &LedgerError) {
        let recorded = match error {
            LedgerError::RolledBack { .. } => self.record_rollback(),
            LedgerError::Clock(_) => self.record_clock(),
            _ => Ok(()),
        };
        recorded.unwrap_or_else(|error| log_unrecorded(&error));
        if error.reason().stops_signing() {
            self.upkeep.failed();
            self.health.set_blocker(Some(error));
        }
    }

    /// The head is checked again under the lock, as a restore may have caught up since.
    fn record_rollback(&mut self) -> Result<()> {
        self.store.write(|store, row| {
            let head_check = self.follower.lock().follow(store, row);
            stop_replicas_if_rolled_back(store, row, head_check)
        })
    }

    fn record_clock(&mut self) -> Result<()> {
        if !self.timekeeper.has_news() {
            return Ok(());
        }
        self.store.write(|store, row| {
            let mut follower = self.follower.lock();
            follower.follow(store, row)?;
            let logged = follower.state().time;
            drop(follower);
            self.timekeeper.write_record(store, row, logged)
        })
    }

    /// Checks the head and does the upkeep. Returns why a Sign call would fail.
    pub(super) fn tick(&mut self) -> Result<()> {
        let mut warnings = Vec::new();
        let outcome = self.try_tick(&mut warnings);
        if let Err(error) = &outcome {
            self.note_failure(error);
        }
        warnings.extend(self.timekeeper.warning().map(String::from));
        warnings.extend(self.next_key.warning());
        if let Some(failure) = &self.chore_failure {
            warnings.push(format!("upkeep is failing: {failure}"));
        }
        self.health.set_warnings(warnings);
        outcome
    }

    fn try_tick(&mut self, warnings: &mut Vec<String>) -> Result<()> {
        let began = self.setup.clock.wall();
        let (row, state) = self.check_head()?;
        let wall = self.setup.clock.wall_for(row);
        self.health.set_log_time(wall.max(state.time));
        // Even in a store that may not sign, or a restart after its restore would not know of a jump.
        let time = self.timekeeper.next_time(row, state.time);
        let recorded = self.record_clock();
        check_may_sign(row.status)?;
        let time = time?;
        recorded?;
        self.health
            .set_checked_at(row.now.unwrap_or(began).min(wall));
        warnings.extend(clock::behind(wall, state.time).map(|lag| lag.to_string()));

        let periodic = self.setup.policy.periodic_rotates_at(&state.history, time);
        let actions = self.upkeep.tick(Facts {
            now: self.started.elapsed(),
            pin: state.history.pin(),
            is_blocked: self.health.blocker().is_some(),
            chores_are_failing: self.chore_failure.is_some(),
            activation_is_due: state.history.due(time).is_some(),
            periodic_rollover_is_due: periodic.is_some(),
            index_has_full_segment: self.published.index.has_full_segment(),
        });
        for check in actions.checks {
            self.do_check(check)?;
        }
        let epoch = &self.published.snapshot().epoch;
        epoch.check_keys()?;
        epoch.prepare_document();
        self.health.set_blocker(None);
        if let Some(chores) = actions.chores {
            self.do_chores(&chores);
        }
        Ok(())
    }

    fn check_head(&mut self) -> Result<(HeadRow, State)> {
        // Held from before the read, so that it cannot get ahead of what is read.
        let mut follower = self.follower.lock();
        let mut store_size = None;
        let checked = self.store.read(|store, row| {
            store_size = Some(row.head.size);
            follower.follow(store, row)?;
            self.timekeeper.read_record(store)?;
            Ok((row, follower.state().clone()))
        });
        self.health.set_store_size(store_size);
        checked
    }

    fn do_check(&mut self, check: Check) -> Result<()> {
        match check {
            Check::Activate => self.commit(|commit| commit.activate_if_due())?,
            Check::SyncHeadFile => self.sync_head_file()?,
            Check::TryKeys => {
                if !self.published.snapshot().epoch.is_whole() {
                    self.follower.lock().reopen_keys(&mut self.store);
                }
                let snapshot = self.published.snapshot();
                let now = self.started.elapsed();
                self.next_key.check(
                    snapshot.history(),
                    &mut self.store,
                    self.setup.new_keys.custody(),
                    now,
                )?;
            }
            Check::ProbeStore(probe) => {
                self.store.probe(probe)?;
                self.upkeep.wrote(self.started.elapsed());
            }
        }
        Ok(())
    }

    fn do_chores(&mut self, chores: &[Chore]) {
        let mut failure = None;
        for &chore in chores {
            failure = self.do_chore(chore).err().or(failure);
        }
        if let Some(failure) = &failure
            && self.chore_failure.is_none()
        {
            tracing::warn!("upkeep failed, and is tried again: {failure}");
        }
        self.chore_failure = failure;
    }

    fn do_chore(&mut self, chore: Chore) -> Result<()> {
        let history = self.published.snapshot().history().clone();
        match chore {
            Chore::ScheduleRollover => self.schedule_rollover(history)?,
            Chore::FlushIndex => self.published.index.flush(&mut self.store)?,
            Chore::DestroySpentKeys => {
                let new_keys = &self.setup.new_keys;
                let forgotten = new_keys.forget_used(&history);
                let swept = self
                    .sweep
                    .run(&mut self.store, new_keys.custody(), &history)?;
                if forgotten? && swept {
                    self.upkeep.swept(history.pin());
                }
            }
        }
        Ok(())
    }

    fn schedule_rollover(&mut self, history: Arc<History>) -> Result<()> {
        let pin = history.pin();
        let new_keys = self.setup.new_keys.clone();
        let is_remote = new_keys.custody().makes_keys_remotely();
        let make = move || new_keys.one(Occasion::Planned(&history));
        let made = if is_remote {
            self.key_maker.poll(pin, make)?
        } else {
            Some(make()?)
        };
        let Some(new_key) = made else {
            return Ok(());
        };
        let policy = self.setup.policy;
        // Asked again with the head locked, as another replica may have done it.
        self.commit(|commit| {
            let rotates_at = policy.periodic_rotates_at(commit.history(), commit.time);
            match rotates_at.filter(|_| commit.history().pin() == pin) {
                Some(rotates_at) => commit.schedule(new_key, rotates_at, DAEMON),
                None => Ok(()),
            }
        })
    }

    pub(super) fn sync_head_file(&self) -> Result<()> {
        self.follower.lock().sync_head_file()
    }
}

/// A daemon outlasts an outage of its key service, and publishes its log meanwhile.
fn wait_if_passing(error: LedgerError) -> Result<()> {
    if error.of_custody().is_some_and(CustodyError::may_pass) {
        return Ok(());
    }
    Err(error)
}

fn log_new_statements(written: &Written) {
    let history = &written.state.history;
    let statements = history.statements();
    let new = &statements[statements.len() - written.authors.len()..];
    for (signed, caller) in new.iter().zip(&written.authors) {
        tracing::info!(
            action = signed.statement.action.name(),
            caller,
            sequence = signed.statement.sequence,
            pin = %signed.statement.hash(),
            active = %history.active().id,
            "key history changed"
        );
    }
}

/// Marks the store, for the sake of replicas that never saw the lost entries. `head_check` is of `row`,
/// which is locked.
fn stop_replicas_if_rolled_back(
    store: &mut Store,
    row: HeadRow,
    head_check: Result<()>,
) -> Result<()> {
    match (head_check, row.status) {
        (Err(LedgerError::RolledBack { .. }), StoreStatus::Live) => {
            Ok(store.set_status(StoreStatus::Behind)?)
        }
        (Err(LedgerError::RolledBack { .. }), _) => Ok(()),
        (outcome, _) => outcome,
    }
}

fn log_unrecorded(error: &LedgerError) {
    tracing::error!("cannot record in the store why signing has stopped: {error}");
}
