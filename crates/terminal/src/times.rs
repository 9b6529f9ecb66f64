//! Times in options that look back.

use std::time::SystemTime;

use pith_signer_core::time::{Time, TimeError, parse_duration};

/// A time as [`Time::typed`] takes it, or a duration before now by this machine's clock, such as `2h`.
pub fn past_time(text: &str) -> Result<Time, TimeError> {
    let Ok(ago) = parse_duration(text.trim().trim_end_matches(" ago")) else {
        return Time::typed(text);
    };
    let then = SystemTime::now().checked_sub(ago);
    Ok(then.map_or(Time::EPOCH, Time::of))
}
