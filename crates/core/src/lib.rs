//! The formats and decisions of pith-signer, with no I/O, clock or async.
//!
//! This crate is internal to `signerd` and `signerctl`, and its items may change in any release.
//! The supported Rust API is `pith-signer-client`.
#![doc(hidden)]

pub mod digest;
pub mod document;
pub mod history;
pub mod json;
pub mod key_document;
pub mod key_entry;
pub mod key_id;
pub mod key_import;
pub mod log;
pub mod private_key;
pub mod public_key;
pub mod text;
pub mod time;
pub mod trust;

mod textual;
