//! The names under which keys are made in a token or a key service.

use pith_signer_core::{digest::Digest, origin::Origin};
use pith_signer_secrets::random;
use serde::{Deserialize, Serialize};

const PREFIX: &str = "pith-signer-";

/// The prefix, a tag of the registry, and a random part. It fits YubiHSM 2's 40 bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyName(String);

impl KeyName {
    pub fn random(origin: &Origin) -> Self {
        Self(format!("{PREFIX}{}-{:.16}", tag(origin), *random::hex()))
    }

    pub(super) fn found(name: String) -> Self {
        Self(name)
    }

    pub fn is_of(&self, origin: &Origin) -> bool {
        self.0.starts_with(&format!("{PREFIX}{}-", tag(origin)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Whether signerd could have made it for this registry. Release 0.1.0 gave a token's keys no tag.
pub fn may_be_of(name: &str, origin: &Origin) -> bool {
    let Some(rest) = name.strip_prefix(PREFIX) else {
        return false;
    };
    match rest.split_once('-') {
        Some((found, _)) => found == tag(origin),
        None => rest.len() == 24 && rest.bytes().all(|byte| byte.is_ascii_hexdigit()),
    }
}

/// So that registries which share a service can tell their keys apart.
fn tag(origin: &Origin) -> String {
    Digest::of(origin.as_str()).to_string()[..8].into()
}
