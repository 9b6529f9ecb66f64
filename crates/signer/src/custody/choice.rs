//! Chooses the backend: by the settings for a new key, and by its form for a stored one.

use std::sync::Arc;

use pith_signer_core::public_key::PublicKey;
use pith_signer_secrets::private_key::Seed;

use super::{
    backend::{Backend, SigningKey, form},
    error::{CustodyError, Result, SealError},
    pkcs11::Token,
    seal::Seal,
    sealed::{Sealed, is_sealed},
};
use crate::store::StoredKey;

pub struct Custody {
    sealed: Sealed,
    token: Option<Token>,
}

impl Custody {
    /// A seal that cannot be read is no error yet, since the store may have no need of one.
    pub fn new(seal: Result<Seal, SealError>, token: Option<Token>) -> Self {
        Self {
            sealed: Sealed::new(seal),
            token,
        }
    }

    fn for_new_keys(&self) -> &dyn Backend {
        match &self.token {
            Some(token) => token,
            None => &self.sealed,
        }
    }

    fn holder(&self, key: &StoredKey) -> Result<&dyn Backend> {
        match key.wrapped.first().copied() {
            Some(form::UNDER_KEY | form::UNDER_PASSPHRASE) => Ok(&self.sealed),
            Some(form::IN_TOKEN) => Ok(self.token.as_ref().ok_or(CustodyError::NoTokenSettings)?),
            Some(form) => Err(CustodyError::UnknownForm(form)),
            None => Err(CustodyError::CutShort),
        }
    }

    pub fn generate(&self) -> Result<StoredKey> {
        self.for_new_keys().generate()
    }

    /// An imported key is always sealed: it has been outside a token, and cannot claim otherwise.
    pub fn import(&self, seed: &Seed) -> Result<StoredKey> {
        self.sealed.seal()?.wrap(seed)
    }

    pub fn open(&self, key: &StoredKey) -> Result<Arc<dyn SigningKey>> {
        self.holder(key)?.open(key)
    }

    /// Opens the one of a store's keys that has this public half.
    pub fn open_among(&self, keys: &[StoredKey], public: PublicKey) -> Result<Arc<dyn SigningKey>> {
        match keys.iter().find(|key| key.public == public) {
            Some(key) => self.open(key),
            None => Err(CustodyError::NotHeld(public.fingerprint())),
        }
    }

    /// The same key under another seal. A key that is not sealed is left as it is.
    pub fn reseal(&self, key: &StoredKey, new: &Seal) -> Result<StoredKey> {
        // A form that we do not know may be sealed too, and would be lost with the old seal.
        if let Err(error @ (CustodyError::UnknownForm(_) | CustodyError::CutShort)) =
            self.holder(key)
        {
            return Err(error);
        }
        if !is_sealed(key) {
            return Ok(key.clone());
        }
        new.wrap(&self.sealed.seal()?.unwrap(key)?)
    }

    /// Destroys what lives outside the store. It can be repeated.
    pub fn destroy(&self, key: &StoredKey) -> Result<()> {
        self.holder(key)?.destroy(key)
    }
}
