//! A statement's members, and the bytes that are signed.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::BrokenRule;
use crate::{
    digest::Digest,
    json::{Canonical, Json},
    key_id::KeyId,
    log::{Entry, EntryKind, Head},
    origin::Origin,
    public_key::{Fingerprint, PublicKey, Signature},
    text::excerpt,
    time::Time,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub version: u64,
    pub origin: Origin,
    pub sequence: u64,
    pub previous: Option<Digest>,
    pub time: Time,
    /// The log just before this statement's own entry.
    pub log: Head,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Action {
    Create {
        key: NewKey,
        imported: bool,
        log_key_b64: PublicKey,
        recovery: Option<RecoveryKeys>,
    },
    Schedule {
        key: NewKey,
        rotates_at: Time,
    },
    Cancel {
        key_id: KeyId,
    },
    Activate {
        key_id: KeyId,
    },
    Revoke {
        cutoff: Cutoff,
    },
    /// A null `log_key_b64` or `recovery` keeps the one in force.
    Recover {
        key: NewKey,
        cutoffs: Vec<Cutoff>,
        log_key_b64: Option<PublicKey>,
        recovery: Option<RecoveryKeys>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewKey {
    pub key_id: KeyId,
    pub public_key_b64: PublicKey,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecoveryKeys {
    pub threshold: usize,
    pub keys_b64: Vec<PublicKey>,
}

/// Of a key's signatures, only those in the log at this head still verify.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cutoff {
    pub key_id: KeyId,
    pub log: Head,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Endorsement {
    pub fingerprint: Fingerprint,
    pub signature_b64: Signature,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignedStatement {
    pub statement: Statement,
    pub signatures: Vec<Endorsement>,
}

impl Statement {
    pub const VERSION: u64 = 1;

    /// Never 32 bytes long, so no caller of Sign can have it signed.
    pub fn signed_bytes(&self) -> Vec<u8> {
        [
            b"pith-signer/statement/v1\n",
            Canonical::of(self).as_str().as_bytes(),
        ]
        .concat()
    }

    pub fn hash(&self) -> Digest {
        Digest::of(self.signed_bytes())
    }
}

impl SignedStatement {
    /// Reads canonical text. The signatures are not verified.
    pub fn read(json: Json) -> Result<Self, BrokenRule> {
        let version = json.object().and_then(|signed| {
            signed
                .object("statement")?
                .get("version")?
                .as_str()
                .parse()
                .ok()
        });
        match version {
            Some(Statement::VERSION) | None => read_exactly(json),
            Some(version) => Err(BrokenRule::Version(version)),
        }
    }

    pub fn parse(text: &str) -> Result<Self, BrokenRule> {
        Self::read(
            Canonical::parse(text)
                .map_err(|error| BrokenRule::Unreadable(error.to_string()))?
                .root(),
        )
    }

    /// Its log entry, which holds the signature of the key that is `active` after it.
    pub fn entry(&self, active: Fingerprint) -> Option<Entry> {
        let signature = self
            .signatures
            .iter()
            .find(|signature| signature.fingerprint == active)?
            .signature_b64;
        let time = self.statement.time;
        let digest = self.statement.hash();
        Some(Entry {
            kind: EntryKind::Statement,
            time,
            key: active,
            digest,
            signature,
        })
    }
}

/// Accepts only the text that we would write, which rules out unknown members and second spellings.
pub(crate) fn read_exactly<T: Serialize + DeserializeOwned>(json: Json) -> Result<T, BrokenRule> {
    let value = serde_json::from_str(json.as_str())
        .map_err(|error| BrokenRule::Unreadable(excerpt(&error.to_string())))?;
    if Canonical::of(&value).root() == json {
        Ok(value)
    } else {
        Err(BrokenRule::Spelling)
    }
}

impl Action {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Create { .. } => "create",
            Self::Schedule { .. } => "schedule",
            Self::Cancel { .. } => "cancel",
            Self::Activate { .. } => "activate",
            Self::Revoke { .. } => "revoke",
            Self::Recover { .. } => "recover",
        }
    }

    pub fn is_recover(&self) -> bool {
        matches!(self, Self::Recover { .. })
    }

    pub fn cutoffs(&self) -> &[Cutoff] {
        match self {
            Self::Revoke { cutoff } => std::slice::from_ref(cutoff),
            Self::Recover { cutoffs, .. } => cutoffs,
            _ => &[],
        }
    }
}

pub fn check_reason(reason: &str) -> Result<(), &'static str> {
    if (1..=500).contains(&reason.chars().count()) {
        Ok(())
    } else {
        Err("a reason is 1 to 500 characters")
    }
}
