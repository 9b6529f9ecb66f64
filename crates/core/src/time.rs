//! Instants with microsecond precision, and times and durations as people type them.

use std::{fmt, str::FromStr, time::Duration};

use jiff::{Timestamp, civil};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::text::excerpt;

/// Microseconds since 1970, up to the year 9998. Its text is the registry's: UTC, six decimals, `Z`.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr,
)]
pub struct Time(i64);

#[derive(Debug, thiserror::Error)]
pub enum TimeError {
    #[error(
        "`{0}` has no time zone, so it is ambiguous; add Z for UTC, or an offset such as +02:00"
    )]
    NoZone(String),
    #[error("`{0}` is not a time from 1970 on; write it like 2027-01-15 or 2027-01-15T09:30:00Z")]
    Time(String),
    #[error("`{0}` is not a duration; write it with a unit, like 14d, 36h, 90m or 1h30m")]
    Duration(String),
}

const UNITS: [(u64, &[&str]); 5] = [
    (604_800, &["w", "week", "weeks"]),
    (86_400, &["d", "day", "days"]),
    (3_600, &["h", "hr", "hrs", "hour", "hours"]),
    (60, &["m", "min", "mins", "minute", "minutes"]),
    (1, &["s", "sec", "secs", "second", "seconds"]),
];

impl Time {
    pub const EPOCH: Self = Self(0);
    pub const MAX: Self = Self(253_370_764_799_999_999);

    pub fn from_micros(micros: i64) -> Option<Self> {
        (0..=Self::MAX.0).contains(&micros).then_some(Self(micros))
    }

    pub fn micros(self) -> i64 {
        self.0
    }

    /// Saturates at [`Time::MAX`].
    pub fn plus(self, duration: Duration) -> Self {
        let micros = i64::try_from(duration.as_micros()).unwrap_or(i64::MAX);
        Self(self.0.saturating_add(micros).min(Self::MAX.0))
    }

    /// The earliest instant that is later.
    pub fn next(self) -> Self {
        self.plus(Duration::from_micros(1))
    }

    /// Zero if `earlier` is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros((self.0 - earlier.0).try_into().unwrap_or(0))
    }

    /// A time as a person types it. A date alone is midnight UTC; a time of day needs a zone.
    pub fn typed(text: &str) -> Result<Self, TimeError> {
        let upper = text.trim().to_ascii_uppercase();
        let mut words = upper.split_whitespace();
        let date = words.next().unwrap_or_default();
        let rest: String = words
            .map(|word| {
                if matches!(word, "UTC" | "GMT") {
                    "Z"
                } else {
                    word
                }
            })
            .collect();
        let joined = match (date.contains('T'), rest.as_str()) {
            (false, "" | "Z") => format!("{date}T00:00Z"),
            (false, _) => format!("{date}T{rest}"),
            (true, _) => format!("{date}{rest}"),
        };
        joined.parse().map_err(|error| match error {
            TimeError::NoZone(_) => TimeError::NoZone(excerpt(text)),
            _ => TimeError::Time(excerpt(text)),
        })
    }
}

/// Takes RFC 3339, at any offset.
impl FromStr for Time {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        match text.parse::<Timestamp>() {
            Ok(at) => {
                Self::from_micros(at.as_microsecond()).ok_or_else(|| TimeError::Time(excerpt(text)))
            }
            Err(_) if text.parse::<civil::DateTime>().is_ok() => {
                Err(TimeError::NoZone(excerpt(text)))
            }
            Err(_) => Err(TimeError::Time(excerpt(text))),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:.6}",
            Timestamp::from_microsecond(self.0).map_err(|_| fmt::Error)?
        )
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Whole numbers with units from seconds to weeks. Months and years have no fixed length.
pub fn parse_duration(text: &str) -> Result<Duration, TimeError> {
    let seconds = || {
        let lower = text.to_ascii_lowercase();
        let (mut rest, mut total) = (lower.trim(), None::<u64>);
        while !rest.is_empty() {
            let (number, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
            let (unit, tail) = tail.split_at(
                tail.find(|c: char| c.is_ascii_digit())
                    .unwrap_or(tail.len()),
            );
            let (scale, _) = UNITS
                .iter()
                .find(|(_, names)| names.contains(&unit.trim()))?;
            total = Some(
                total
                    .unwrap_or(0)
                    .checked_add(u64::from(number.parse::<u32>().ok()?) * scale)?,
            );
            rest = tail;
        }
        total
    };
    seconds()
        .map(Duration::from_secs)
        .ok_or_else(|| TimeError::Duration(excerpt(text)))
}

/// A duration in its two largest units, such as `13d 4h`.
pub fn describe(duration: Duration) -> String {
    let mut left = duration.as_secs();
    let mut parts = Vec::new();
    for (scale, names) in UNITS[1..]
        .iter()
        .skip_while(|(scale, _)| *scale > duration.as_secs().max(1))
        .take(2)
    {
        if left >= *scale || parts.is_empty() {
            parts.push(format!("{}{}", left / scale, names[0]));
        }
        left %= scale;
    }
    parts.join(" ")
}
