//! Has OpenTimestamps calendars stamp the log's root, and upgrades each stamp once Bitcoin has it.

mod calendars;
mod round;
mod schedule;

pub use calendars::{CalendarError, Calendars};
pub use round::tend;
pub use schedule::AnchorReport;
