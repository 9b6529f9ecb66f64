//! Who is calling, what they may do, and how much of the daemon they may use. It knows no API.

mod admission;
mod allowance;
mod caller;
mod callers;
mod error;
mod exponents;
mod peer;
mod token;

pub use admission::{ARRIVAL_TIMEOUT, Admission};
pub use allowance::Charge;
pub use caller::Caller;
pub use callers::Callers;
pub use error::AccessError;
pub use peer::{Peer, Seat};
