//! The ledger of a running daemon. It owns the connection that writes, commits drafts on it, and
//! carries out what upkeep decides.

use std::{path::PathBuf, sync::Arc, time::Instant};

use parking_lot::Mutex;
use pith_signer_core::{caller::DAEMON, key_entry::Publication, time::Time};

use super::{
    clock::{self, Clock, ClockGuard},
    commit::Commit,
    draft::{Draft, Written},
    error::{LedgerError, Result},
    follower::{Epochs, Follower},
    head_reader::HeadReader,
    health::Health,
    rollover::Policy,
    state::{State, check_may_sign},
    sweep::destroy_spent_keys,
    upkeep::{Check, Chore, Facts, Upkeep},
};
use crate::{
    custody::Custody,
    publish::Published,
    reason::Reason,
    store::{HeadRow, Location, Store, StoreError, StoreStatus},
};

/// All that a ledger runs with, besides its store.
#[derive(Clone)]
pub struct Setup {
    pub custody: Arc<Custody>,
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
    guard: ClockGuard,
    upkeep: Upkeep,
    chore_failure: Option<LedgerError>,
    started: Instant,
}

impl Ledger {
    /// Fails on a store that is damaged or rolled back, and on keys that cannot be opened. It starts
    /// without signing if the cause can pass or needs an operator's call.
    pub fn start(store: Store, setup: Setup) -> Result<Self> {
        let mut ledger = Self::open(store, setup)?;
        if let Err(error) = ledger.tick()
            && error.reason() == Reason::KeyUnavailable
        {
            ledger.published.snapshot().epoch.check_keys()?;
        }
        Ok(ledger)
    }

    pub(super) fn open(mut store: Store, setup: Setup) -> Result<Self> {
        store.migrate()?;
        let epochs = Epochs {
            custody: setup.custody.clone(),
            publication: setup.publication.clone(),
        };
        let follower = Follower::open(&mut store, &setup.head_file, epochs)
            .inspect_err(|error| stop_every_replica(&mut store, error))?;
        Ok(Self {
            store,
            published: follower.published().clone(),
            follower: Arc::new(follower.into()),
            health: Health::new(),
            guard: ClockGuard::new(setup.accept_clock),
            upkeep: Upkeep::default(),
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
            let mut commit = Commit {
                time: next_time(&mut self.guard, &*self.setup.clock, row, &before)?,
                draft: Draft::after(&before),
                custody: &self.setup.custody,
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

    fn note_failure(&mut self, error: &LedgerError) {
        if error.reason().stops_signing() {
            self.upkeep.failed();
            self.health.set_blocker(Some(error));
        }
        stop_every_replica(&mut self.store, error);
    }

    /// Checks the head and does the upkeep. Returns why a Sign call would fail.
    pub(super) fn tick(&mut self) -> Result<()> {
        let mut warnings = Vec::new();
        let outcome = self.try_tick(&mut warnings);
        if let Err(error) = &outcome {
            self.note_failure(error);
        }
        if let Some(failure) = &self.chore_failure {
            warnings.push(format!("upkeep is failing: {failure}"));
        }
        self.health.set_warnings(warnings);
        outcome
    }

    fn try_tick(&mut self, warnings: &mut Vec<String>) -> Result<()> {
        // Held from before the read, so that it cannot get ahead of what is read.
        let mut follower = self.follower.lock();
        let row = self
            .store
            .read(|store, row| follower.follow(store, row).map(|()| row))?;
        let state = follower.state().clone();
        drop(follower);
        let time = next_time(&mut self.guard, &*self.setup.clock, row, &state)?;
        let lag = clock::behind(self.setup.clock.wall_for(row), state.time);
        warnings.extend(lag.map(|lag| lag.to_string()));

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
        self.health.set_blocker(None);
        if let Some(chores) = actions.chores {
            self.do_chores(&chores);
        }
        Ok(())
    }

    fn do_check(&mut self, check: Check) -> Result<()> {
        match check {
            Check::Activate => self.commit(|commit| commit.activate_if_due())?,
            Check::SyncHeadFile => self.sync_head_file()?,
            Check::TryKeys => {
                if !self.published.snapshot().epoch.has_both_keys() {
                    self.follower.lock().reopen_keys(&mut self.store);
                }
                self.published.snapshot().epoch.check_keys()?;
            }
            Check::ProbeStore => {
                self.store.probe()?;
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
        let policy = self.setup.policy;
        match chore {
            // Asked again with the head locked, as another replica may have done it.
            Chore::ScheduleRollover => self.commit(|commit| {
                match policy.periodic_rotates_at(commit.history(), commit.time) {
                    Some(rotates_at) => commit.schedule(rotates_at, DAEMON),
                    None => Ok(()),
                }
            })?,
            Chore::FlushIndex => self.published.index.flush(&mut self.store)?,
            Chore::DestroySpentKeys => {
                let history = self.published.snapshot().history().clone();
                if destroy_spent_keys(&mut self.store, &self.setup.custody, &history)? {
                    self.upkeep.swept(history.pin());
                }
            }
        }
        Ok(())
    }

    pub(super) fn sync_head_file(&self) -> Result<()> {
        self.follower.lock().sync_head_file()
    }
}

/// The time for the next entry, if there may be one.
fn next_time(
    guard: &mut ClockGuard,
    clock: &dyn Clock,
    row: HeadRow,
    state: &State,
) -> Result<Time> {
    check_may_sign(row.status)?;
    Ok(guard.read(clock.wall_for(row), clock.uptime(), state.time)?)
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

/// Marks a store that has rolled back, for the sake of replicas that never saw the lost entries.
fn stop_every_replica(store: &mut Store, error: &LedgerError) {
    if !matches!(error, LedgerError::RolledBack { .. }) {
        return;
    }
    let marked = store.write::<_, StoreError>(|store, row| match row.status {
        StoreStatus::Live => store.set_status(StoreStatus::Behind),
        StoreStatus::Behind | StoreStatus::Moved => Ok(()),
    });
    if let Err(error) = marked {
        tracing::error!("cannot mark the store as rolled back: {error}");
    }
}
