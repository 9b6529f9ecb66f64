//! A token or a key service that a test has started, and can disturb.

use std::time::Duration;

use pith_signer_harness::{Fate, Kms, Quirks, Relay, Sandbox, SoftHsm, Vault};
use serde_json::json;

pub const VAULT_SEAL: &str = "signer-seal";
pub const KMS_SEAL: &str = "alias/signer-seal";

/// Where a registry's keys are.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Sealed,
    Token,
    Vault,
    AwsKms,
    SealInVault,
    SealInAwsKms,
}

pub enum Service {
    None,
    Token(SoftHsm, Quirks),
    Vault(Vault, Relay),
    Kms(Kms, Relay),
}

impl Place {
    pub fn holds_keys(self) -> bool {
        matches!(self, Self::Token | Self::Vault | Self::AwsKms)
    }

    /// A line for the top of the settings.
    pub fn choice(self) -> String {
        match self {
            Self::Sealed => "custody = 'sealed'\n".into(),
            Self::Token => "custody = 'pkcs11'\n".into(),
            Self::Vault => "custody = 'vault'\n".into(),
            Self::AwsKms => "custody = 'aws-kms'\n".into(),
            Self::SealInVault => format!("seal.vault_key = '{VAULT_SEAL}'\n"),
            Self::SealInAwsKms => format!("seal.aws_kms_key = '{KMS_SEAL}'\n"),
        }
    }
}

impl Service {
    pub fn start(place: Place, sandbox: &mut Sandbox) -> Self {
        match place {
            Place::Sealed => Self::None,
            Place::Token => {
                let mut token = SoftHsm::new(sandbox);
                let quirks = Quirks::add_to(&mut token, sandbox);
                Self::Token(token, quirks)
            }
            Place::Vault | Place::SealInVault => {
                let vault = Vault::in_memory();
                vault.ask("POST", &format!("transit/keys/{VAULT_SEAL}"), json!({}));
                let [for_keys, for_a_seal] = Vault::policies_in_the_manual();
                let policy = if place.holds_keys() {
                    for_keys
                } else {
                    for_a_seal
                };
                sandbox.write_secret("vault.token", vault.token(&policy));
                let relay = Relay::to(vault.port);
                Self::Vault(vault, relay)
            }
            Place::AwsKms | Place::SealInAwsKms => {
                let kms = Kms::start();
                let seal = kms.ask("CreateKey", json!({}))["KeyMetadata"]["KeyId"].take();
                kms.ask(
                    "CreateAlias",
                    json!({ "AliasName": KMS_SEAL, "TargetKeyId": seal }),
                );
                let relay = Relay::to(kms.port);
                Kms::point(sandbox, relay.port);
                Self::Kms(kms, relay)
            }
        }
    }

    /// Its table for the daemon's settings.
    pub fn settings(&self) -> String {
        match self {
            Self::None => String::new(),
            Self::Token(token, _) => token.settings(),
            Self::Vault(_, relay) => format!(
                "[vault]\naddress = 'http://127.0.0.1:{}'\ntoken_file = '../vault.token'\n",
                relay.port
            ),
            Self::Kms(..) => "[aws_kms]\n".into(),
        }
    }

    /// The signing keys that it holds and could use.
    pub fn key_count(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Token(token, _) => token.key_pairs(),
            Self::Vault(vault, _) => vault
                .keys()
                .iter()
                .filter(|name| *name != VAULT_SEAL)
                .count(),
            Self::Kms(kms, _) => {
                let mut keys = kms.keys();
                keys.retain(|key| key["KeyUsage"] == "SIGN_VERIFY" && key["KeyState"] == "Enabled");
                keys.len()
            }
        }
    }

    pub fn calls(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Token(_, quirks) => quirks.calls("sign"),
            Self::Vault(_, relay) | Self::Kms(_, relay) => relay.requests(),
        }
    }

    pub fn set_latency(&self, milliseconds: u64) {
        match self {
            Self::None => {}
            Self::Token(_, quirks) => {
                quirks.set("milliseconds_to_sign", milliseconds);
                quirks.set("milliseconds_to_generate", milliseconds);
            }
            Self::Vault(_, relay) | Self::Kms(_, relay) => {
                relay.set_latency(Duration::from_millis(milliseconds));
            }
        }
    }

    pub fn fail(&self) {
        match self {
            Self::Token(_, quirks) => quirks.set("fails", 1),
            _ => self.relay().set_fate(Fate::Dropped),
        }
    }

    /// For longer than the daemon waits.
    pub fn hang(&self) {
        match self {
            Self::Token(..) => self.set_latency(10_000),
            _ => self.relay().set_fate(Fate::Ignored),
        }
    }

    pub fn mend(&self) {
        self.set_latency(0);
        match self {
            Self::Token(_, quirks) => quirks.set("fails", 0),
            _ => self.relay().set_fate(Fate::Passed),
        }
    }

    pub fn relay(&self) -> &Relay {
        let (Self::Vault(_, relay) | Self::Kms(_, relay)) = self else {
            panic!("it is not reached over HTTP");
        };
        relay
    }
}
