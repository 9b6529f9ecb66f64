//! The core's tests, a module a topic. Those that need more than Rust are ignored by default, and
//! say what they need; `shared` finds its folder through `PITH_SHARED`.

mod audit;
mod bundles;
mod canonical;
mod documents;
mod ed25519;
mod history_chain;
mod history_rules;
mod key_documents;
mod log_formats;
mod merkle;
mod other_programs;
mod recovery;
mod shared;
mod signing;
mod trust;
mod typed;
