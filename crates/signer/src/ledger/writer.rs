//! The ledger of a running daemon. It owns the connection that writes, and commits drafts on it.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pith_signer_core::key_entry::Publication;

use super::{
    batch::{self, Logged},
    clock::Clock,
    commit::Commit,
    draft::{Draft, Written},
    errand::Errand,
    error::{LedgerError, Result},
    follower::{Epochs, Follower},
    head_file::Seen,
    head_reader::HeadReader,
    health::Health,
    inbox::Inbox,
    new_keys::NewKeys,
    next_key::NextKey,
    rollover::Policy,
    state::{State, check_may_sign},
    sweep::Sweep,
    timekeeper::Timekeeper,
    upkeep::Upkeep,
};
use crate::{
    custody::CustodyError,
    publish::Published,
    reason::Reason,
    store::{HeadRow, Location, Store, StoreStatus, StoredKey},
};

/// Calls that came during a wait for the head need not wait for it again. But they then bear the
/// commit's time, which may be from the start of that wait.
const MAX_LATE_JOIN: Duration = Duration::from_millis(25);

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
    pub(super) store: Store,
    pub(super) setup: Setup,
    /// The head reader moves it on too.
    pub(super) follower: Arc<Mutex<Follower>>,
    pub(super) published: Arc<Published>,
    pub(super) health: Health,
    pub(super) timekeeper: Timekeeper,
    pub(super) upkeep: Upkeep,
    pub(super) next_key: NextKey,
    /// Makes the key of a periodic rollover.
    pub(super) key_maker: Errand<StoredKey>,
    pub(super) sweep: Sweep,
    pub(super) chore_failure: Option<LedgerError>,
    pub(super) started: Instant,
    /// Whether the last commit under the lock found nothing new from another replica.
    is_alone: bool,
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
            is_alone: false,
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

    /// Commits the batches in the inbox. Only an `Ok` from here lets a signature out.
    pub(super) fn log(&mut self, inbox: &mut Inbox) -> Result<Vec<Logged>> {
        if let Some(logged) = self.log_at_once(inbox)? {
            return Ok(logged);
        }
        let began = Instant::now();
        self.commit(|commit| {
            if began.elapsed() < MAX_LATE_JOIN {
                inbox.take_queued();
            }
            batch::log_all(commit, inbox.batches())
        })
    }

    /// Takes it that the store is as it was last seen, and lets the store check that. `None` if it is
    /// not, or if that is unlikely, or if a rollover may be due.
    fn log_at_once(&mut self, inbox: &Inbox) -> Result<Option<Vec<Logged>>> {
        let Some(clock) = self.timekeeper.estimate().filter(|_| self.is_alone) else {
            return Ok(None);
        };
        let before = self.follower.lock().state().clone();
        if before.history.due(clock.end.max(before.time)).is_some() {
            return Ok(None);
        }
        let mut draft = Draft::after(&before);
        let logged = batch::add_all(&mut draft, clock.start.max(before.time), inbox.batches());
        let committed = draft.commit_at_once(&mut self.store, clock);
        let committed = committed.map_err(LedgerError::from);
        let Some(written) = committed.inspect_err(|error| self.note_failure(error))? else {
            return Ok(None);
        };
        self.publish(&before, written)?;
        self.health.note_progress();
        Ok(Some(logged))
    }

    /// Runs `work` on the latest state, with the head locked, and commits what it drafts. After an `Err`
    /// the commit may still have landed; the next head check finds it.
    pub(super) fn commit<T>(&mut self, work: impl FnOnce(&mut Commit) -> Result<T>) -> Result<T> {
        let known_size = self.follower.lock().state().head.size;
        let committed = self.store.write_after(known_size, |store, row, ahead| {
            self.is_alone = row.head.size == known_size;
            // With the head locked, nobody can have seen a later one than `row`.
            let mut follower = self.follower.lock();
            follower.follow_with(store, row, ahead)?;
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
            let written = commit.draft.write_last(store)?;
            Ok((value, before, written))
        });
        let (value, before, written) = committed.inspect_err(|error| self.note_failure(error))?;
        if let Some(written) = written {
            log_new_statements(&written);
            self.publish(&before, written)?;
        }
        self.health.note_progress();
        Ok(value)
    }

    fn publish(&mut self, before: &State, written: Written) -> Result<()> {
        self.upkeep.wrote(self.started.elapsed());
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
    pub(super) fn note_failure(&mut self, error: &LedgerError) {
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

    pub(super) fn record_clock(&mut self) -> Result<()> {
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
