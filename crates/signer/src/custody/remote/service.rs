//! The calls of a token or a key service. Each blocks, and any number of threads may make them.

use std::{num::NonZeroU32, time::Duration};

use pith_signer_core::public_key::{PublicKey, Signature};
use zeroize::Zeroizing;

use crate::custody::error::{CustodyError, Fault};

pub type Answer<T> = Result<T, Fault>;

/// How it is best asked for signatures.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub calls_at_once: usize,
    pub messages_in_a_call: usize,
    pub calls_a_second: Option<NonZeroU32>,
    pub message_bytes: usize,
    /// A call that takes longer has failed.
    pub deadline: Duration,
}

pub struct Listed {
    /// What it was created as.
    pub name: String,
    pub handle: String,
}

/// A key's handle is how the service knows it, and is all that the store keeps.
pub trait KeyService: Send + Sync {
    /// For a message, such as "Vault at https://vault.example".
    fn place(&self) -> String;

    fn form(&self) -> u8;

    fn capacity(&self) -> Capacity;

    /// Makes an Ed25519 key that can never leave the service. Returns its handle.
    fn create(&self, name: &str) -> Answer<String>;

    /// Every key that we may see, apart from those that are being destroyed.
    fn list(&self) -> Answer<Vec<Listed>>;

    fn public_key(&self, handle: &str) -> Answer<PublicKey>;

    /// The caller verifies what it gets.
    fn sign(&self, handle: &str, messages: &[&[u8]]) -> Answer<Vec<Signature>>;

    fn destroy(&self, handle: &str) -> Answer<()>;

    fn blame(&self, fault: Fault) -> CustodyError {
        let place = self.place();
        CustodyError::Remote { place, fault }
    }
}

/// One that can also wrap a seal key, under a key that its operator has made.
pub trait SealService: KeyService {
    fn seal_form(&self) -> u8;

    fn wrap(&self, key_name: &str, secret: &[u8]) -> Answer<Vec<u8>>;

    fn unwrap(&self, key_name: &str, wrapped: &[u8]) -> Answer<Zeroizing<Vec<u8>>>;
}
