//! Keys that are made in a token or a key service, and never leave it. The store has only their handles.
//!
//! The rules here hold for every service: each signature is verified, each call has a deadline, a key
//! that has failed refuses at once, and an open key is tried until it signs again.

mod deadlines;
mod key;
mod link;
mod queue;
mod service;
#[cfg(test)]
mod tests;
mod threads;

use std::{sync::Arc, time::Duration};

use deadlines::Deadlines;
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

/// A token can be slow to make a key, and KMS to list an account's.
const TIME_TO_MANAGE: Duration = Duration::from_secs(120);

pub struct Remote {
    managers: Deadlines,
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
            managers: Deadlines::default(),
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

    /// Returns the key's handle.
    pub fn create(&self, name: &KeyName) -> Result<String> {
        let name = name.clone();
        self.manage(move |service| service.create(name.as_str()))
    }

    /// The handle of the key that was created under this name.
    pub fn find(&self, name: &KeyName) -> Result<Option<String>> {
        let listed = self.manage(|service| service.list())?;
        let found = listed.into_iter().find(|key| key.name == name.as_str());
        Ok(found.map(|key| key.handle))
    }

    /// This registry's keys, but for those in `stored`.
    pub fn list_others(&self, origin: &Origin, stored: &[StoredKey]) -> Result<Vec<Listed>> {
        let mut listed = self.manage(|service| service.list())?;
        listed.retain(|key| {
            let wrapped = self.wrapped(&key.handle);
            name::may_be_of(&key.name, origin) && stored.iter().all(|key| key.wrapped != wrapped)
        });
        Ok(listed)
    }

    /// The key as a store would hold it.
    pub fn stored(&self, handle: &str) -> Result<StoredKey> {
        let wrapped = self.wrapped(handle);
        let handle = handle.to_owned();
        let public = self.manage(move |service| service.public_key(&handle))?;
        Ok(StoredKey { public, wrapped })
    }

    fn wrapped(&self, handle: &str) -> Vec<u8> {
        [&[self.form()], handle.as_bytes()].concat()
    }

    /// Any call but for a signature.
    fn manage<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn KeyService) -> Answer<T> + Send + 'static,
    ) -> Result<T> {
        let service = self.service.clone();
        let answer = self.managers.run(TIME_TO_MANAGE, move || call(&*service));
        let answer = answer.unwrap_or(Err(Fault::NoAnswer(TIME_TO_MANAGE)));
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
    fn open(&self, key: &StoredKey) -> Result<Arc<dyn SigningKey>> {
        Ok(Arc::new(OpenKey {
            key: self.threads.link.open(handle(key)?, key.public),
            threads: self.threads.clone(),
        }))
    }

    /// Someone else's key under the handle is left alone.
    fn destroy(&self, key: &StoredKey) -> Result<bool> {
        let handle = handle(key)?.to_owned();
        let public = key.public;
        self.manage(move |service| {
            let destroyed = match service.public_key(&handle) {
                Ok(found) if found == public => service.destroy(&handle),
                Ok(_) => Err(Fault::OtherKey),
                Err(fault) => Err(fault),
            };
            match destroyed {
                Err(Fault::NoKey | Fault::OtherKey) => Ok(false),
                other => other.map(|()| true),
            }
        })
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
