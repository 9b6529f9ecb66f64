//! Keys in a PKCS#11 token, which are made there and never leave it. The store has only their labels.

mod device;
mod turns;

use std::sync::Arc;

use device::Device;
use futures_util::future::BoxFuture;
use pith_signer_core::public_key::{PublicKey, Signature};
use pith_signer_files::FileError;
use pith_signer_secrets::random;
use turns::Turns;

use super::{
    backend::{Backend, SigningKey, form},
    error::Result,
};
use crate::{settings, store::StoredKey};

#[derive(Clone)]
pub struct Token {
    /// First, so that its thread has ended before the device is closed.
    turns: Arc<Turns>,
    device: Arc<Device>,
}

struct TokenKey {
    token: Token,
    label: Vec<u8>,
    public: PublicKey,
}

impl Token {
    /// Connects when it is first used.
    pub fn new(settings: &settings::Pkcs11) -> Result<Self, FileError> {
        let device = Arc::new(Device::new(settings)?);
        Ok(Self {
            turns: Turns::start().into(),
            device,
        })
    }
}

/// What follows the form byte.
fn label(key: &StoredKey) -> &[u8] {
    key.wrapped.get(1..).unwrap_or_default()
}

impl Backend for Token {
    fn generate(&self) -> Result<StoredKey> {
        let label = format!("pith-signer-{:.24}", *random::hex());
        Ok(StoredKey {
            public: self.device.generate(label.as_bytes())?,
            wrapped: [&[form::IN_TOKEN], label.as_bytes()].concat(),
        })
    }

    fn open(&self, key: &StoredKey) -> Result<Arc<dyn SigningKey>> {
        Ok(Arc::new(TokenKey {
            token: self.clone(),
            label: label(key).into(),
            public: key.public,
        }))
    }

    fn destroy(&self, key: &StoredKey) -> Result<()> {
        self.device.destroy(label(key), key.public)
    }
}

impl SigningKey for TokenKey {
    fn sign_batch(&self, messages: Vec<Vec<u8>>) -> BoxFuture<'_, Result<Vec<Signature>>> {
        let device = self.token.device.clone();
        let label = self.label.clone();
        let public = self.public;
        let signing = messages
            .into_iter()
            .map(move |message| device.sign(&label, public, &message));
        Box::pin(self.token.turns.sign(Box::new(signing)))
    }

    fn check(&self) -> Result<()> {
        self.token.device.check(&self.label, self.public)
    }
}
