//! A registry in memory, with its history and log. Key `n` has the seed `[n; 32]`.

use std::{convert::Infallible, time::Duration};

use pith_signer_core::{
    digest::Digest,
    document::Claim,
    history::{
        Action, BrokenRule, Cutoff, Endorsement, History, NewKey, RecoveryKeys, SignedStatement,
        Statement,
    },
    key_id::KeyId,
    log::{Checkpoint, Entry, EntryKind, Head, Proof, root_of},
    public_key::Fingerprint,
    time::Time,
    trust::{Doubt, Trust},
};
use pith_signer_secrets::private_key::PrivateKey;

use crate::merkle::naive_path;

pub const LOG_KEY: u8 = 100;
/// Any two of them can recover.
pub const RECOVERY: [u8; 3] = [101, 102, 103];

pub fn key(n: u8) -> PrivateKey {
    PrivateKey::from_seed(&[n; 32])
}

pub fn fingerprint(n: u8) -> Fingerprint {
    key(n).public().fingerprint()
}

pub fn id(n: u8) -> KeyId {
    format!("demo-v{n}-2027-01").parse().unwrap()
}

pub fn new_key(n: u8) -> NewKey {
    NewKey {
        key_id: id(n),
        public_key_b64: key(n).public(),
    }
}

pub fn at(seconds: u64) -> Time {
    Time::typed("2027-01-01")
        .unwrap()
        .plus(Duration::from_secs(seconds))
}

pub fn just_before(time: Time) -> Time {
    Time::from_micros(time.micros() - 1).unwrap()
}

pub fn recovery_keys(threshold: usize, keys: &[u8]) -> Option<RecoveryKeys> {
    Some(RecoveryKeys {
        threshold,
        keys_b64: keys.iter().map(|&n| key(n).public()).collect(),
    })
}

pub fn schedule(n: u8, seconds: u64) -> Action {
    Action::Schedule {
        key: new_key(n),
        rotates_at: at(seconds),
    }
}

pub fn recover(n: u8, cutoffs: Vec<Cutoff>) -> Action {
    Action::Recover {
        key: new_key(n),
        cutoffs,
        log_key_b64: None,
        recovery: None,
    }
}

pub fn create(imported: bool, recovery: Option<RecoveryKeys>) -> Statement {
    Statement {
        version: Statement::VERSION,
        origin: "registry.example".parse().unwrap(),
        sequence: 0,
        previous: None,
        time: at(0),
        log: Head::empty(),
        action: Action::Create {
            key: new_key(1),
            imported,
            log_key_b64: key(LOG_KEY).public(),
            recovery,
        },
    }
}

pub fn endorse(statement: Statement, signers: &[u8]) -> SignedStatement {
    let bytes = statement.signed_bytes();
    let sign = |&n: &u8| Endorsement {
        fingerprint: fingerprint(n),
        signature_b64: key(n).sign(&bytes),
    };
    SignedStatement {
        signatures: signers.iter().map(sign).collect(),
        statement,
    }
}

/// A signature by key `n` that claims `time`.
pub fn claim(n: u8, content: &str, time: Time) -> Claim {
    let digest = Digest::of(content);
    Claim {
        place: "receipt".into(),
        digest,
        signature: key(n).sign(&digest.0),
        key_id: Some(id(n).to_string()),
        fingerprint: Some(fingerprint(n)),
        time: Some(time),
    }
}

pub fn verdict(trust: &Trust, claim: &Claim, proof: Option<&Proof>) -> Result<Option<Time>, Doubt> {
    trust.settle(trust.keys().signer_of(claim)?, claim, proof)
}

#[derive(Clone)]
pub struct Registry {
    pub history: History,
    pub entries: Vec<Entry>,
}

impl Registry {
    pub fn new() -> Self {
        Self::from(create(false, recovery_keys(2, &RECOVERY)))
    }

    pub fn from(create: Statement) -> Self {
        let signed = endorse(create, &[1]);
        let entries = vec![signed.entry(fingerprint(1)).unwrap()];
        Self {
            history: History::verify([signed]).unwrap(),
            entries,
        }
    }

    /// Key 1 until 100 s, then key 2.
    pub fn rotated() -> Self {
        let mut registry = Self::new();
        registry.rotate(1, 2, 100);
        registry
    }

    pub fn trust(&self) -> Trust {
        Trust::History(self.history.clone())
    }

    pub fn size(&self) -> u64 {
        self.entries.len() as u64
    }

    fn leaves(&self, size: u64) -> Vec<Digest> {
        self.entries[..size as usize]
            .iter()
            .map(Entry::leaf_hash)
            .collect()
    }

    pub fn head(&self, size: u64) -> Head {
        Head {
            size,
            root: root_of(&self.leaves(size)),
        }
    }

    pub fn draft(&self, action: Action, seconds: u64) -> Statement {
        self.history
            .draft(action, at(seconds), self.head(self.size()))
    }

    pub fn push(&mut self, signed: SignedStatement) -> Result<(), BrokenRule> {
        self.history
            .push(signed.clone())
            .map_err(|error| error.broken_rule)?;
        self.entries
            .push(signed.entry(self.history.active().fingerprint()).unwrap());
        Ok(())
    }

    pub fn state(
        &mut self,
        action: Action,
        seconds: u64,
        signers: &[u8],
    ) -> Result<(), BrokenRule> {
        self.push(endorse(self.draft(action, seconds), signers))
    }

    pub fn rotate(&mut self, old: u8, new: u8, seconds: u64) {
        self.state(schedule(new, seconds), seconds - 10, &[old, new])
            .unwrap();
        self.state(Action::Activate { key_id: id(new) }, seconds, &[new])
            .unwrap();
    }

    pub fn cutoff(&self, n: u8, size: u64) -> Cutoff {
        Cutoff {
            key_id: id(n),
            log: self.head(size),
            reason: "leaked".into(),
        }
    }

    pub fn revoke(&mut self, n: u8, size: u64, seconds: u64, active: u8) -> Result<(), BrokenRule> {
        self.state(
            Action::Revoke {
                cutoff: self.cutoff(n, size),
            },
            seconds,
            &[active],
        )
    }

    /// Signs with key `n` and logs it, whether or not that is allowed.
    pub fn issue(&mut self, n: u8, content: &str, time: Time) -> Claim {
        let claim = claim(n, content, time);
        let (key, digest, signature) = (fingerprint(n), claim.digest, claim.signature);
        self.entries.push(Entry {
            kind: EntryKind::Receipt,
            time,
            key,
            digest,
            signature,
        });
        claim
    }

    pub fn checkpoint(&self, size: u64, log_key: u8) -> Checkpoint {
        let sign = |bytes: &[u8]| Ok::<_, Infallible>(key(log_key).sign(bytes));
        Checkpoint::sign(
            self.history.origin(),
            self.head(size),
            key(log_key).public(),
            sign,
        )
        .unwrap()
    }

    pub fn proof(&self, index: u64, size: u64) -> Proof {
        let path = naive_path(index as usize, &self.leaves(size));
        Proof {
            entry: self.entries[index as usize],
            index,
            path,
            checkpoint: self.checkpoint(size, LOG_KEY),
        }
    }
}
