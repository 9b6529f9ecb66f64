//! The one writer. It keeps its state equal to the store's, commits drafts, and publishes the result.

use std::{path::PathBuf, sync::Arc, time::Instant};

use pith_signer_core::{key_entry::Publication, log::EntryKind, time::Time};

use super::{
    clock::{Clock, ClockGuard},
    draft::{Draft, Written},
    rollover::Policy,
    snapshot::{Board, Epoch, Snapshot},
    state::{State, check_not_moved, check_standing},
    upkeep::Chores,
    witness::{Seen, Witness},
};
use crate::{
    custody::Custody,
    refusal::{Reason, Refusal},
    store::{HeadRow, Index, Standing, Store},
};

/// Past this many new entries, loading the tree's edge is quicker than hashing them.
const MAX_REPLAY: u64 = 1 << 16;

/// All that a ledger runs with, besides its store.
#[derive(Clone)]
pub struct Setup {
    pub custody: Arc<Custody>,
    pub clock: Arc<dyn Clock>,
    pub policy: Policy,
    pub publication: Publication,
    pub witness: PathBuf,
    pub accept_clock: bool,
}

pub struct Ledger {
    pub(super) store: Store,
    pub(super) view: View,
    pub(super) chores: Chores,
}

/// What this daemon knows of the store.
pub(super) struct View {
    pub setup: Setup,
    pub state: State,
    pub board: Arc<Board>,
    pub witness: Witness,
    seen: Seen,
    guard: ClockGuard,
}

impl Ledger {
    pub fn open(mut store: Store, setup: Setup) -> Result<Self, Refusal> {
        let (row, index) = (
            store.read(|store, row| store.check_statement_count(row).map(|()| row))?,
            Index::default(),
        );
        check_not_moved(row.standing)?;
        let state = State::load(&mut store, row, None)?;
        if let Some(seen) = Seen::read(&setup.witness)? {
            state
                .check_extends(&mut store, seen)
                .inspect_err(|refusal| stop_every_replica(&mut store, refusal))?;
        }
        index.load(&mut store, row.indexed, row.head.size)?;
        let epoch = Epoch::open(
            state.history.clone(),
            &mut store,
            &setup.custody,
            &setup.publication,
        );
        let view = View {
            board: Board::new(
                Snapshot {
                    head: state.head,
                    epoch: epoch.into(),
                },
                index,
            )
            .into(),
            witness: Witness::open(&setup.witness, state.seen())?,
            seen: state.seen(),
            guard: ClockGuard::new(setup.accept_clock),
            state,
            setup,
        };
        Ok(Self {
            store,
            view,
            chores: Chores::default(),
        })
    }

    pub fn board(&self) -> &Arc<Board> {
        &self.view.board
    }

    /// Runs `work` on the latest state and commits what it drafts. Only an `Ok` from here lets a
    /// signature out. After an `Err` the commit may still have landed; the next head check finds it.
    pub fn commit<T>(
        &mut self,
        work: impl FnOnce(&mut Draft) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let view = &mut self.view;
        let committed = self.store.write(|store, row| {
            let time = view.follow(store, row)?;
            let mut draft = Draft::new(store, &view.setup.custody, &view.state, time);
            Ok((work(&mut draft)?, draft.write()?))
        });
        let (value, written) = committed.inspect_err(|refusal| self.note_failure(refusal))?;
        if let Some(Written {
            state,
            append,
            authors,
        }) = written
        {
            let statements =
                &state.history.statements()[self.view.state.history.statements().len()..];
            for (statement, caller) in statements
                .iter()
                .map(|signed| &signed.statement)
                .zip(authors)
            {
                let (action, active) = (statement.action.name(), &state.history.active().id);
                tracing::info!(action, caller, sequence = statement.sequence, pin = %statement.hash(), %active, "key history changed");
            }
            self.view.board.index.extend(append.entries());
            self.view.advance(&mut self.store, state)?;
            self.chores.wrote();
        }
        self.view.board.health.lock().checked_at = Instant::now();
        Ok(value)
    }

