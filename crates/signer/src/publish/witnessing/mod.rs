//! Has witnesses cosign the log's checkpoints, and keeps those that meet the quorum.

mod panel;
mod request;
mod round;
mod schedule;

pub use panel::{Panel, PanelError};
pub use round::tend;
pub use schedule::WitnessReport;
