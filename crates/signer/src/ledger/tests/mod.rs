//! The ledger on real SQLite, with a clock that the test moves and commits that the test fails.

mod clock;
mod faults;
mod head_reader;
mod model;
mod rig;
mod rollover;
