//! The inside of `signerd`, which holds a registry's key and releases no signature before it is in the
//! public log. `docs/architecture.md` is the map.
//!
//! This library is internal to that program, and its items may change in any release.
#![doc(hidden)]

mod access;
mod api;
pub mod custody;
pub mod daemon;
pub mod expiry;
pub mod installation;
pub mod ledger;
mod metrics;
pub mod precautions;
pub mod publish;
pub mod reason;
mod reload;
mod renewal;
mod service;
pub mod settings;
pub mod store;
pub mod tls;
