//! Seals private keys with XChaCha20-Poly1305, under a seal key.
//!
//! A sealed key is a form byte, a recipe for the seal key, a 24-byte nonce, and the encrypted seed with
//! its tag. The recipe is 16 zeros, a passphrase's 16-byte salt, or the seal key as a key service has
//! wrapped it. The form, the recipe and the public key are authenticated with the seed.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use argon2::{Algorithm, Argon2, Params, Version};
use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use parking_lot::Mutex;
use pith_signer_secrets::{
    private_key::{PrivateKey, Seed},
    random,
};
use zeroize::Zeroizing;

use super::{
    backend::form::{UNDER_AWS_KMS, UNDER_KEY, UNDER_PASSPHRASE, UNDER_VAULT},
    error::{CustodyError, Result},
    remote::SealService,
};
use crate::store::StoredKey;

const SALT_BYTES: usize = 16;
const NONCE_BYTES: usize = 24;
/// A seed and its tag.
const SEALED_BYTES: usize = 48;
/// A daemon that cannot open its keys tries them several times a second.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(1);

pub(super) type SealKey = Zeroizing<[u8; 32]>;

pub struct Seal {
    secret: Secret,
    /// The seal keys that have proved right, by recipe. New keys reuse the first, so that a start
    /// derives or unwraps only one, and a rollover none.
    known: Mutex<Vec<(Vec<u8>, SealKey)>>,
    last_outage: Mutex<Option<(CustodyError, Instant)>>,
}

enum Secret {
    Key(SealKey),
    Passphrase(Zeroizing<String>),
    Service(Arc<dyn SealService>, String),
}

impl Seal {
    pub(super) fn of_key(key: SealKey) -> Self {
        Self::new(Secret::Key(key))
    }

    pub(super) fn of_passphrase(passphrase: Zeroizing<String>) -> Self {
        Self::new(Secret::Passphrase(passphrase))
    }

    pub(super) fn of_service(service: Arc<dyn SealService>, key_name: &str) -> Self {
        Self::new(Secret::Service(service, key_name.into()))
    }

    fn new(secret: Secret) -> Self {
        Self {
            secret,
            known: Mutex::default(),
            last_outage: Mutex::default(),
        }
    }

    pub(super) fn wrap(&self, seed: &Seed) -> Result<StoredKey> {
        let mut known = self.known.lock();
        if known.is_empty() {
            let recipe = self.new_recipe()?;
            // From the recipe, which proves that a service will also unwrap what it has wrapped.
            let seal_key = self.follow(&recipe)?;
            known.push((recipe, seal_key));
        }
        let (recipe, seal_key) = &known[0];
        let public = PrivateKey::from_seed(seed).public();
        let header = [&[self.form()], &recipe[..]].concat();
        let nonce = *random::bytes::<NONCE_BYTES>();
        let payload = Payload {
            msg: &seed[..],
            aad: &[&header[..], public.bytes()].concat(),
        };
        let sealed = cipher(seal_key).encrypt(&nonce.into(), payload);
        let sealed = sealed.expect("32 bytes are within the cipher's limit");
        Ok(StoredKey {
            public,
            wrapped: [&header[..], &nonce, &sealed].concat(),
        })
    }

