//! Audits a log for ever, and tells what happens to it, once each. It can be that log's witness too.

mod conditions;
mod event;
mod journal;
mod quorum;
mod watcher;
mod witness;
mod witness_state;

pub use conditions::Condition;
pub use event::Event;
pub use journal::{Journal, Sink};
pub use watcher::{Settings, Watcher};
pub use witness::{Answer, Cosigner};
pub use witness_state::WitnessState;
