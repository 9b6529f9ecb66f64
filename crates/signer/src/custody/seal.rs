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
use data_encoding::HEXLOWER_PERMISSIVE;
use parking_lot::Mutex;
use pith_signer_files::{self as files, FileError, Readers};
use pith_signer_secrets::{
    private_key::{PrivateKey, Seed},
    random,
};
use zeroize::Zeroizing;

use super::{
    backend::form::{UNDER_KEY, UNDER_PASSPHRASE},
    error::{CustodyError, Result, SealError},
};
use crate::store::StoredKey;

type Salt = [u8; 16];
type SealKey = Zeroizing<[u8; 32]>;

#[derive(Clone, Debug, PartialEq)]
pub enum SealSource {
    /// 64 hex characters.
    KeyFile(PathBuf),
    PassphraseFile(PathBuf),
}

pub struct Seal(Secret);

enum Secret {
    Key(SealKey),
    Passphrase {
        text: Zeroizing<String>,
        /// The keys derived so far. New keys reuse the first salt, so a start derives one key.
        derived: Mutex<Vec<(Salt, SealKey)>>,
    },
}

impl SealSource {
    pub fn path(&self) -> &Path {
        let (Self::KeyFile(path) | Self::PassphraseFile(path)) = self;
        path
    }

    /// Writes a random seal key if this names a key file that is not there. Returns whether it did.
    pub fn create_if_missing(&self) -> Result<bool, FileError> {
        let Self::KeyFile(path) = self else {
            return Ok(false);
        };
        if path.exists() || files::is_standard_stream(path) {
            return Ok(false);
        }
        let mut line = random::hex();
        line.push('\n');
        files::create(path, line.as_bytes(), Readers::Owner)?;
        Ok(true)
    }

    pub fn read(&self) -> Result<Seal, SealError> {
        let text = files::read_secret(self.path())?;
        let secret = match self {
            Self::KeyFile(path) => {
                let not_a_key = || SealError::NotAKey { path: path.clone() };
                Secret::Key(decode_key(&text).ok_or_else(not_a_key)?)
            }
            Self::PassphraseFile(_) => Secret::Passphrase {
                text,
                derived: Mutex::default(),
            },
        };
        Ok(Seal(secret))
    }
}

/// Straight into memory that is wiped. Key files with `sha256:` before the hex are in use, too.
fn decode_key(text: &str) -> Option<SealKey> {
    let text = text.trim();
    let hex = match text.split_once(':') {
        Some((label, hex)) if label.eq_ignore_ascii_case("sha256") => hex,
        _ => text,
    };
    let mut key = SealKey::default();
    if hex.len() != 2 * key.len() {
        return None;
    }
    let decoded = HEXLOWER_PERMISSIVE.decode_mut(hex.as_bytes(), &mut key[..]);
    decoded.is_ok().then_some(key)
}

impl Seal {
    pub(super) fn wrap(&self, seed: &Seed) -> Result<StoredKey> {
        let public = PrivateKey::from_seed(seed).public();
        let (form, salt) = self.form_and_salt();
        let header = [&[form][..], &salt].concat();
        let nonce = *random::bytes::<24>();
        let payload = Payload {
            msg: &seed[..],
            aad: &[&header[..], public.bytes()].concat(),
        };
        let sealed = self.cipher(form, salt)?.encrypt(&nonce.into(), payload);
        let sealed = sealed.expect("32 bytes are within the cipher's limit");
        Ok(StoredKey {
            public,
            wrapped: [&header[..], &nonce, &sealed].concat(),
        })
    }

    pub(super) fn unwrap(&self, key: &StoredKey) -> Result<Seed> {
        let parts = key.wrapped.split_first_chunk::<17>();
        let (header, rest) = parts.ok_or(CustodyError::CutShort)?;
        let parts = rest.split_first_chunk::<24>();
        let (&nonce, sealed) = parts.ok_or(CustodyError::CutShort)?;
        let [form, salt @ ..] = *header;
        let payload = Payload {
            msg: sealed,
            aad: &[&header[..], key.public.bytes()].concat(),
        };
        let opened = self.cipher(form, salt)?.decrypt(&nonce.into(), payload);
        let opened = Zeroizing::new(opened.map_err(|_| CustodyError::WrongSeal)?);
        let seed = opened[..].try_into().map_err(|_| CustodyError::WrongSeal)?;
        Ok(Seed::new(seed))
    }

    fn form_and_salt(&self) -> (u8, Salt) {
        let Secret::Passphrase { derived, .. } = &self.0 else {
            return (UNDER_KEY, Salt::default());
        };
        match derived.lock().first() {
            Some(&(salt, _)) => (UNDER_PASSPHRASE, salt),
            None => (UNDER_PASSPHRASE, *random::bytes()),
        }
    }

    fn cipher(&self, form: u8, salt: Salt) -> Result<XChaCha20Poly1305> {
        let with = |key: &[u8; 32]| XChaCha20Poly1305::new(key.into());
        match (&self.0, form) {
            (Secret::Key(key), UNDER_KEY) => Ok(with(key)),
            (Secret::Passphrase { text, derived }, UNDER_PASSPHRASE) => {
                let mut derived = derived.lock();
                if let Some((_, key)) = derived.iter().find(|(known, _)| *known == salt) {
                    return Ok(with(key));
                }
                let key = derive_key(text, salt).map_err(CustodyError::Argon2)?;
                let cipher = with(&key);
                derived.push((salt, key));
                Ok(cipher)
            }
            (_, UNDER_KEY) => Err(CustodyError::NeedsSealKey),
            (_, UNDER_PASSPHRASE) => Err(CustodyError::NeedsPassphrase),
            _ => Err(CustodyError::UnknownForm(form)),
        }
    }
}

/// Argon2id with 64 MiB, three passes and four lanes: the second choice of RFC 9106, section 4.
fn derive_key(passphrase: &str, salt: Salt) -> Result<SealKey, argon2::Error> {
    let params = Params::new(64 << 10, 3, 4, None)?;
    let argon2 = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
    let mut key = SealKey::default();
    argon2.hash_password_into(passphrase.as_bytes(), &salt, &mut key[..])?;
    Ok(key)
}
