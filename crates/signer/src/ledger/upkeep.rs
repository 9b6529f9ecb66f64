//! Decides what the ledger does between commits, so that an idle daemon still rolls over, destroys
//! spent keys and tells the truth about its health. It takes facts and returns actions.

use std::time::Duration;

use pith_signer_core::digest::Digest;

use crate::store::Probe;

pub const TICK: Duration = Duration::from_millis(200);
/// An idle daemon learns within this time that its disk has filled.
const PROBE_EVERY: Duration = Duration::from_secs(5);
/// Between tries to open the keys, syncs of the `head` file, and tries of a chore that failed.
const SLOW_TICK: Duration = Duration::from_secs(1);

/// Times are on a clock that never goes back.
#[derive(Default)]
pub struct Upkeep {
    /// `None` until a write has worked, and again after one has failed.
    last_write: Option<Duration>,
    last_slow_tick: Option<Duration>,
    /// The pin of the history that spent keys were last destroyed for.
    swept: Option<Digest>,
}

/// What the ledger knows after a head check.
#[derive(Clone, Copy)]
pub struct Facts {
    pub now: Duration,
    pub pin: Digest,
    pub is_blocked: bool,
    pub chores_are_failing: bool,
    pub activation_is_due: bool,
    pub periodic_rollover_is_due: bool,
    pub index_has_full_segment: bool,
}

/// If one fails, signing stops and the rest of the tick is left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Check {
    Activate,
    SyncHeadFile,
    TryKeys,
    ProbeStore(Probe),
}

/// If one fails, that is a warning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chore {
    ScheduleRollover,
    FlushIndex,
    DestroySpentKeys,
}

pub struct Actions {
    pub checks: Vec<Check>,
    /// `None` while chores that failed wait for their next try.
    pub chores: Option<Vec<Chore>>,
}

impl Upkeep {
    pub fn tick(&mut self, facts: Facts) -> Actions {
        let has_passed = |interval, last: Option<Duration>| {
            last.is_none_or(|last| facts.now.saturating_sub(last) >= interval)
        };
        let is_slow_tick = has_passed(SLOW_TICK, self.last_slow_tick);
        if is_slow_tick {
            self.last_slow_tick = Some(facts.now);
        }
        let mut checks = Vec::new();
        let is_thorough = is_slow_tick || facts.is_blocked;
        // First, so that an activation finds the next key open, and knows if it is failing.
        if is_thorough {
            checks.push(Check::TryKeys);
        }
        if facts.activation_is_due {
            checks.push(Check::Activate);
        }
        if is_thorough {
            checks.push(Check::SyncHeadFile);
        }
        // An activation is a write too.
        if has_passed(PROBE_EVERY, self.last_write) && !facts.activation_is_due {
            checks.push(Check::ProbeStore(match self.last_write {
                Some(_) => Probe::Light,
                None => Probe::Heavy,
            }));
        }
        let chores_may_run = is_slow_tick || !facts.chores_are_failing;
        Actions {
            checks,
            chores: chores_may_run.then(|| self.chores(facts)),
        }
    }

    fn chores(&self, facts: Facts) -> Vec<Chore> {
        let mut chores = Vec::new();
        if facts.periodic_rollover_is_due {
            chores.push(Chore::ScheduleRollover);
        }
        if facts.index_has_full_segment {
            chores.push(Chore::FlushIndex);
        }
        if self.swept != Some(facts.pin) || facts.activation_is_due {
            chores.push(Chore::DestroySpentKeys);
        }
        chores
    }

    pub fn wrote(&mut self, now: Duration) {
        self.last_write = Some(now);
    }

    pub fn failed(&mut self) {
        self.last_write = None;
    }

    pub fn swept(&mut self, pin: Digest) {
        self.swept = Some(pin);
    }
}

#[cfg(test)]
mod tests {
    use super::{Check::*, Chore::*, *};

    fn quiet(now: Duration) -> Facts {
        Facts {
            now,
            pin: Digest::of("pin"),
            is_blocked: false,
            chores_are_failing: false,
            activation_is_due: false,
            periodic_rollover_is_due: false,
            index_has_full_segment: false,
        }
    }

    /// After a first tick at time zero, all of whose actions worked.
    fn started() -> Upkeep {
        let mut upkeep = Upkeep::default();
        let first = upkeep.tick(quiet(Duration::ZERO));
        assert_eq!(
            first.checks,
            [TryKeys, SyncHeadFile, ProbeStore(Probe::Heavy)]
        );
        assert_eq!(first.chores.unwrap(), [DestroySpentKeys]);
        upkeep.wrote(Duration::ZERO);
        upkeep.swept(Digest::of("pin"));
        upkeep
    }

    #[test]
    fn an_idle_daemon_checks_its_keys_each_second_and_writes_every_five() {
        let mut upkeep = started();
        for tick in 1..=25 {
            let actions = upkeep.tick(quiet(TICK * tick));
            assert_eq!(actions.checks.contains(&TryKeys), tick % 5 == 0);
            assert_eq!(
                actions.checks.contains(&ProbeStore(Probe::Light)),
                tick == 25
            );
            assert_eq!(actions.chores.unwrap(), []);
        }
    }

    #[test]
    fn a_blocked_daemon_tries_everything_at_every_tick() {
        let mut upkeep = started();
        upkeep.failed();
        let facts = Facts {
            is_blocked: true,
            ..quiet(TICK)
        };
        let checks = upkeep.tick(facts).checks;
        assert_eq!(checks, [TryKeys, SyncHeadFile, ProbeStore(Probe::Heavy)]);
    }

    #[test]
    fn an_activation_destroys_the_old_key_in_the_same_tick() {
        let actions = started().tick(Facts {
            activation_is_due: true,
            ..quiet(TICK)
        });
        assert_eq!(actions.checks, [Activate]);
        assert_eq!(actions.chores.unwrap(), [DestroySpentKeys]);
    }

    #[test]
    fn chores_that_fail_are_tried_once_a_second() {
        let mut upkeep = started();
        let failing = |now| Facts {
            chores_are_failing: true,
            periodic_rollover_is_due: true,
            index_has_full_segment: true,
            ..quiet(now)
        };
        assert_eq!(upkeep.tick(failing(TICK)).chores, None);
        let chores = upkeep.tick(failing(SLOW_TICK)).chores;
        assert_eq!(chores.unwrap(), [ScheduleRollover, FlushIndex]);
    }
}
