//! What a running ledger does between commits: it checks the head, and carries out what upkeep decides.

use std::sync::Arc;

use pith_signer_core::{caller::DAEMON, history::History};

use super::{
    clock,
    error::Result,
    new_keys::Occasion,
    state::{State, check_may_sign},
    upkeep::{Check, Chore, Facts},
    writer::Ledger,
};
use crate::store::HeadRow;

impl Ledger {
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
}
