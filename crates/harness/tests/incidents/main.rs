//! What an operator does on a bad day, and the warnings that come before one.

mod freshness;
mod leaked_token;
mod registry;
mod restoring;
mod retraction;
mod traps;
mod withholding;
