//! Where private keys live: sealed in the store, or in a token or a key service. None leaves this module.
//!
//! [`Custody`] chooses between the two implementations of [`backend::Backend`]. The remote one keeps
//! the same rules for every [`remote::KeyService`].

#[cfg(feature = "aws-kms")]
mod aws_kms;
mod backend;
mod choice;
mod error;
mod name;
mod pkcs11;
mod remote;
mod seal;
mod seal_source;
mod sealed;
mod services;
#[cfg(test)]
mod tests;
mod vault;

pub use backend::SigningKey;
pub use choice::{Custody, Handle, Stray};
pub use error::{CustodyError, SetupError};
pub use name::KeyName;
pub use seal::Seal;
pub use seal_source::SealSource;
pub use sealed::is_sealed;
