//! Ed25519 public keys, their fingerprints, and signatures.

use std::{fmt, str::FromStr};

use base64::prelude::{BASE64_STANDARD, Engine};
use data_encoding::{BASE32_NOPAD, HEXLOWER, HEXLOWER_PERMISSIVE};
use ed25519_dalek::{
    VerifyingKey,
    pkcs8::{EncodePublicKey, spki::der::pem::LineEnding},
};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::{digest::Digest, text::decode_base64};

/// A point that is on the curve and not of small order. Its text is padded base64.
#[derive(Clone, Copy, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct PublicKey {
    bytes: [u8; 32],
    fingerprint: Fingerprint,
}

/// The first 16 bytes of SHA-256 of the raw key.
#[derive(Clone, Copy, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Fingerprint(pub [u8; 16]);

/// Its text is padded base64.
#[derive(Clone, Copy, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Signature(pub [u8; 64]);

#[derive(Debug, thiserror::Error)]
pub enum EncodingError {
    #[error("not a usable Ed25519 public key of 32 bytes")]
    PublicKey,
    #[error("not an Ed25519 signature of 64 bytes in padded base64")]
    Signature,
    #[error("a fingerprint is 32 hex or 26 base32 characters")]
    Fingerprint,
}

impl PublicKey {
    pub fn from_slice(bytes: &[u8]) -> Result<Self, EncodingError> {
        let key = VerifyingKey::try_from(bytes).map_err(|_| EncodingError::PublicKey)?;
        // RFC 8032, section 5.1.3: a point has one encoding. dalek also decodes the others.
        let is_canonical = key.to_edwards().compress().as_bytes() == key.as_bytes();
        if key.is_weak() || !is_canonical {
            return Err(EncodingError::PublicKey);
        }
        let bytes = key.to_bytes();
        Ok(Self {
            bytes,
            fingerprint: Fingerprint(Digest::of(bytes).prefix()),
        })
    }

    pub fn bytes(&self) -> &[u8; 32] {
        &self.bytes
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    pub fn base32_fingerprint(&self) -> String {
        Digest::of(self.bytes).base32_prefix()
    }

    /// The key as a SubjectPublicKeyInfo in PEM.
    pub fn pem(&self) -> Option<String> {
        VerifyingKey::from_bytes(&self.bytes)
            .ok()?
            .to_public_key_pem(LineEnding::LF)
            .ok()
    }

    /// Strict verification: `R` and `S` are canonical, and `R` is not of small order.
    #[cfg(not(feature = "aws-lc"))]
    pub fn verifies(&self, message: &[u8], signature: &Signature) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
        VerifyingKey::from_bytes(&self.bytes)
            .is_ok_and(|key| key.verify_strict(message, &signature).is_ok())
    }

    /// The answers of ed25519-dalek's `verify_strict`, at aws-lc's speed. aws-lc refuses a
    /// non-canonical `R` or `S`, which leaves only an `R` of small order to refuse.
    #[cfg(feature = "aws-lc")]
    pub fn verifies(&self, message: &[u8], signature: &Signature) -> bool {
        use std::sync::LazyLock;

        use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};
        use curve25519_dalek::constants::EIGHT_TORSION;

        static SMALL_ORDER: LazyLock<[[u8; 32]; 8]> =
            LazyLock::new(|| EIGHT_TORSION.map(|point| point.compress().to_bytes()));
        if SMALL_ORDER
            .iter()
            .any(|point| signature.0.starts_with(point))
        {
            return false;
        }
        let key = UnparsedPublicKey::new(&ED25519, &self.bytes);
        key.verify(message, &signature.0).is_ok()
    }
}

impl FromStr for PublicKey {
    type Err = EncodingError;

    fn from_str(text: &str) -> Result<Self, EncodingError> {
        Self::from_slice(&decode_base64(text).ok_or(EncodingError::PublicKey)?)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_STANDARD.encode(self.bytes))
    }
}

/// Takes hex or base32, in either case, with or without colons, dashes and spaces.
impl FromStr for Fingerprint {
    type Err = EncodingError;

    fn from_str(text: &str) -> Result<Self, EncodingError> {
        let bare = text.trim().replace([':', '-', ' '], "");
        let bytes = match bare.len() {
            32 => HEXLOWER_PERMISSIVE.decode(bare.as_bytes()).ok(),
            // The last character holds two bits beyond the fingerprint, which the padding absorbs.
            26 => BASE32_NOPAD
                .decode(format!("{}AAAAAA", bare.to_ascii_uppercase()).as_bytes())
                .ok(),
            _ => None,
        };
        bytes
            .and_then(|bytes| bytes.first_chunk().copied())
            .map(Self)
            .ok_or(EncodingError::Fingerprint)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HEXLOWER.encode_mut_str(&self.0, &mut [0; 32]))
    }
}

impl Signature {
    pub fn from_slice(bytes: &[u8]) -> Result<Self, EncodingError> {
        bytes
            .try_into()
            .map(Self)
            .map_err(|_| EncodingError::Signature)
    }
}

impl FromStr for Signature {
    type Err = EncodingError;

    fn from_str(text: &str) -> Result<Self, EncodingError> {
        Self::from_slice(&decode_base64(text).ok_or(EncodingError::Signature)?)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_STANDARD.encode(self.0))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
