//! Reads Ed25519 keys in the forms that people have. No error repeats any of the input.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use data_encoding::HEXLOWER_PERMISSIVE;
use ed25519_dalek::{
    VerifyingKey,
    pkcs8::{DecodePrivateKey, DecodePublicKey, KeypairBytes},
};
use pith_signer_core::{public_key::PublicKey, text};
use serde::Deserialize;
use zeroize::Zeroizing;

use crate::private_key::{PrivateKey, Seed};

const BEGIN: &str = "-----BEGIN ";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ImportError {
    #[error("this is a public key; give the file that holds the private key")]
    Public,
    #[error("this is a private key, or may be one; give the public key's PEM, OpenSSH or JWK file")]
    Private,
    #[error("the private and public halves do not match; the file is damaged or mixes two keys")]
    Halves,
    #[error(
        "the key is encrypted; decrypt it into a pipe (openssl pkey), or a copy (ssh-keygen -p)"
    )]
    Encrypted,
    #[error("not an Ed25519 key in {0}; check the key's algorithm, and that the file is whole")]
    Malformed(&'static str),
    #[error(
        "not a key in a known form: PKCS#8 PEM or DER, OpenSSH, JWK, or 32 or 64 bytes as raw, hex or base64"
    )]
    Unknown,
    #[error("this is a certificate, with no key beside it; give the key's own file")]
    Certificate,
    #[error("the file holds several different keys; keep only the one that is meant")]
    Several,
    #[error("this is PKCS#12; unpack it into a pipe with `openssl pkcs12 -nodes -in FILE`")]
    Pkcs12,
}

#[derive(PartialEq)]
enum Found {
    Private(Seed),
    Public(PublicKey),
}

/// The members that we read of a JSON Web Key, or of a Pith key entry.
#[derive(Deserialize)]
struct JsonKey {
    kty: Option<String>,
    crv: Option<String>,
    x: Option<String>,
    d: Option<Zeroizing<String>>,
    public_key_b64: Option<String>,
}

pub fn private_key(file: &[u8]) -> Result<Seed, ImportError> {
    match read(file)? {
        Found::Private(seed) => Ok(seed),
        Found::Public(_) => Err(ImportError::Public),
    }
}

/// Only forms that are marked as public: 32 bare bytes could as well be a seed.
pub fn public_key(file: &[u8]) -> Result<PublicKey, ImportError> {
    match read(file)? {
        Found::Public(key) => Ok(key),
        Found::Private(_) => Err(ImportError::Private),
    }
}

fn read(file: &[u8]) -> Result<Found, ImportError> {
    let Ok(text) = text::decode(file).map(Zeroizing::new) else {
        return binary(file);
    };
    let text = text.trim();
    if text.contains(BEGIN) {
        pem(text)
    } else if let Some(line) = text.strip_prefix("ssh-ed25519 ") {
        let blob = line.split_whitespace().next().and_then(base64);
        let key = blob.and_then(|blob| ssh_key::PublicKey::from_bytes(&blob).ok());
        public(
            key.as_ref()
                .and_then(|key| key.key_data().ed25519())
                .map(|key| &key.0[..]),
            "OpenSSH form",
        )
    } else if text.starts_with('{') && text.ends_with('}') {
        jwk(text)
    } else if text
        .chars()
        .all(|c| c.is_ascii_graphic() || c.is_ascii_whitespace())
    {
        // Text is never taken as raw bytes: half of a hex key would pass for a seed.
        let hex = squeeze(text.strip_prefix("0x").unwrap_or(text), ':');
        // Nor is hex taken as base64: cut short at 43 digits, it would pass for another seed.
        let bytes = if hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            HEXLOWER_PERMISSIVE
                .decode(hex.as_bytes())
                .ok()
                .map(Zeroizing::new)
        } else {
            base64(text)
        };
        binary(&bytes.ok_or(ImportError::Unknown)?)
    } else {
        binary(file)
    }
}

fn binary(bytes: &[u8]) -> Result<Found, ImportError> {
    match bytes.len() {
        32 => pair(bytes, None),
        64 => pair(&bytes[..32], Some(&bytes[32..])),
        _ if matches!(bytes, [0x30, 0x82, _, _, 2, 1, 3, ..]) => Err(ImportError::Pkcs12),
        _ => der(bytes).map_err(|error| match error {
            ImportError::Malformed(_) => ImportError::Unknown,
            other => other,
        }),
    }
}

