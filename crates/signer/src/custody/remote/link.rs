//! Asks a service for signatures, and believes none until it has verified it.

use std::sync::{Arc, Weak, mpsc};

use parking_lot::Mutex;
use pith_signer_core::public_key::{PublicKey, Signature};

use super::{
    deadlines::Deadlines,
    key::Key,
    service::{Capacity, KeyService},
};
use crate::custody::error::{CustodyError, Fault, Result};

/// Only a signature shows that a key is the right one and that we may use it. Nothing else that a key
/// signs starts so, or has this length, and the signature is dropped.
const PROBE: &[u8] = b"pith-signer/probe/v1\n";

pub struct Link {
    service: Arc<dyn KeyService>,
    pub capacity: Capacity,
    keys: Mutex<Vec<Weak<Key>>>,
    callers: Deadlines,
    /// Last, so that its receiver hears only once the service has been let go.
    _alive: mpsc::Sender<()>,
}

impl Link {
    pub fn new(service: Arc<dyn KeyService>, alive: mpsc::Sender<()>) -> Self {
        Self {
            capacity: service.capacity(),
            service,
            keys: Mutex::default(),
            callers: Deadlines::default(),
            _alive: alive,
        }
    }

    /// All who open one key share what is found of it.
    pub fn open(&self, handle: &str, public: PublicKey) -> Arc<Key> {
        let mut keys = self.keys.lock();
        keys.retain(|key| key.strong_count() > 0);
        let mut open = keys.iter().filter_map(Weak::upgrade);
        if let Some(key) = open.find(|key| key.handle == handle && key.public == public) {
            return key;
        }
        let key = Arc::new(Key::new(handle, public));
        keys.push(Arc::downgrade(&key));
        key
    }

    pub fn open_keys(&self) -> Vec<Arc<Key>> {
        self.keys.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// One call, on this thread. Another key can be put under a handle at any time.
    pub fn sign(&self, key: &Key, messages: &[&[u8]]) -> Result<Vec<Signature>> {
        let limit = self.capacity.message_bytes;
        if let Some(message) = messages.iter().find(|message| message.len() > limit) {
            let bytes = message.len();
            return Err(self.service.blame(Fault::TooLong { bytes, limit }));
        }
        let signatures = self.service.sign(&key.handle, messages);
        let signatures = signatures.map_err(|fault| self.fail(key, fault))?;
        let mut pairs = messages.iter().zip(&signatures);
        let are_valid = pairs.all(|(message, signature)| key.public.verifies(message, signature));
        if !are_valid || signatures.len() != messages.len() {
            return Err(self.fail(key, Fault::OtherKey));
        }
        Ok(signatures)
    }

    /// Past the queue, and within the deadline whatever the service does.
    pub fn sign_at_once(self: &Arc<Self>, key: &Arc<Key>, message: &[u8]) -> Result<Signature> {
        let call = {
            let link = self.clone();
            let key = key.clone();
            let message = message.to_vec();
            move || link.sign(&key, &[&message])
        };
        let signatures = self.callers.run(self.capacity.deadline, call);
        Ok(signatures.ok_or_else(|| self.give_up_on(key))??[0])
    }

    pub fn probe(self: &Arc<Self>, key: &Arc<Key>) -> Result<()> {
        key.note_probe();
        self.sign_at_once(key, PROBE)?;
        key.set_fault(None);
        Ok(())
    }

    pub fn give_up_on(&self, key: &Key) -> CustodyError {
        self.fail(key, Fault::NoAnswer(self.capacity.deadline))
    }

    fn fail(&self, key: &Key, fault: Fault) -> CustodyError {
        let error = self.service.blame(fault);
        key.set_fault(Some(error.clone()));
        error
    }
}
