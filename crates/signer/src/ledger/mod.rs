//! The one writer. Every entry is appended through a [`draft::Draft`]: by the [`Sequencer`] while the
//! daemon serves, and by [`Genesis`] and [`Offline`] while it does not.

mod batch;
pub mod changes;
pub mod clock;
mod commit;
mod draft;
mod errand;
mod error;
mod follower;
mod genesis;
mod head_file;
mod head_reader;
mod health;
mod inbox;
mod new_keys;
mod next_key;
mod offline;
pub mod recovery;
pub mod retraction;
pub mod rollover;
mod sequencer;
mod state;
mod stray_markers;
mod sweep;
#[cfg(test)]
mod tests;
mod tick;
mod timekeeper;
mod upkeep;
mod writer;

pub use batch::{Batch, Logged};
pub use commit::Commit;
pub use error::{ChangeError, LedgerError};
pub use genesis::Genesis;
pub use head_file::{HeadFileError, Seen};
pub use head_reader::HeadReader;
pub use health::Health;
pub use new_keys::{NewKeys, Occasion};
pub use offline::Offline;
pub use sequencer::Sequencer;
pub use state::{State, check_may_sign, check_not_moved};
pub use stray_markers::StrayMarkers;
pub use writer::{Ledger, Setup};
