//! The registry's documents: telling them apart, checking them, and completing them with a signature.

mod block;
mod bundle;
mod copies;
mod event;
mod inconsistency;
mod inspect;
mod kind;
mod members;
mod pith_number;
mod record;
mod uncovered;
mod unsigned;

pub use block::{Block, Claim, ReceiptOptions};
pub use inconsistency::{Contradiction, Inconsistency};
pub use inspect::{Inspection, inspect};
pub use kind::{Kind, Purpose, digest_of};
pub use pith_number::pith_number;
pub use unsigned::{IncompleteDocument, Signer, Unsigned, UnsignedError};
