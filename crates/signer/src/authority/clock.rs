//! The clock, and the guard against one that jumps forward: log time can never come back.

use std::time::{Duration, SystemTime};

use pith_signer_core::time::{Time, describe};
use rustix::time::{ClockId, clock_gettime};

use crate::{
    refusal::{Refusal, refuse},
    store::HeadRow,
};

pub const MAX_STEP: Duration = Duration::from_secs(3600);
/// A second short of a common year, so that a clock that is set to the wrong year is always caught.
const MAX_DOWNTIME: Duration = Duration::from_secs(365 * 86_400 - 1);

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
        Time::EPOCH.plus(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
    }

    fn uptime(&self) -> Duration {
        clock_gettime(ClockId::Boottime)
            .try_into()
            .unwrap_or_default()
    }
}

pub struct ClockGuard {
    /// The reading that is furthest ahead of uptime, of those that were believed.
    believed: Option<(Time, Duration)>,
    accept_first: bool,
}

impl ClockGuard {
    /// With `accept_first`, the first reading is believed whatever it is.
    pub fn new(accept_first: bool) -> Self {
        Self {
            believed: None,
            accept_first,
        }
    }

    /// The time for the next entry, in a log whose last entry is at `logged`.
    pub fn read(&mut self, wall: Time, uptime: Duration, logged: Time) -> Result<Time, Refusal> {
        let expected = self
            .believed
            .map(|(then, at)| then.plus(uptime.saturating_sub(at)).max(logged));
        let (ahead, limit, what) = match expected {
            Some(expected) => (wall.since(expected), MAX_STEP, "has stepped forward by"),
            None if self.accept_first => (Duration::ZERO, MAX_STEP, ""),
            None => (
                wall.since(logged),
                MAX_DOWNTIME,
                "is past the last log entry by",
            ),
        };
        if ahead > limit {
            refuse!(
                ClockJumped,
                "the clock {what} {}, to {wall}; correct it, or if it is right start signerd again with --accept-clock",
                describe(ahead)
            );
        }
        if expected.is_none_or(|expected| wall > expected) {
            self.believed = Some((wall.max(logged), uptime));
        }
        Ok(wall.max(logged))
    }
}

/// A warning for a clock that is behind the log.
pub fn behind(wall: Time, logged: Time) -> Option<String> {
    let lag = logged.since(wall);
    (lag > Duration::from_secs(5)).then(|| {
        format!(
            "the clock is {} behind the log; signing goes on at {logged} until it catches up",
            describe(lag)
        )
    })
}
