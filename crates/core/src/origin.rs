//! The registry's name, which is in every statement and is the first line of its checkpoints.

use std::{fmt, str::FromStr};

use serde_with::{DeserializeFromStr, SerializeDisplay};

#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Origin(String);

#[derive(Debug, thiserror::Error)]
#[error("an origin is a URL with no scheme and no final slash, such as registry.example")]
pub struct OriginError;

impl Origin {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Origin {
    type Err = OriginError;

    fn from_str(text: &str) -> Result<Self, OriginError> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:/~".contains(&byte);
        let is_name = text.bytes().all(is_plain) && (1..=200).contains(&text.len());
        if !is_name || text.contains("://") || text.ends_with('/') {
            return Err(OriginError);
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
