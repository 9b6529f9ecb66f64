//! Keys that are made in a token or a key service, and never leave it. The store has only their handles.
//!
//! The rules here hold for every service: each signature is verified, each call has a deadline, a key
//! that has failed refuses at once, and an open key is tried until it signs again.

mod key;
mod link;
mod queue;
mod service;
#[cfg(test)]
mod tests;
mod threads;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use key::Key;
use pith_signer_core::{origin::Origin, public_key::Signature};
pub use service::{Answer, Capacity, KeyService, Listed, SealService};
use threads::Threads;

use super::{
    backend::{Backend, SigningKey},
    error::{CustodyError, Fault, Result},
    name::{self, KeyName},
};
use crate::store::StoredKey;

pub struct Remote {
    service: Arc<dyn KeyService>,
    threads: Arc<Threads>,
}

struct OpenKey {
    key: Arc<Key>,
    threads: Arc<Threads>,
}

impl Remote {
    pub fn start(service: Arc<dyn KeyService>) -> Self {
        Self {
            threads: Threads::start(service.clone()).into(),
            service,
        }
    }

    pub fn form(&self) -> u8 {
        self.service.form()
    }

    pub fn place(&self) -> String {
        self.service.place()
    }

    pub fn find(&self, name: &KeyName) -> Result<Option<StoredKey>> {
        let listed = self.blamed(self.service.list())?;
        let found = listed.iter().find(|key| key.name == name.as_str());
        found.map(|key| self.stored(&key.handle)).transpose()
    }

    /// This registry's keys, but for those in `stored`.
    pub fn list_others(&self, origin: &Origin, stored: &[StoredKey]) -> Result<Vec<Listed>> {
        let mut listed = self.blamed(self.service.list())?;
        listed.retain(|key| {
            let wrapped = self.wrapped(&key.handle);
            name::may_be_of(&key.name, origin) && stored.iter().all(|key| key.wrapped != wrapped)
        });
        Ok(listed)
    }

    /// The key as a store would hold it.
    pub fn stored(&self, handle: &str) -> Result<StoredKey> {
        Ok(StoredKey {
            public: self.blamed(self.service.public_key(handle))?,
            wrapped: self.wrapped(handle),
        })
    }

    fn wrapped(&self, handle: &str) -> Vec<u8> {
        [&[self.form()], handle.as_bytes()].concat()
    }

    fn blamed<T>(&self, answer: Answer<T>) -> Result<T> {
        answer.map_err(|fault| self.service.blame(fault))
    }
}

/// What follows the form byte.
fn handle(key: &StoredKey) -> Result<&str> {
    let bytes = key.wrapped.get(1..).filter(|bytes| !bytes.is_empty());
    let text = bytes.and_then(|bytes| str::from_utf8(bytes).ok());
    text.ok_or(CustodyError::CutShort)
}

impl Backend for Remote {
    fn generate(&self, name: &KeyName) -> Result<StoredKey> {
        let handle = self.blamed(self.service.create(name.as_str()))?;
        self.stored(&handle)
    }

    fn open(&self, key: &StoredKey) -> Result<Arc<dyn SigningKey>> {
        Ok(Arc::new(OpenKey {
            key: self.threads.link.open(handle(key)?, key.public),
            threads: self.threads.clone(),
        }))
    }

    /// Someone else's key under the handle is left alone.
    fn destroy(&self, key: &StoredKey) -> Result<()> {
        let handle = handle(key)?;
        let destroyed = match self.service.public_key(handle) {
            Ok(found) if found == key.public => self.service.destroy(handle),
            other => other.map(drop),
        };
        match destroyed {
            Err(Fault::NoKey | Fault::OtherKey) => Ok(()),
            other => self.blamed(other),
        }
    }
}

impl SigningKey for OpenKey {
    fn sign_batch(&self, messages: Vec<Vec<u8>>) -> BoxFuture<'_, Result<Vec<Signature>>> {
        Box::pin(async move {
            self.key.refuse_if_failing()?;
            let signed = self.threads.enqueue(self.key.clone(), messages);
            tokio::select! {
                biased;
                Ok(signatures) = signed => signatures,
                fault = self.key.wait_for_fault() => Err(fault),
            }
        })
    }

    fn sign_blocking(&self, message: &[u8]) -> Result<Signature> {
        self.key.refuse_if_failing()?;
        self.threads.link.sign_at_once(&self.key, message)
    }

    fn check(&self) -> Result<()> {
        self.threads.link.probe(&self.key)
    }

    fn fault(&self) -> Option<CustodyError> {
        self.key.refuse_if_failing().err()
    }
}