fn der(bytes: &[u8]) -> Result<Found, ImportError> {
    match KeypairBytes::from_pkcs8_der(bytes) {
        Ok(key) => pair(
            &key.secret_key,
            key.public_key.as_ref().map(|public| &public.0[..]),
        ),
        Err(_) => {
            let key = VerifyingKey::from_public_key_der(bytes).ok();
            public(key.as_ref().map(|key| &key.as_bytes()[..]), "PKCS#8 form")
        }
    }
}

/// Tools put certificates, parameters and the public half beside a key, in any order.
fn pem(text: &str) -> Result<Found, ImportError> {
    let blocks = || text.split(BEGIN).skip(1);
    let labelled = |kind: &'static str| {
        let label = |block: &&str| block.split("-----").next().unwrap_or_default().to_owned();
        blocks().filter(move |block| label(block).ends_with(kind))
    };
    let mut keys: Vec<_> = labelled("PRIVATE KEY").collect();
    if keys.is_empty() {
        keys.extend(labelled("PUBLIC KEY"));
    }
    if keys.is_empty() && labelled("CERTIFICATE").next().is_some() {
        return Err(ImportError::Certificate);
    }
    if keys.is_empty() {
        keys.extend(blocks().next());
    }
    let found: Result<Vec<_>, _> = keys.into_iter().map(pem_block).collect();
    let mut found = found?;
    found.dedup();
    let [only] = found.try_into().map_err(|_| ImportError::Several)?;
    Ok(only)
}

/// RFC 7468's lax form: any line length and line ending, and text after the block.
fn pem_block(armoured: &str) -> Result<Found, ImportError> {
    let malformed = || ImportError::Malformed("PEM form");
    let (label, rest) = armoured.split_once("-----").ok_or_else(malformed)?;
    if label.contains("ENCRYPTED") || rest.trim_start().starts_with("Proc-Type:") {
        return Err(ImportError::Encrypted);
    }
    let body = rest
        .split_once("-----END ")
        .and_then(|(body, _)| base64(body))
        .ok_or_else(malformed)?;
    if label != "OPENSSH PRIVATE KEY" {
        return der(&body);
    }
    let key = ssh_key::PrivateKey::from_bytes(&body).map_err(|error| match error {
        ssh_key::Error::PublicKey | ssh_key::Error::Crypto => ImportError::Halves,
        _ => ImportError::Malformed("OpenSSH form"),
    })?;
    if key.is_encrypted() {
        return Err(ImportError::Encrypted);
    }
    let key = key
        .key_data()
        .ed25519()
        .ok_or(ImportError::Malformed("OpenSSH form"))?;
    pair(key.private.as_ref(), Some(&key.public.0))
}

fn jwk(text: &str) -> Result<Found, ImportError> {
    let malformed = || ImportError::Malformed("JWK form");
    let key: JsonKey = serde_json::from_str(text).map_err(|_| malformed())?;
    let decode = |text: &str| base64(text).ok_or_else(malformed);
    if let Some(text) = &key.public_key_b64 {
        return public(Some(&decode(text)?), "a key entry");
    }
    if key.kty.as_deref() != Some("OKP") || key.crv.as_deref() != Some("Ed25519") {
        return Err(malformed());
    }
    let public_half = key.x.as_deref().map(decode).transpose()?;
    let public_half = public_half.as_ref().map(|bytes| &bytes[..]);
    match &key.d {
        Some(seed) => pair(&decode(seed)?, public_half),
        None => public(public_half, "JWK form"),
    }
}

fn pair(seed: &[u8], public: Option<&[u8]>) -> Result<Found, ImportError> {
    let seed = Seed::new(seed.try_into().map_err(|_| ImportError::Unknown)?);
    match public {
        Some(public) if PrivateKey::from_seed(&seed).public().bytes() != public => {
            Err(ImportError::Halves)
        }
        _ => Ok(Found::Private(seed)),
    }
}

fn public(bytes: Option<&[u8]>, form: &'static str) -> Result<Found, ImportError> {
    let key = bytes.and_then(|bytes| PublicKey::from_slice(bytes).ok());
    key.map(Found::Public).ok_or(ImportError::Malformed(form))
}

fn base64(text: &str) -> Option<Zeroizing<Vec<u8>>> {
    let text = squeeze(text, '=');
    [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD]
        .iter()
        .find_map(|form| form.decode(text.as_bytes()).ok())
        .map(Zeroizing::new)
}

fn squeeze(text: &str, filler: char) -> Zeroizing<String> {
    let mut kept = Zeroizing::new(String::with_capacity(text.len()));
    kept.extend(text.chars().filter(|&c| c != filler && !c.is_whitespace()));
    kept
}
