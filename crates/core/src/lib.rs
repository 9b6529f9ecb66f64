//! The formats of pith-signer and their rules, with no I/O, clock, async or private keys.
//!
//! This crate is internal to pith-signer, and its items may change in any release. To verify
//! documents, use `pith-signer-verify`.
#![doc(hidden)]

pub mod anchor;
pub mod attribution;
pub mod caller;
pub mod digest;
pub mod document;
pub mod evidence_file;
pub mod freshness;
pub mod history;
pub mod host;
pub mod json;
pub mod key_document;
pub mod key_entry;
pub mod key_id;
pub mod log;
pub mod log_rules;
pub mod origin;
pub mod pin;
pub mod public_key;
pub mod published_keys;
pub mod retractions;
pub mod text;
pub mod time;
pub mod voucher;
pub mod witness;
