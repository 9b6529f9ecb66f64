//! Instants with microsecond precision, and times and durations as people type them.

use std::{
    fmt,
    str::FromStr,
    time::{Duration, SystemTime},
};

use jiff::{Timestamp, civil};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::text::excerpt;

/// Microseconds since 1970, up to the year 9998. Its text is the registry's: UTC, six decimals, `Z`.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr,
)]
pub struct Time(i64);

/// A time in a signed document. Every verifier must read it alike, so it is held to one grammar:
/// `YYYY-MM-DD`, `T` or a space, `hh:mm:ss`, up to nine decimals, and `Z` or `±hh:mm`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rfc3339(pub Time);

#[derive(Debug, thiserror::Error)]
pub enum TimeError {
    #[error(
        "`{0}` has no time zone, so it is ambiguous; add Z for UTC, or an offset such as +02:00"
    )]
    NoZone(String),
    #[error("`{0}` is not a time from 1970 on; write it like 2027-01-15 or 2027-01-15T09:30:00Z")]
    Time(String),
    #[error("`{0}` is not an RFC 3339 time, such as 2027-01-15T09:30:00Z")]
    NotRfc3339(String),
    #[error("`{0}` is not a duration; write it with a unit, like 14d, 36h, 90m or 1h30m")]
    Duration(String),
}

const UNITS: [(u64, char); 4] = [(86_400, 'd'), (3_600, 'h'), (60, 'm'), (1, 's')];

impl Time {
    pub const EPOCH: Self = Self(0);
    pub const MAX: Self = Self(253_370_764_799_999_999);

    pub fn from_micros(micros: i64) -> Option<Self> {
        (0..=Self::MAX.0).contains(&micros).then_some(Self(micros))
    }

    pub fn micros(self) -> i64 {
        self.0
    }

    pub fn from_seconds(seconds: u64) -> Option<Self> {
        Self::from_micros(i64::try_from(seconds).ok()?.checked_mul(1_000_000)?)
    }

    /// Whole seconds since 1970.
    pub fn seconds(self) -> u64 {
        self.since(Self::EPOCH).as_secs()
    }

    /// The caller reads the clock. A time before 1970 is taken as its start.
    pub fn of(time: SystemTime) -> Self {
        let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH);
        Self::EPOCH.plus(since_epoch.unwrap_or_default())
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

impl FromStr for Rfc3339 {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        let time = text.parse()?;
        if !has_rfc3339_shape(text) {
            return Err(TimeError::NotRfc3339(excerpt(text)));
        }
        Ok(Self(time))
    }
}

/// For text that is already known to be a time in some form of ISO 8601.
fn has_rfc3339_shape(text: &str) -> bool {
    let shape: String = text
        .chars()
        .map(|c| {
            if c.is_ascii_digit() {
                '0'
            } else {
                c.to_ascii_uppercase()
            }
        })
        .collect();
    let Some(rest) = ["0000-00-00T00:00:00", "0000-00-00 00:00:00"]
        .iter()
        .find_map(|start| shape.strip_prefix(start))
    else {
        return false;
    };
    let zone = rest
        .strip_prefix(".0")
        .map_or(rest, |decimals| decimals.trim_start_matches('0'));
    match zone {
        "Z" => true,
        "+00:00" | "-00:00" => text[text.len() - "00:00".len()..] < *"24",
        _ => false,
    }
}

/// Takes any form of ISO 8601 that has an offset.
impl FromStr for Time {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        match text.parse::<Timestamp>() {
            Ok(at) => {
                let time =
                    Self::from_micros(at.as_microsecond()).filter(|_| at >= Timestamp::UNIX_EPOCH);
                time.ok_or_else(|| TimeError::Time(excerpt(text)))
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
    // In lower case, as humantime takes `M` for a month.
    let lower = text.trim().to_ascii_lowercase();
    // humantime also takes fractions, units of other sizes, and `1 30m` for 130 minutes.
    let is_ours = |unit: &str| {
        let unit = unit.trim();
        unit.starts_with(['w', 'd', 'h', 's']) || unit == "m" || unit.starts_with("min")
    };
    let mut units = lower
        .split(|c: char| c.is_ascii_digit())
        .filter(|unit| !unit.is_empty());
    match humantime::parse_duration(&lower) {
        Ok(duration)
            if units.all(is_ours) && lower != "0" && duration <= Time::MAX.since(Time::EPOCH) =>
        {
            Ok(duration)
        }
        _ => Err(TimeError::Duration(excerpt(text))),
    }
}

/// A duration in its two largest units, such as `13d 4h`.
pub fn describe(duration: Duration) -> String {
    let mut left = duration.as_secs();
    let too_large = UNITS
        .iter()
        .take_while(|(scale, _)| *scale > left.max(1))
        .count();
    let mut parts = Vec::new();
    for &(scale, unit) in UNITS[too_large..].iter().take(2) {
        if left >= scale || parts.is_empty() {
            parts.push(format!("{}{unit}", left / scale));
        }
        left %= scale;
    }
    parts.join(" ")
}
