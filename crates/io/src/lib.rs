//! Files, the terminal and a published log, as both `signerd` and `signerctl` reach them.
//!
//! This crate is internal to those programs, and its items may change in any release.
#![doc(hidden)]

pub mod audit;
pub mod callers;
pub mod failure;
pub mod files;
pub mod manuals;
pub mod mirror;
pub mod random;
pub mod recovery;
pub mod site;
pub mod terminal;

pub use failure::{Context, Exit, Failure, Result};
