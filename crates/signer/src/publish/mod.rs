//! What readers see: the snapshot that each commit leaves, its signed checkpoints, and the log below it.

mod checkpoint;
mod error;
mod reader;
mod snapshot;

pub use error::PublishError;
pub use reader::Reader;
pub use snapshot::{Epoch, Published, Snapshot};
