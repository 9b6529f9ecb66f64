//! The clock, and the guard against one that jumps forward: log time can never come back.

use std::{
    mem,
    time::{Duration, SystemTime},
};

use pith_signer_core::time::{Time, describe};
use rustix::time::{ClockId, clock_gettime};

use crate::store::{ClockRecord, HeadRow, Jump};

pub const MAX_STEP: Duration = Duration::from_secs(3600);
/// A second short of a common year, so that a clock that is set to the wrong year is always caught.
const MAX_DOWNTIME: Duration = Duration::from_secs(365 * 86_400 - 1);
const MAX_QUIET_LAG: Duration = Duration::from_secs(5);
/// While a jump lasts, so that the time which passes meanwhile is not later taken for a part of it.
const RECORD_JUMP_EVERY: Duration = Duration::from_secs(60);
const REMEDY: &str = "correct it, or if it is right start signerd again with --accept-clock";

pub trait Clock: Send + Sync {
    fn wall(&self) -> Time;

    /// Time that nobody can set, and that goes on while the machine sleeps.
    fn uptime(&self) -> Duration;

    /// Replicas take time from the database, so that they agree on it.
    fn wall_for(&self, row: HeadRow) -> Time {
        row.now.unwrap_or_else(|| self.wall())
    }
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn wall(&self) -> Time {
        Time::of(SystemTime::now())
    }

    fn uptime(&self) -> Duration {
        clock_gettime(ClockId::Boottime)
            .try_into()
            .unwrap_or_default()
    }
}

/// A daemon says this in its log and its status, where no command can add the remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ClockJump {
    #[error("the clock has stepped forward by {}, to {wall}; {REMEDY}", describe(wall.since(*expected)))]
    Stepped { expected: Time, wall: Time },
    #[error("the clock is past the last log entry by {}, to {wall}; {REMEDY}", describe(*by))]
    PastTheLog { by: Duration, wall: Time },
}

/// A warning.
#[derive(Debug, thiserror::Error)]
#[error("the clock is {} behind the log; signing goes on at {logged} until it catches up", describe(*lag))]
pub struct ClockBehind {
    lag: Duration,
    logged: Time,
}

/// Both clocks, at one moment.
#[derive(Clone, Copy)]
pub struct Reading {
    pub wall: Time,
    uptime: Duration,
}

/// Decides from readings that it is given, and reads no clock itself.
pub struct ClockGuard {
    belief: Option<Belief>,
    accept_first: bool,
    /// The reading that `accept_first` let through, until the store's record has it.
    accepted: Option<Time>,
    /// The clock has been far behind the log since the start, as at a boot before it is set. A step
    /// may then be its correction, so it is refused but not recorded.
    is_unset: bool,
}

#[derive(Clone, Copy)]
struct Belief {
    /// The reading that is furthest ahead of uptime, of those that were believed.
    reading: Reading,
    /// The guard has counted time itself since then, so it knows better than a record of a later jump.
    since: Time,
}

pub struct Judgement {
    /// For the next entry.
    pub time: Result<Time, ClockJump>,
    /// What the store's record should become, if it should change.
    pub record: Option<ClockRecord>,
}

impl Reading {
    pub fn take(clock: &dyn Clock, row: HeadRow) -> Self {
        Self {
            wall: clock.wall_for(row),
            uptime: clock.uptime(),
        }
    }
}

impl ClockGuard {
    /// With `accept_first`, the first reading is believed whatever it is.
    pub fn new(accept_first: bool) -> Self {
        Self {
            belief: None,
            accept_first,
            accepted: None,
            is_unset: false,
        }
    }

    /// `logged` is the time of the log's last entry.
    pub fn judge(&mut self, reading: Reading, logged: Time, record: ClockRecord) -> Judgement {
        let wall = reading.wall;
        // One that the clock has since gone back from was trusted by mistake.
        let trusted = record.trusted.filter(|trusted| *trusted <= wall);
        let reached = logged.max(trusted.unwrap_or(logged));
        if mem::take(&mut self.accept_first) {
            self.accepted = Some(wall);
            self.believe(wall, reading, Time::EPOCH);
        }
        if let Some(jump) = record.jump
            && self.has_missed(jump, wall, reached)
        {
            let expected = jump.expected.plus(wall.since(jump.jumped_to));
            self.believe(expected, reading, jump.expected);
        }
        let checked = self.check(reading, reached);
        Judgement {
            record: self.amend(record, wall, &checked),
            time: checked.map(|()| wall.max(logged)),
        }
    }

    fn believe(&mut self, wall: Time, at: Reading, since: Time) {
        let reading = Reading { wall, ..at };
        self.belief = Some(Belief { reading, since });
    }

    /// Whether the jump still holds, and came before this guard's first reading. Nobody knows how long
    /// the daemons were down, so the clock counts as corrected once it is back by over half the jump.
    fn has_missed(&self, jump: Jump, wall: Time, reached: Time) -> bool {
        let half = jump.jumped_to.since(jump.expected) / 2;
        let halfway = jump.expected.plus(half.max(MAX_STEP));
        let still_holds = wall > halfway && reached <= halfway;
        still_holds && self.belief.is_none_or(|belief| belief.since > halfway)
    }

    /// `reached` is a time that is known to have come.
    fn check(&mut self, reading: Reading, reached: Time) -> Result<(), ClockJump> {
        let wall = reading.wall;
        let Some(belief) = self.belief else {
            let by = wall.since(reached);
            if by > MAX_DOWNTIME {
                return Err(ClockJump::PastTheLog { by, wall });
            }
            self.believe(wall.max(reached), reading, wall);
            self.is_unset = reached.since(wall) > MAX_STEP;
            return Ok(());
        };
        let elapsed = reading.uptime.saturating_sub(belief.reading.uptime);
        let expected = belief.reading.wall.plus(elapsed).max(reached);
        if wall.since(expected) > MAX_STEP {
            return Err(ClockJump::Stepped { expected, wall });
        }
        self.is_unset &= expected.since(wall) > MAX_STEP;
        if wall >= expected {
            self.believe(wall, reading, belief.since);
        }
        Ok(())
    }

    fn amend(
        &mut self,
        record: ClockRecord,
        wall: Time,
        checked: &Result<(), ClockJump>,
    ) -> Option<ClockRecord> {
        let is_recorded = |accepted: &mut Time| record.trusted >= Some(*accepted);
        self.accepted.take_if(is_recorded);
        match *checked {
            Ok(()) if record.jump.is_none() && self.accepted.is_none() => None,
            Ok(()) => Some(ClockRecord {
                trusted: self.accepted.max(Some(wall)),
                jump: None,
            }),
            Err(ClockJump::Stepped { .. }) if self.is_unset => None,
            Err(ClockJump::Stepped { expected, wall }) => {
                let is_recent = |jump: Jump| {
                    jump.jumped_to <= wall && wall.since(jump.jumped_to) < RECORD_JUMP_EVERY
                };
                let jump = Some(Jump {
                    expected,
                    jumped_to: wall,
                });
                (!record.jump.is_some_and(is_recent)).then_some(ClockRecord { jump, ..record })
            }
            // Every start finds this from the log alone.
            Err(ClockJump::PastTheLog { .. }) => None,
        }
    }
}

pub fn behind(wall: Time, logged: Time) -> Option<ClockBehind> {
    let lag = logged.since(wall);
    (lag > MAX_QUIET_LAG).then_some(ClockBehind { lag, logged })
}
