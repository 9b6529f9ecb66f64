//! Times in options that look back, or ahead.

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

/// A time that is still to come, or a duration from now, such as `90d`.
pub fn future_time(text: &str) -> Result<Time, String> {
    let now = Time::of(SystemTime::now());
    let time = match parse_duration(text.trim()) {
        Ok(ahead) => now.plus(ahead),
        Err(_) => Time::typed(text).map_err(|error| error.to_string())?,
    };
    if time <= now {
        return Err(format!("that is not in the future; it is now {now}"));
    }
    Ok(time)
}
