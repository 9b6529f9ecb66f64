//! Places each key's window on one time axis, in percent of its width.

use pith_signer_core::{
    history::{History, Key},
    time::Time,
};

/// The axis goes on a little past the last moment that matters, so that an open window looks open.
const LAST_MOMENT_AT: f64 = 88.0;
const NARROWEST: f64 = 0.8;

pub struct Axis {
    pub start: Time,
    pub end: Time,
}

pub struct Bar {
    pub x: f64,
    pub width: f64,
}

impl Axis {
    pub fn new(history: &History, now: Time) -> Self {
        let start = history.statements()[0].statement.time;
        let rotates_at = history.active().rotates_at.unwrap_or(now);
        let last_moment = rotates_at.max(now).max(history.last().time);
        Self {
            start,
            end: last_moment.max(start.next()),
        }
    }

    pub fn position(&self, time: Time) -> f64 {
        let share = time.since(self.start).as_secs_f64() / self.end.since(self.start).as_secs_f64();
        (share * LAST_MOMENT_AT * 10.0).round() / 10.0
    }

    /// `None` for a cancelled key, which has no window.
    pub fn bar(&self, key: &Key) -> Option<Bar> {
        let x = self.position(key.activates_at.or(key.took_over_at)?);
        let end = key.rotates_at.map_or(100.0, |end| self.position(end));
        let width = (end - x).max(NARROWEST);
        Some(Bar { x, width })
    }
}
