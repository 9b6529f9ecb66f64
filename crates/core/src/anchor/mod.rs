//! OpenTimestamps proofs: a calendar's stamp of the log's root, and from it the anchor of any entry.

mod entry;
mod ots;
mod path;
mod stamp;

pub use entry::Anchor;
pub use path::AnchorClaim;
pub use stamp::{Commitment, Stamp};
