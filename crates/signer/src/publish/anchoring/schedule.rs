//! What replicas know of the calendars, when to ask them again, and what becomes of each stamp.

use std::{collections::BTreeMap, time::Duration};

use pith_signer_core::{
    anchor::Commitment,
    digest::Digest,
    time::{Time, describe},
};
use serde::{Deserialize, Serialize};

use crate::{publish::turns::Shared, store::Duty};

/// About one block.
const UPGRADE_EVERY: Duration = Duration::from_secs(600);
/// Calendars take some hours.
pub const OVERDUE_AFTER: Duration = Duration::from_secs(86_400);
const LOST_AFTER: Duration = Duration::from_secs(7 * 86_400);
pub const MAX_UNSETTLED: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rounds {
    /// The size of the largest stamp, and when it was made.
    pub stamped: Option<(u64, Time)>,
    /// When each stamp that is not settled was made, by its size.
    pub unsettled: BTreeMap<u64, Time>,
    /// The calendar that gave each pending commitment, by its hash.
    pub sources: BTreeMap<Digest, String>,
    /// The size of the largest stamp that is in Bitcoin.
    pub anchored: u64,
    /// For each calendar, what was wrong when it was last asked.
    pub calendars: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Default, PartialEq)]
pub struct AnchorReport {
    /// Each that has been asked, and whether it answered.
    pub calendars: Vec<(String, bool)>,
    pub anchored: u64,
    /// When the oldest stamp past those entries was made.
    pub waiting_since: Option<Time>,
    pub warnings: Vec<String>,
}

/// A stamp that is not settled.
#[derive(Clone, Copy)]
pub struct Progress {
    pub age: Duration,
    pub is_in_bitcoin: bool,
    pub awaits_a_calendar: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Settle,
    Drop,
}

impl Shared for Rounds {
    const DUTY: Duty = Duty::Anchoring;
    const MAX_ROUND: Duration = Duration::from_secs(30);
}

impl Rounds {
    pub fn is_due(&self, size: u64, every: Duration, elapsed: Duration, now: Time) -> bool {
        let has_work = !self.unsettled.is_empty() || self.needs_a_stamp(size, every, now);
        has_work && elapsed >= every.min(UPGRADE_EVERY)
    }

    pub fn needs_a_stamp(&self, size: u64, every: Duration, now: Time) -> bool {
        // One from the future shows that the clock has been set back.
        let is_old = |time: Time| now.since(time) >= every || time.since(now) >= every;
        match self.stamped {
            Some((stamped, time)) => size > stamped && is_old(time),
            None => size > self.anchored,
        }
    }

    /// Only the calendar that gave a commitment may finish it, or a liar could undo another's work.
    /// For a stamp from a mirror, its own word is all that there is.
    pub fn source_of<'a>(&'a self, commitment: &'a Commitment) -> &'a str {
        let recorded = self.sources.get(&commitment.hash());
        recorded
            .unwrap_or(&commitment.calendar)
            .trim_end_matches('/')
    }

    pub fn report<'a>(&self, names: impl Iterator<Item = &'a String>, now: Time) -> AnchorReport {
        let waiting = self.unsettled.range(self.anchored + 1..).next();
        let mut report = AnchorReport {
            anchored: self.anchored,
            waiting_since: waiting.map(|(_, time)| *time),
            ..AnchorReport::default()
        };
        for (name, problem) in names.filter_map(|name| self.calendars.get_key_value(name)) {
            report.calendars.push((name.clone(), problem.is_none()));
            report.warnings.extend(problem.as_ref().map(|problem| {
                format!(
                    "the calendar {name} {problem}; if that lasts, put another in anchors.calendars"
                )
            }));
        }
        if report
            .waiting_since
            .is_some_and(|time| now.since(time) > OVERDUE_AFTER)
        {
            report.warnings.push(format!(
                "no calendar has put a stamp into Bitcoin within {}; anchors.calendars must name calendars, and not pools, which keep nothing",
                describe(OVERDUE_AFTER)
            ));
        }
        report
    }
}

/// For the oldest stamps, in order. The rest wait, as the settled list grows only at its end.
pub fn fates(stamps: &[Progress]) -> Vec<Fate> {
    let is_full = stamps.len() >= MAX_UNSETTLED;
    let fate = |(position, stamp): (usize, &Progress)| {
        let is_overdue = stamp.age > OVERDUE_AFTER || is_full;
        if stamp.is_in_bitcoin {
            return (!stamp.awaits_a_calendar || is_overdue).then_some(Fate::Settle);
        }
        let is_covered = stamps[position..].iter().any(|later| later.is_in_bitcoin);
        ((is_overdue && is_covered) || stamp.age > LOST_AFTER).then_some(Fate::Drop)
    };
    stamps.iter().enumerate().map_while(fate).collect()
}

#[cfg(test)]
mod tests {
    use super::{Fate::*, *};

    fn stamp(hours: u64, is_in_bitcoin: bool, awaits_a_calendar: bool) -> Progress {
        Progress {
            age: Duration::from_secs(hours * 3600),
            is_in_bitcoin,
            awaits_a_calendar,
        }
    }

    #[test]
    fn a_stamp_waits_a_day_for_its_slowest_calendar() {
        assert_eq!(fates(&[stamp(3, true, false)]), [Settle]);
        assert_eq!(fates(&[stamp(3, true, true), stamp(2, true, false)]), []);
        let overdue = [stamp(25, true, true), stamp(2, true, false)];
        assert_eq!(fates(&overdue), [Settle, Settle]);
    }

    #[test]
    fn a_stamp_that_never_reaches_bitcoin_gives_way() {
        assert_eq!(fates(&[stamp(25, false, true), stamp(2, false, true)]), []);
        let covered = [stamp(25, false, true), stamp(2, true, false)];
        assert_eq!(fates(&covered), [Drop, Settle]);
        assert_eq!(fates(&[stamp(170, false, true)]), [Drop]);
    }

    #[test]
    fn an_idle_log_is_not_stamped_again() {
        let hour = Duration::from_secs(3600);
        let then = Time::EPOCH.plus(hour);
        let rounds = Rounds {
            stamped: Some((5, then)),
            ..Rounds::default()
        };
        assert!(!rounds.is_due(5, hour, Duration::MAX, Time::MAX));
        assert!(!rounds.is_due(6, hour, hour / 2, then.plus(hour / 2)));
        assert!(rounds.is_due(6, hour, hour, then.plus(hour)));
    }
}
