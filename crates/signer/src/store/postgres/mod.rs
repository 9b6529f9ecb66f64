//! PostgreSQL, which several replicas share, directly or through a pooler.
//!
//! A pooler may give each transaction another server session, so nothing is left in one: no setting,
//! no lock and no named statement.

mod address;
mod connection;
mod connection_string;
mod driver;
mod encryption;
mod error;
mod eviction;
mod parameters;
mod primary;
mod replica_identity;
mod scrub;
mod server;
mod session;
mod shortcuts;
mod transaction;

pub use driver::Postgres;
pub use error::{PostgresFailure, ServerError};
pub use server::Server;
