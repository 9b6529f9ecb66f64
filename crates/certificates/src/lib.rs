//! Reads TLS certificates and keys as common tools write them, and says why one cannot be used.
//!
//! This crate is internal to pith-signer, and its items may change in any release.

mod advice;
mod error;
mod identity;
mod pem_file;
mod unfit;

pub use advice::advise;
pub use error::CertificateError;
pub use identity::{Identity, Validity};
pub use pem_file::{read_roots, read_roots_as_pem};
pub use unfit::{Role, Unfit};
