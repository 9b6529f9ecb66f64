//! Where private keys live: sealed in the store, or in a PKCS#11 token. None leaves this module.
//!
//! Each place implements [`backend::Backend`], and [`Custody`] chooses among them.

mod backend;
mod choice;
mod error;
mod pkcs11;
mod seal;
mod sealed;
#[cfg(test)]
mod tests;

pub use backend::SigningKey;
pub use choice::Custody;
pub use error::{CustodyError, SealError};
pub use pkcs11::Token;
pub use seal::{Seal, SealSource};
pub use sealed::is_sealed;