    pub(super) fn unwrap(&self, key: &StoredKey) -> Result<Seed> {
        let parts = key.wrapped.split_last_chunk::<SEALED_BYTES>();
        let (rest, sealed) = parts.ok_or(CustodyError::CutShort)?;
        let parts = rest.split_last_chunk::<NONCE_BYTES>();
        let (header, &nonce) = parts.ok_or(CustodyError::CutShort)?;
        let parts = header.split_first();
        let parts = parts.filter(|(_, recipe)| recipe.len() >= SALT_BYTES);
        let (&form, recipe) = parts.ok_or(CustodyError::CutShort)?;
        if form != self.form() {
            return Err(other_seal(form));
        }
        let open = |seal_key: &SealKey| {
            let payload = Payload {
                msg: sealed,
                aad: &[header, key.public.bytes()].concat(),
            };
            let opened = Zeroizing::new(cipher(seal_key).decrypt(&nonce.into(), payload).ok()?);
            let seed = Seed::new(opened[..].try_into().ok()?);
            // Or whoever may write the store and have the service wrap could plant a seal key of
            // their own, and new keys would be sealed under it.
            (PrivateKey::from_seed(&seed).public() == key.public).then_some(seed)
        };
        let mut known = self.known.lock();
        if let Some((_, seal_key)) = known.iter().find(|(known, _)| known == recipe) {
            return open(seal_key).ok_or(CustodyError::WrongSeal);
        }
        let seal_key = self.follow(recipe)?;
        let seed = open(&seal_key).ok_or(CustodyError::WrongSeal)?;
        known.push((recipe.into(), seal_key));
        Ok(seed)
    }

    fn form(&self) -> u8 {
        match &self.secret {
            Secret::Key(_) => UNDER_KEY,
            Secret::Passphrase(_) => UNDER_PASSPHRASE,
            Secret::Service(service, _) => service.seal_form(),
        }
    }

    fn new_recipe(&self) -> Result<Vec<u8>> {
        match &self.secret {
            Secret::Key(_) => Ok(vec![0; SALT_BYTES]),
            Secret::Passphrase(_) => Ok(random::bytes::<SALT_BYTES>().to_vec()),
            Secret::Service(service, name) => {
                let wrapped = service.wrap(name, &random::bytes::<32>()[..]);
                wrapped.map_err(|fault| service.blame(fault))
            }
        }
    }

    fn follow(&self, recipe: &[u8]) -> Result<SealKey> {
        match &self.secret {
            Secret::Key(key) => Ok(key.clone()),
            Secret::Passphrase(text) => derive_key(text, recipe).map_err(CustodyError::Argon2),
            Secret::Service(service, name) => self.ask(&**service, name, recipe),
        }
    }

    fn ask(&self, service: &dyn SealService, name: &str, wrapped: &[u8]) -> Result<SealKey> {
        let mut last_outage = self.last_outage.lock();
        if let Some((error, time)) = &*last_outage
            && time.elapsed() < ASK_AGAIN_AFTER
        {
            return Err(error.clone());
        }
        let answer = service.unwrap(name, wrapped);
        let answer = answer.map_err(|fault| service.blame(fault));
        let outage = answer.as_ref().err().filter(|error| error.may_pass());
        *last_outage = outage.map(|error| (error.clone(), Instant::now()));
        let seal_key = answer?[..].try_into();
        Ok(SealKey::new(seal_key.map_err(|_| CustodyError::WrongSeal)?))
    }
}

fn cipher(key: &SealKey) -> XChaCha20Poly1305 {
    XChaCha20Poly1305::new((&**key).into())
}

fn other_seal(form: u8) -> CustodyError {
    let (secret, setting) = match form {
        UNDER_KEY => ("a key", "key_file"),
        UNDER_PASSPHRASE => ("a passphrase", "passphrase_file"),
        UNDER_VAULT => ("a key in Vault", "vault_key"),
        UNDER_AWS_KMS => ("a key in AWS KMS", "aws_kms_key"),
        _ => return CustodyError::UnknownForm(form),
    };
    CustodyError::OtherSeal { secret, setting }
}

/// Argon2id with 64 MiB, three passes and four lanes: the second choice of RFC 9106, section 4.
fn derive_key(passphrase: &str, salt: &[u8]) -> Result<SealKey, argon2::Error> {
    let params = Params::new(64 << 10, 3, 4, None)?;
    let argon2 = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
    let mut key = SealKey::default();
    argon2.hash_password_into(passphrase.as_bytes(), salt, &mut key[..])?;
    Ok(key)
}