    pub(super) fn note_failure(&mut self, refusal: &Refusal) {
        if refusal.reason.stops_signing() {
            self.chores.failed();
            self.set_blocker(Some(refusal.clone()));
        }
        if self.view.board.health.lock().diverged {
            stop_every_replica(&mut self.store, refusal);
        }
    }

    pub(super) fn set_blocker(&self, blocker: Option<Refusal>) {
        let mut health = self.view.board.health.lock();
        let before = std::mem::replace(&mut health.blocker, blocker.clone());
        health.checked_at = Instant::now();
        drop(health);
        match (before.map(|refusal| refusal.reason), blocker) {
            (Some(_), None) => tracing::info!("signing has resumed"),
            (before, Some(now)) if before != Some(now.reason) => {
                tracing::error!(reason = now.reason.name(), "signing has stopped: {now}")
            }
            _ => {}
        }
    }
}

/// Marks a store that has rolled back, for the sake of replicas that never saw the lost entries.
fn stop_every_replica(store: &mut Store, refusal: &Refusal) {
    let mark = |store: &mut Store, row: HeadRow| {
        if row.standing == Standing::Live {
            store.set_standing(Standing::Behind)
        } else {
            Ok(())
        }
    };
    if refusal.reason == Reason::ReadOnly
        && let Err(error) = store.write(mark)
    {
        tracing::error!("cannot mark the store as rolled back: {error}");
    }
}

impl View {
    /// The head check: takes in what other replicas, or an uncertain commit, have added. Returns the
    /// time for the next entry, if there may be one.
    pub fn follow(&mut self, store: &mut Store, row: HeadRow) -> Result<Time, Refusal> {
        if row.head != self.state.head || row.statements != self.state.history.next_sequence() {
            let state = self.catch_up(store, row);
            if state
                .as_ref()
                .is_err_and(|refusal| refusal.reason == Reason::ReadOnly)
            {
                self.board.health.lock().diverged = true;
            }
            self.advance(store, state?)?;
        }
        self.board.health.lock().diverged = false;
        check_standing(row.standing)?;
        self.guard.read(
            self.setup.clock.wall_for(row),
            self.setup.clock.uptime(),
            self.state.time,
        )
    }

    fn catch_up(&self, store: &mut Store, row: HeadRow) -> Result<State, Refusal> {
        let (old, size) = (&self.state, row.head.size);
        if size > old.head.size
            && size - old.head.size <= MAX_REPLAY
            && row.statements >= old.history.next_sequence()
        {
            let (entries, mut tree) = (store.entries(old.head.size..size)?, old.tree.clone());
            entries
                .iter()
                .for_each(|entry| tree.push(entry.leaf_hash(), drop));
            if tree.head() == row.head {
                let state = match entries
                    .iter()
                    .any(|entry| entry.kind == EntryKind::Statement)
                {
                    true => State::load(store, row, Some(&old.history))?,
                    false => State {
                        tree,
                        head: row.head,
                        time: entries[entries.len() - 1].time,
                        history: old.history.clone(),
                    },
                };
                self.board.index.extend(&entries);
                return Ok(state);
            }
        }
        let state = State::load(store, row, None)?;
        state.check_extends(store, self.seen)?;
        self.board.index.load(store, row.indexed, size)?;
        Ok(state)
    }

    fn advance(&mut self, store: &mut Store, state: State) -> Result<(), Refusal> {
        let changed = !Arc::ptr_eq(&state.history, &self.state.history);
        self.state = state;
        self.seen = if changed {
            self.state.seen()
        } else {
            Seen {
                head: self.state.head,
                ..self.seen
            }
        };
        let recorded = self.witness.record(self.seen);
        if changed {
            self.open_epoch(store);
        } else {
            self.board.publish(Snapshot {
                head: self.state.head,
                ..self.board.snapshot()
            });
        }
        recorded
    }

    pub fn open_epoch(&self, store: &mut Store) {
        let epoch = Epoch::open(
            self.state.history.clone(),
            store,
            &self.setup.custody,
            &self.setup.publication,
        );
        self.board.publish(Snapshot {
            head: self.state.head,
            epoch: epoch.into(),
        });
    }
}
