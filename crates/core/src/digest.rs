//! SHA-256 digests, and their hex and base32 forms.

use std::{fmt, str::FromStr};

use data_encoding::{BASE32_NOPAD, HEXLOWER, HEXLOWER_PERMISSIVE};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use sha2::{Digest as _, Sha256};

#[derive(
    Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr,
)]
pub struct Digest(pub [u8; 32]);

#[derive(Debug, thiserror::Error)]
pub enum DigestError {
    #[error("a SHA-256 digest is 64 hex characters, and this is {0} characters")]
    TextLength(usize),
    #[error("a SHA-256 digest holds only the characters 0-9 and a-f")]
    NotHex,
    #[error(
        "the digest is 64 bytes, which looks like hex text; decode it and send the 32 raw bytes"
    )]
    HexBytes,
    #[error("the digest is {0} bytes; send the 32 raw bytes of a SHA-256 digest")]
    Length(usize),
}

/// SHA-256 of a stream.
#[derive(Default)]
pub struct Hasher(Sha256);

impl Hasher {
    pub fn update(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> Digest {
        Digest(self.0.finalize().into())
    }
}

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub fn of_parts(parts: &[&[u8]]) -> Self {
        let mut hasher = Hasher::default();
        parts.iter().for_each(|part| hasher.update(part));
        hasher.finish()
    }

    pub fn from_slice(bytes: &[u8]) -> Result<Self, DigestError> {
        bytes.try_into().map(Self).map_err(|_| match bytes.len() {
            64 => DigestError::HexBytes,
            length => DigestError::Length(length),
        })
    }

    /// The first 26 base32 characters, which are 130 bits.
    pub fn base32_prefix(&self) -> String {
        let mut text = BASE32_NOPAD.encode(&self.0);
        text.truncate(26);
        text
    }

    pub fn prefix<const N: usize>(&self) -> [u8; N] {
        std::array::from_fn(|at| self.0[at])
    }
}

/// Takes hex in either case, with or without `sha256:`.
impl FromStr for Digest {
    type Err = DigestError;

    fn from_str(text: &str) -> Result<Self, DigestError> {
        let text = text.trim();
        let hex = match text.split_once(':') {
            Some((label, hex)) if label.eq_ignore_ascii_case("sha256") => hex,
            _ => text,
        };
        if hex.len() != 64 {
            return Err(DigestError::TextLength(hex.chars().count()));
        }
        let mut bytes = [0; 32];
        HEXLOWER_PERMISSIVE
            .decode_mut(hex.as_bytes(), &mut bytes)
            .map_err(|_| DigestError::NotHex)?;
        Ok(Self(bytes))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HEXLOWER.encode_mut_str(&self.0, &mut [0; 64]))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
