//! Key ids, such as `pith-v1-2026-05`: prefix, generation, and month of first use.

use std::{fmt, str::FromStr, sync::Arc};

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::time::Time;

#[derive(Clone, Debug, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct KeyId(Arc<str>);

#[derive(Debug, thiserror::Error)]
#[error("a key id is 1 to 64 letters, digits and `-_.:`, such as pith-v1-2026-05")]
pub struct KeyIdError;

impl KeyId {
    /// The id of the key that follows `earlier`. It keeps the latest prefix of the usual form.
    pub fn following(earlier: &[&KeyId], first_use: Time) -> Self {
        let usual: Vec<_> = earlier.iter().filter_map(|id| id.parts()).collect();
        let prefix = usual.last().map_or("pith", |(prefix, _)| prefix);
        let highest = usual
            .iter()
            .map(|&(_, generation)| generation)
            .fold(earlier.len() as u64, u64::max);
        Self(format!("{prefix:.32}-v{}-{:.7}", highest + 1, first_use.to_string()).into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn parts(&self) -> Option<(&str, u64)> {
        let (prefix, rest) = self.0.rsplit_once("-v")?;
        let generation: u64 = rest.split('-').next()?.parse().ok()?;
        (generation < 1 << 60).then_some((prefix, generation))
    }
}

impl FromStr for KeyId {
    type Err = KeyIdError;

    fn from_str(text: &str) -> Result<Self, KeyIdError> {
        let plain = text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte));
        if plain && (1..=64).contains(&text.len()) {
            Ok(Self(text.into()))
        } else {
            Err(KeyIdError)
        }
    }
}

impl fmt::Display for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
