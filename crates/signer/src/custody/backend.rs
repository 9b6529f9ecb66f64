//! What every place that keeps private keys must do, and promise.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use pith_signer_core::public_key::Signature;

use super::error::{CustodyError, Result};
use crate::store::StoredKey;

/// The first byte of a stored key, which says whose it is. These are stored, so none ever changes.
pub mod form {
    pub const UNDER_KEY: u8 = 1;
    pub const UNDER_PASSPHRASE: u8 = 2;
    pub const IN_TOKEN: u8 = 3;
    pub const IN_VAULT: u8 = 4;
    pub const IN_AWS_KMS: u8 = 5;
    pub const UNDER_VAULT: u8 = 6;
    pub const UNDER_AWS_KMS: u8 = 7;
}

/// Its calls may block. No signing commit waits for one that leaves the process.
pub trait Backend: Send + Sync {
    /// It may succeed for a key that cannot sign; [`SigningKey::check`] tells.
    fn open(&self, key: &StoredKey) -> Result<Arc<dyn SigningKey>>;

    /// Destroys what lives outside the store, and never another key. It can be repeated, and
    /// returns whether the key was there.
    fn destroy(&self, key: &StoredKey) -> Result<bool>;
}

/// Every signature that it returns is valid under its public key.
pub trait SigningKey: Send + Sync {
    /// One signature for each message, in order, or none at all. The future never blocks, and needs
    /// no particular runtime.
    fn sign_batch(&self, messages: Vec<Vec<u8>>) -> BoxFuture<'_, Result<Vec<Signature>>>;

    /// For a key change. It blocks for a limited time, and does not queue behind callers' batches.
    fn sign_blocking(&self, message: &[u8]) -> Result<Signature>;

    /// The short way, for a key in this process's memory. Any other gives `None`.
    fn sign_in_memory(&self, _message: &[u8]) -> Option<Signature> {
        None
    }

    /// Finds out whether it can sign now. It may block.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Why it could not sign when it was last tried. This never blocks, and an open key keeps it true.
    fn fault(&self) -> Option<CustodyError> {
        None
    }
}

impl dyn SigningKey {
    pub async fn sign(&self, message: &[u8]) -> Result<Signature> {
        let signatures = self.sign_batch(vec![message.into()]).await?;
        Ok(signatures[0])
    }
}
