//! The `[[callers]]` tables.

use std::{fmt, num::NonZeroU32};

use pith_signer_core::{digest::Digest, time::Time};
use serde::{Deserialize, Deserializer, de::Error};

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Caller {
    pub name: String,
    token_sha256: Option<TokenHash>,
    #[serde(default, deserialize_with = "list_of_tokens")]
    tokens: Vec<Token>,
    pub cert_name: Option<String>,
    pub allow: Vec<Permission>,
    /// Signatures a second.
    pub rate: Option<NonZeroU32>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Token {
    pub hash: Digest,
    pub expires: Option<Time>,
}

#[derive(Clone, Copy, PartialEq)]
struct TokenHash(Digest);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    Record,
    Event,
    Bundle,
    Digest,
    Read,
    Admin,
}

impl Caller {
    pub fn tokens(&self) -> impl Iterator<Item = Token> {
        let lasting = self.token_sha256.map(|TokenHash(hash)| Token {
            hash,
            expires: None,
        });
        lasting.into_iter().chain(self.tokens.iter().copied())
    }

    pub(super) fn check_credentials(&self) -> Result<(), &'static str> {
        if self.tokens().next().is_some() == self.cert_name.is_some() {
            return Err("give it either token_sha256 or cert_name; tokens may stand for the first");
        }
        let count = |hash| self.tokens().filter(|token| token.hash == hash).count();
        if self.tokens().any(|token| count(token.hash) > 1) {
            return Err("it has the same token twice; keep one");
        }
        Ok(())
    }

    pub(super) fn clashes_with(&self, other: &Self) -> bool {
        let is_theirs = |ours: Token| other.tokens().any(|theirs| theirs.hash == ours.hash);
        let same_cert_name = match (&self.cert_name, &other.cert_name) {
            (Some(ours), Some(theirs)) => ours.eq_ignore_ascii_case(theirs),
            _ => false,
        };
        self.name == other.name || self.tokens().any(is_theirs) || same_cert_name
    }
}

/// serde's own error would repeat what stands in the list's place, which may be the token itself.
fn list_of_tokens<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Token>, D::Error> {
    let toml::Value::Array(items) = toml::Value::deserialize(deserializer)? else {
        return Err(Error::custom(
            "tokens is a list, such as [{ sha256 = \"…\" }]",
        ));
    };
    let tokens = items.into_iter().map(Token::try_from);
    tokens.collect::<Result<_, _>>().map_err(Error::custom)
}

/// No value is repeated in an error: any of them may be the token itself.
impl TryFrom<toml::Value> for Token {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        const SHAPE: &str =
            "each of tokens is { sha256 = \"…\" }, and may also have expires = \"2027-06-30\"";
        let is_known = |name: &String| name == "sha256" || name == "expires";
        let table = value.as_table().filter(|table| table.keys().all(is_known));
        let table = table.ok_or(SHAPE)?;
        let hash = Digest::deserialize(table.get("sha256").ok_or(SHAPE)?.clone());
        let hash = hash.map_err(
            |_| "sha256 is the token's hash in 64 hex characters, as `signerctl token new` prints it",
        )?;
        let expires = table.get("expires").map(expiry).transpose()?;
        Ok(Self { hash, expires })
    }
}

/// TOML has times of its own, and people quote them too.
fn expiry(value: &toml::Value) -> Result<Time, &'static str> {
    let text = match value {
        toml::Value::Datetime(time) => time.to_string(),
        other => other.as_str().unwrap_or_default().into(),
    };
    Time::typed(&text).map_err(
        |_| "expires is a date such as \"2027-06-30\", or a time with its zone such as \"2027-06-30T12:00:00Z\"",
    )
}

/// The value is not repeated: it may be the token itself.
impl<'de> Deserialize<'de> for TokenHash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Digest::deserialize(deserializer).map(Self).map_err(|_| {
            Error::custom(
                "token_sha256 is the token's hash in 64 hex characters, as `signerctl token new` prints it",
            )
        })
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Record => "record",
            Self::Event => "event",
            Self::Bundle => "bundle",
            Self::Digest => "digest",
            Self::Read => "read",
            Self::Admin => "admin",
        })
    }
}
