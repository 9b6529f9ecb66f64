//! Seals private keys with XChaCha20-Poly1305, under a seal key or a passphrase.
//!
//! A sealed key is a form byte, a 16-byte salt, a 24-byte nonce, and the encrypted seed with its tag.
//! The form, the salt and the public key are authenticated with it.

use std::path::{Path, PathBuf};

use argon2::{Algorithm, Argon2, Params, Version};
use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use parking_lot::Mutex;
use pith_signer_core::digest::Digest;
use pith_signer_files::{self as files, Readers};
use pith_signer_secrets::{
    private_key::{PrivateKey, Seed},
    random,
};
use pith_signer_terminal::fail;
use zeroize::Zeroizing;

use super::Result;
use crate::{
    refusal::{Reason, refuse},
    store::StoredKey,
};

const UNDER_KEY: u8 = 1;
/// Argon2id with 64 MiB, three passes and four lanes: the second choice of RFC 9106, section 4.
const UNDER_PASSPHRASE: u8 = 2;

type Salt = [u8; 16];

#[derive(Clone, Debug, PartialEq)]
pub enum SealSource {
    /// 64 hex characters.
    KeyFile(PathBuf),
    PassphraseFile(PathBuf),
}

pub struct Seal(Secret);

enum Secret {
    Key(Seed),
    /// With the keys derived so far. New keys reuse the first salt, so a start derives one key.
    Passphrase(Zeroizing<String>, Mutex<Vec<(Salt, Seed)>>),
}

impl SealSource {
    pub fn path(&self) -> &Path {
        let (Self::KeyFile(path) | Self::PassphraseFile(path)) = self;
        path
    }

    /// Writes a random seal key if this names a key file that is not there. Returns whether it did.
    pub fn create_if_missing(&self) -> pith_signer_terminal::Result<bool> {
        let missing = matches!(self, Self::KeyFile(path) if !path.exists());
        if missing {
            let mut line = random::hex();
            line.push('\n');
            files::create(self.path(), line.as_bytes(), Readers::Owner)?;
        }
        Ok(missing)
    }

    pub fn read(&self) -> pith_signer_terminal::Result<Seal> {
        let text = files::read_secret(self.path())?;
        Ok(Seal(
            match (self, text.parse::<Digest>().map(|key| Seed::new(key.0))) {
                (Self::PassphraseFile(_), _) => Secret::Passphrase(text, Mutex::default()),
                (Self::KeyFile(_), Ok(key)) => Secret::Key(key),
                (Self::KeyFile(path), Err(_)) => {
                    fail!(
                        Usage,
                        "{} is not 64 hex characters; for a passphrase, set seal.passphrase_file",
                        files::name(path)
                    )
                }
            },
        ))
    }
}

impl Seal {
    pub(super) fn wrap(&self, seed: &Seed) -> Result<StoredKey> {
        let public = PrivateKey::from_seed(seed).public();
        let (form, salt) = match &self.0 {
            Secret::Key(_) => (UNDER_KEY, Salt::default()),
            Secret::Passphrase(_, derived) => (
                UNDER_PASSPHRASE,
                derived
                    .lock()
                    .first()
                    .map_or_else(|| *random::bytes(), |known| known.0),
            ),
        };
        let (header, nonce) = ([&[form][..], &salt].concat(), *random::bytes::<24>());
        let aad = &[&header[..], public.bytes()].concat();
        let sealed = self.cipher(form, salt)?.encrypt(
            &nonce.into(),
            Payload {
                msg: &seed[..],
                aad,
            },
        );
        let sealed =
            sealed.map_err(|_| Reason::KeyUnavailable.because("a key could not be sealed"))?;
        Ok(StoredKey {
            public,
            wrapped: [&header[..], &nonce, &sealed].concat(),
        })
    }

    pub(super) fn unwrap(&self, key: &StoredKey) -> Result<Seed> {
        let parts = key
            .wrapped
            .split_first_chunk::<17>()
            .and_then(|(header, rest)| Some((header, rest.split_first_chunk::<24>()?)));
        let Some((header @ [form, salt @ ..], (nonce, msg))) = parts else {
            return Err(crate::store::damaged("a sealed key is cut short"));
        };
        let aad = &[&header[..], key.public.bytes()].concat();
        let seed = self
            .cipher(*form, *salt)?
            .decrypt(&(*nonce).into(), Payload { msg, aad })
            .map(Zeroizing::new);
        match seed
            .ok()
            .and_then(|seed| seed[..].try_into().ok().map(Seed::new))
        {
            Some(seed) => Ok(seed),
            None => refuse!(
                KeyUnavailable,
                "the seal key or passphrase does not open this store's keys; check the [seal] settings"
            ),
        }
    }

    fn cipher(&self, form: u8, salt: Salt) -> Result<XChaCha20Poly1305> {
        let with = |key: &Seed| XChaCha20Poly1305::new((&**key).into());
        match (&self.0, form) {
            (Secret::Key(key), UNDER_KEY) => Ok(with(key)),
            (Secret::Passphrase(passphrase, derived), UNDER_PASSPHRASE) => {
                let mut derived = derived.lock();
                if let Some((_, key)) = derived.iter().find(|known| known.0 == salt) {
                    return Ok(with(key));
                }
                let mut key = Seed::default();
                Params::new(64 << 10, 3, 4, None)
                    .map(|params| Argon2::new(Algorithm::Argon2id, Version::V0x13, params))
                    .and_then(|argon2| {
                        argon2.hash_password_into(passphrase.as_bytes(), &salt, &mut key[..])
                    })
                    .map_err(|error| {
                        Reason::KeyUnavailable.because(format_args!("Argon2 failed: {error}"))
                    })?;
                let cipher = with(&key);
                derived.push((salt, key));
                Ok(cipher)
            }
            (_, UNDER_KEY) => refuse!(
                KeyUnavailable,
                "this store is sealed with a key, not a passphrase; set seal.key_file"
            ),
            (_, UNDER_PASSPHRASE) => {
                refuse!(
                    KeyUnavailable,
                    "this store is sealed with a passphrase; set seal.passphrase_file"
                )
            }
            _ => refuse!(
                KeyUnavailable,
                "a key is sealed in form {form}, which this signerd does not know; upgrade signerd"
            ),
        }
    }
}
