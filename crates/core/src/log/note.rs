//! The keys and signature lines of a signed note (c2sp.org/signed-note).

use std::{fmt, str::FromStr};

use base64::prelude::{BASE64_STANDARD, Engine};
use data_encoding::HEXLOWER;

use super::Malformed;
use crate::{digest::Digest, public_key::PublicKey, text::decode_base64};

const MAX_NAME_BYTES: usize = 255;

/// What a key signs. Both are Ed25519.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyType {
    Log = 1,
    Witness = 4,
}

/// A named key. Its text is its verifier key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoteKey {
    name: String,
    key_type: KeyType,
    public: PublicKey,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NoteKeyError {
    #[error("a verifier key is NAME+HASH+BASE64; copy it again, on one line")]
    Form,
    #[error(
        "a key's name is 1 to {MAX_NAME_BYTES} bytes, and has no space, control character or +"
    )]
    Name,
    #[error(
        "the key has the type {found:#04x} ({}), and only {:#04x} ({}) can be used here",
        type_name(*found), *wanted as u8, type_name(*wanted as u8)
    )]
    Type { found: u8, wanted: KeyType },
    #[error("the key is not a usable Ed25519 key; copy it again")]
    Unusable,
    #[error("the key's hash is not that of its name and key; copy it again")]
    Hash,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SignatureLine {
    pub(super) name: String,
    /// The key hash, and then the signature.
    pub(super) bytes: Vec<u8>,
}

fn type_name(byte: u8) -> &'static str {
    match byte {
        1 => "Ed25519, for a log",
        2 => "ECDSA",
        4 => "Ed25519, for a witness",
        5 => "RFC 6962",
        6 => "ML-DSA-44",
        _ => "unknown",
    }
}

impl NoteKey {
    pub fn new(name: &str, key_type: KeyType, public: PublicKey) -> Result<Self, NoteKeyError> {
        let is_forbidden = |c: char| c == '+' || c.is_whitespace() || c.is_control();
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.contains(is_forbidden) {
            return Err(NoteKeyError::Name);
        }
        Ok(Self {
            name: name.into(),
            key_type,
            public,
        })
    }

    pub fn parse(text: &str, wanted: KeyType) -> Result<Self, NoteKeyError> {
        let (name, rest) = text.split_once('+').ok_or(NoteKeyError::Form)?;
        let (hash, encoded) = rest.split_once('+').ok_or(NoteKeyError::Form)?;
        let bytes = decode_base64(encoded).ok_or(NoteKeyError::Form)?;
        let (&found, public) = bytes.split_first().ok_or(NoteKeyError::Form)?;
        if found != wanted as u8 {
            return Err(NoteKeyError::Type { found, wanted });
        }
        let public = PublicKey::from_slice(public).map_err(|_| NoteKeyError::Unusable)?;
        let key = Self::new(name, wanted, public)?;
        if !key.hash_in_hex().eq_ignore_ascii_case(hash) {
            return Err(NoteKeyError::Hash);
        }
        Ok(key)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn public(&self) -> PublicKey {
        self.public
    }

    pub fn hash_in_hex(&self) -> String {
        HEXLOWER.encode(&self.hash())
    }

    fn hash(&self) -> [u8; 4] {
        let separator = [b'\n', self.key_type as u8];
        Digest::of_parts(&[self.name.as_bytes(), &separator, self.public.bytes()]).prefix()
    }

    pub(crate) fn line(&self, signature: &[u8]) -> SignatureLine {
        SignatureLine {
            name: self.name.clone(),
            bytes: [&self.hash()[..], signature].concat(),
        }
    }

    /// What follows the key hash, if the line names this key.
    pub(crate) fn signature_in<'a>(&self, line: &'a SignatureLine) -> Option<&'a [u8]> {
        if line.name != self.name {
            return None;
        }
        line.bytes.strip_prefix(&self.hash())
    }
}

impl fmt::Display for NoteKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let typed = [&[self.key_type as u8][..], self.public.bytes()].concat();
        let encoded = BASE64_STANDARD.encode(typed);
        write!(f, "{}+{}+{encoded}", self.name, self.hash_in_hex())
    }
}

impl SignatureLine {
    pub(super) fn names_same_key(&self, other: &Self) -> bool {
        self.name == other.name && self.bytes.get(..4) == other.bytes.get(..4)
    }
}

impl FromStr for SignatureLine {
    type Err = Malformed;

    fn from_str(line: &str) -> Result<Self, Malformed> {
        let malformed = || Malformed("a signature line is not an em dash, a name and base64");
        let rest = line.strip_prefix("— ").ok_or_else(malformed)?;
        let (name, encoded) = rest.split_once(' ').ok_or_else(malformed)?;
        Ok(Self {
            name: name.into(),
            bytes: decode_base64(encoded).ok_or_else(malformed)?,
        })
    }
}

impl fmt::Display for SignatureLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "— {} {}", self.name, BASE64_STANDARD.encode(&self.bytes))
    }
}
