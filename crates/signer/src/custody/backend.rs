//! What every place that keeps private keys must do, and promise.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use pith_signer_core::public_key::Signature;

use super::error::Result;
use crate::store::StoredKey;

/// The first byte of a stored key, which says whose it is. These are stored, so none ever changes.
pub mod form {
    pub const UNDER_KEY: u8 = 1;
    pub const UNDER_PASSPHRASE: u8 = 2;
    pub const IN_TOKEN: u8 = 3;
}

/// Its calls may block. No signing commit makes one.
pub trait Backend: Send + Sync {
    /// Makes a key. Whatever part of it lives outside the store is durable on return.
    fn generate(&self) -> Result<StoredKey>;

    /// It may succeed for a key that cannot sign; [`SigningKey::check`] tells.
    fn open(&self, key: &StoredKey) -> Result<Arc<dyn SigningKey>>;

    /// Destroys what lives outside the store, and never another key. It can be repeated.
    fn destroy(&self, key: &StoredKey) -> Result<()>;
}

/// Every signature that it returns is valid under its public key.
pub trait SigningKey: Send + Sync {
    /// One signature for each message, in order, or none at all. The future never blocks, and needs
    /// no particular runtime: the ledger waits for it on a plain thread.
    fn sign_batch(&self, messages: Vec<Vec<u8>>) -> BoxFuture<'_, Result<Vec<Signature>>>;

    /// The short way, for a key in this process's memory. Any other gives `None`.
    fn sign_in_memory(&self, _message: &[u8]) -> Option<Signature> {
        None
    }

    /// Whether it could sign now. It signs nothing, and may block.
    fn check(&self) -> Result<()>;
}

impl dyn SigningKey {
    pub async fn sign(&self, message: &[u8]) -> Result<Signature> {
        let signatures = self.sign_batch(vec![message.into()]).await?;
        Ok(signatures[0])
    }

    /// For a thread that is not async.
    pub fn sign_blocking(&self, message: &[u8]) -> Result<Signature> {
        futures_executor::block_on(self.sign(message))
    }
}
