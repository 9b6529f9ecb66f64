//! What readers see: the snapshot that each commit leaves, its signed checkpoints, the log below it,
//! and what witnesses and calendars say of it.

mod anchoring;
mod attempt;
mod checkpoint;
mod document;
mod error;
mod freshness;
mod numbers;
mod outsiders;
mod reader;
mod snapshot;
mod turns;
mod vouchers;
mod witnessing;

pub use error::PublishError;
pub use numbers::Numbers;
pub use outsiders::{Contacts, ContactsError, Heard, Outsiders};
pub use reader::Reader;
pub use snapshot::{Epoch, Published, Snapshot};
