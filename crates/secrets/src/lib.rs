//! Private keys, the files that hold them, and random secrets.
//!
//! This crate is internal to `signerd` and `signerctl`, and its items may change in any release.
#![doc(hidden)]

pub mod key_file;
pub mod key_import;
pub mod private_key;
pub mod random;
pub mod witness_key;
