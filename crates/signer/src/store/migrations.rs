//! The changes to the tables since the first release. The list only grows, at its end.
//!
//! Prefer a migration that keeps the format: one that adds a table which older replicas can ignore.
//! They then sign on beside newer ones. (They insert by position, so only `head` can gain a column.)
//! A role that may not apply such a migration goes on without it, so what uses the table must too.
//!
//! A migration that raises the format stops every older replica at its next head check. Version 0.1.0
//! reads the format only when it connects, so such a migration must also change `head.standing`, which
//! that version reads in every commit. `retractions.rs` does both, once a store needs it.

use super::{clock, error::Result, retractions, schema::Schema, transaction::Store, vouchers};

pub const SCHEMA: Schema = Schema(&[
    clock::MIGRATION,
    vouchers::MIGRATION,
    retractions::MIGRATION,
]);

impl Store {
    /// Whoever is about to write does this first. Opening a store changes nothing.
    pub fn migrate(&mut self) -> Result<()> {
        self.database.ensure_replica_identity();
        match SCHEMA.migrate(self) {
            Err(error) if error.is_forbidden() && self.format()? >= SCHEMA.format() => Ok(()),
            outcome => outcome,
        }
    }
}
