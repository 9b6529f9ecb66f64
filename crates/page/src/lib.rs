//! The page for people, as a daemon serves it, a mirror holds it and a visitor saves it. It is one
//! file, with the JavaScript verifier inside. The template escapes every value.
//!
//! This crate is internal to pith-signer, and its items may change in any release.

mod assets;
mod lookup;
mod page;
mod sought;
mod timeline;

pub use assets::{AUDITORS_GUIDE, AUDITORS_GUIDE_PATH, GENERATOR, security_policy};
pub use lookup::Lookup;
pub use page::{Host, Page, cutoff_times};
pub use sought::{Number, Sought};
