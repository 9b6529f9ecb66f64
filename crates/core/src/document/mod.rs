//! The registry's documents: telling them apart, checking them, completing them with a signature,
//! and reissuing them.

mod block;
mod bundle;
mod copies;
mod edits;
mod event;
mod inconsistency;
mod inspect;
mod kind;
mod members;
mod obstacle;
mod part;
mod pith_number;
mod record;
mod reissue;
mod state;
mod survey;
mod uncovered;
mod unsigned;

pub use block::{Block, Claim, ReceiptOptions};
pub use inconsistency::{Contradiction, Inconsistency};
pub use inspect::{Inspection, inspect};
pub use kind::{Kind, Purpose, digest_of};
pub use obstacle::Obstacle;
pub use part::Part;
pub use pith_number::pith_number;
pub use reissue::{Draft, Issued};
pub use survey::{Survey, SurveyedEvent};
pub use unsigned::{IncompleteDocument, Signer, Unsigned, UnsignedError};
