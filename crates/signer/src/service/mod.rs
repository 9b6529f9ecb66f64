//! What the daemon does for its users, in no API's terms: it validates a request, checks the caller's
//! permission, and gives an answer or a [`Refusal`].

mod admin;
mod adoption;
pub mod blocking;
mod listing;
mod parts;
mod prepare;
mod public;
mod refusal;
mod refusal_log;
mod request;
mod retraction;
mod shape;
mod signing;
mod status;

pub use admin::{ListInput, Observer, Operator, RevokeInput, RotateInput, WhenInput};
pub use listing::Listed;
pub use parts::Service;
pub use prepare::Issued;
pub use public::Public;
pub use refusal::Refusal;
pub use request::{ContentInput, ReceiptInput, SignInput};
pub use retraction::RetractInput;
pub use shape::purpose_by_shape;
pub use status::{Expiries, Report, Status, Stock};
