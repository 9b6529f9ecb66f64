//! Keys that are sealed in the store, and sign in this process's memory.

use std::{future::ready, sync::Arc};

use futures_util::future::BoxFuture;
use pith_signer_core::public_key::Signature;
use pith_signer_secrets::private_key::PrivateKey;

use super::{
    backend::{Backend, SigningKey, form},
    error::{CustodyError, Result, SetupError},
    seal::Seal,
};
use crate::store::StoredKey;

pub struct Sealed(Result<Seal, Arc<SetupError>>);

pub fn is_sealed(key: &StoredKey) -> bool {
    matches!(
        key.wrapped[..],
        [
            form::UNDER_KEY | form::UNDER_PASSPHRASE | form::UNDER_VAULT | form::UNDER_AWS_KMS,
            ..
        ]
    )
}

impl Sealed {
    pub fn new(seal: Result<Seal, SetupError>) -> Self {
        Self(seal.map_err(Arc::new))
    }

    pub fn seal(&self) -> Result<&Seal> {
        let seal = self.0.as_ref();
        seal.map_err(|cause| CustodyError::SealUnavailable(cause.clone()))
    }
}

impl Backend for Sealed {
    fn open(&self, key: &StoredKey) -> Result<Arc<dyn SigningKey>> {
        let seed = self.seal()?.unwrap(key)?;
        Ok(Arc::new(PrivateKey::from_seed(&seed)))
    }

    /// All of a sealed key is in the store.
    fn destroy(&self, _: &StoredKey) -> Result<bool> {
        Ok(true)
    }
}

impl SigningKey for PrivateKey {
    fn sign_batch(&self, messages: Vec<Vec<u8>>) -> BoxFuture<'_, Result<Vec<Signature>>> {
        let signatures = messages.iter().map(|message| self.sign(message));
        Box::pin(ready(Ok(signatures.collect())))
    }

    fn sign_blocking(&self, message: &[u8]) -> Result<Signature> {
        Ok(self.sign(message))
    }

    fn sign_in_memory(&self, message: &[u8]) -> Option<Signature> {
        Some(self.sign(message))
    }
}
