//! What the ledger does between commits, so that an idle daemon still rolls over, destroys spent
//! keys, follows its replicas and tells the truth about its health.

use std::time::{Duration, Instant};

use pith_signer_core::{caller::DAEMON, digest::Digest, public_key::PublicKey, time::Time};

use super::{clock, ledger::Ledger};
use crate::refusal::Refusal;

pub const TICK: Duration = Duration::from_millis(200);
/// An idle daemon learns within this time that its disk has filled.
const PROBE_EVERY: Duration = Duration::from_secs(5);
/// Between checks of the keys, syncs of the witness, and tries of a chore that failed.
const SLOW_TICK: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Chores {
    /// `None` until a write has worked, and again after one has failed.
    last_write: Option<Instant>,
    last_slow_tick: Option<Instant>,
    /// The pin of the history that spent keys were last destroyed for.
    swept: Option<Digest>,
    chore_failure: Option<Refusal>,
}

impl Chores {
    pub fn wrote(&mut self) {
        self.last_write = Some(Instant::now());
    }

    pub fn failed(&mut self) {
        self.last_write = None;
    }
}

impl Ledger {
    /// Returns why a Sign call would fail.
    pub fn tick(&mut self) -> Result<(), Refusal> {
        let blocked = self.view.board.health.lock().blocker.is_some();
        let slow = self
            .chores
            .last_slow_tick
            .is_none_or(|last| last.elapsed() >= SLOW_TICK);
        if slow {
            self.chores.last_slow_tick = Some(Instant::now());
        }
        let mut warnings = Vec::new();
        let outcome = self.check(slow || blocked, &mut warnings);
        match &outcome {
            Err(refusal) => self.note_failure(refusal),
            Ok(now) => {
                self.set_blocker(None);
                if slow || self.chores.chore_failure.is_none() {
                    let failure = self.do_chores(*now).err();
                    if let (Some(failure), None) = (&failure, &self.chores.chore_failure) {
                        tracing::warn!("upkeep failed, and is tried again: {failure}");
                    }
                    self.chores.chore_failure = failure;
                }
            }
        }
        warnings.extend(
            self.chores
                .chore_failure
                .iter()
                .map(|failure| format!("upkeep is failing: {failure}")),
        );
        self.view.board.health.lock().warnings = warnings;
        outcome.map(drop)
    }

    fn check(&mut self, thoroughly: bool, warnings: &mut Vec<String>) -> Result<Time, Refusal> {
        let view = &mut self.view;
        let now = self.store.read(|store, row| {
            let now = view.follow(store, row)?;
            warnings.extend(clock::behind(
                view.setup.clock.wall_for(row),
                view.state.time,
            ));
            Ok::<_, Refusal>(now)
        })?;
        if self.view.state.history.due(now).is_some() {
            self.commit(|draft| draft.activate_if_due())?;
        }
        if thoroughly {
            self.view.witness.sync()?;
            let epoch = self.view.board.snapshot().epoch;
            if epoch.signer.is_err() || epoch.log_signer.is_err() {
                self.view.open_epoch(&mut self.store);
            }
            self.view.board.snapshot().epoch.check()?;
        }
        if self
            .chores
            .last_write
            .is_none_or(|last| last.elapsed() >= PROBE_EVERY)
        {
            self.store.probe()?;
            self.chores.wrote();
        }
        Ok(now)
    }

    /// None of these stops signing if it fails.
    fn do_chores(&mut self, now: Time) -> Result<(), Refusal> {
        let policy = self.view.setup.policy;
        let mut scheduled = Ok(());
        if policy
            .periodic_rotates_at(&self.view.state.history, now)
            .is_some()
        {
            scheduled =
                self.commit(
                    |draft| match policy.periodic_rotates_at(&draft.history, draft.time) {
                        Some(rotates_at) => draft.schedule(rotates_at, DAEMON),
                        None => Ok(()),
                    },
                );
        }
        let mut indexed = Ok(());
        if self.view.board.index.has_full_segment() {
            indexed = self.view.board.index.flush(&mut self.store);
        }
        self.sweep().and(scheduled).and(indexed)
    }

    /// Destroys each private key that committed history shows to have no further use. A key that the
    /// history does not name is kept: another replica may just have scheduled it.
    fn sweep(&mut self) -> Result<(), Refusal> {
        let history = self.view.state.history.clone();
        if self.chores.swept == Some(history.pin()) {
            return Ok(());
        }
        let is_spent = |public: PublicKey| match history.keys().by_fingerprint(public.fingerprint())
        {
            Some(key) => key.is_spent(),
            None => public != history.log_key() && history.log_keys().contains(&public),
        };
        let mut kept = Ok(());
        for key in self.store.keys()?.iter().filter(|key| is_spent(key.public)) {
            match self.view.setup.custody.destroy(key) {
                Ok(()) => self.store.write(|store, _| store.delete_key(key.public))?,
                Err(refusal) => {
                    kept = Err(refusal.reason.because(format_args!(
                        "cannot destroy the spent key {}: {refusal}",
                        key.public.fingerprint()
                    )));
                    continue;
                }
            }
            tracing::info!(fingerprint = %key.public.fingerprint(), "destroyed a spent private key");
        }
        if self.store.scrub()? && kept.is_ok() {
            self.chores.swept = Some(history.pin());
        }
        kept
    }
}
