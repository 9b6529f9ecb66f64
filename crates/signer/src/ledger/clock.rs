//! The clock, and the guard against one that jumps forward: log time can never come back.

use std::time::{Duration, SystemTime};

use pith_signer_core::time::{Time, describe};
use rustix::time::{ClockId, clock_gettime};

use crate::store::HeadRow;

pub const MAX_STEP: Duration = Duration::from_secs(3600);
/// A second short of a common year, so that a clock that is set to the wrong year is always caught.
const MAX_DOWNTIME: Duration = Duration::from_secs(365 * 86_400 - 1);
const MAX_QUIET_LAG: Duration = Duration::from_secs(5);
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
        Time::EPOCH.plus(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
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
    #[error("the clock has stepped forward by {}, to {wall}; {REMEDY}", describe(*by))]
    Stepped { by: Duration, wall: Time },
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

/// Decides from readings that it is given, and reads no clock itself.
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
    pub fn read(&mut self, wall: Time, uptime: Duration, logged: Time) -> Result<Time, ClockJump> {
        let expected = self.believed.map(|(then, uptime_then)| {
            let elapsed = uptime.saturating_sub(uptime_then);
            then.plus(elapsed).max(logged)
        });
        let by = wall.since(expected.unwrap_or(logged));
        if expected.is_some() && by > MAX_STEP {
            return Err(ClockJump::Stepped { by, wall });
        }
        if expected.is_none() && by > MAX_DOWNTIME && !self.accept_first {
            return Err(ClockJump::PastTheLog { by, wall });
        }
        if expected.is_none_or(|expected| wall > expected) {
            self.believed = Some((wall.max(logged), uptime));
        }
        Ok(wall.max(logged))
    }
}

pub fn behind(wall: Time, logged: Time) -> Option<ClockBehind> {
    let lag = logged.since(wall);
    (lag > MAX_QUIET_LAG).then_some(ClockBehind { lag, logged })
}
