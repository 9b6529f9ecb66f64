//! The durable state: the log, the history and the wrapped private keys, on SQLite or PostgreSQL.
//!
//! Every write happens inside [`Store::write`], which locks the head. What it wrote is durable when
//! it returns `Ok`; on `Err`, all of it has landed or none of it has.

mod append;
mod check;
mod clock;
mod copy;
mod database;
mod error;
mod head;
mod index;
mod keys;
mod location;
mod log;
mod migrations;
mod pool;
mod postgres;
mod probe;
mod retractions;
mod schema;
mod shortcuts;
mod sqlite;
mod stock;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
pub(crate) mod tests;
mod transaction;
mod vouchers;

pub(crate) use append::Append;
pub use clock::{ClockRecord, Jump};
pub use error::{Damage, StoreError};
pub use head::{HeadRow, StoreStatus};
pub use index::Index;
pub use keys::StoredKey;
pub use location::Location;
pub use pool::Pool;
pub use postgres::{Server, ServerError};
pub use probe::Probe;
pub use shortcuts::ReadAhead;
pub use transaction::Store;
pub use vouchers::{Duty, Listed, Shelf};
