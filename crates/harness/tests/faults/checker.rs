//! Holds what the daemons released during a run against the log that is left after it.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
};

use pith_signer_audit::Site;
use pith_signer_core::{
    digest::Digest,
    log::{Entry, EntryKind, Head, TileKind, Tree},
    public_key::{Fingerprint, Signature},
    time::Time,
};

/// A signature that a client received.
#[derive(Clone, Debug, PartialEq)]
pub struct Acknowledged {
    pub index: u64,
    /// What the client asked to have signed.
    pub digest: Digest,
    pub signature: Signature,
    pub key_id: String,
    pub time: Time,
}

#[derive(Default)]
pub struct Evidence {
    pub signatures: Vec<Acknowledged>,
    pub checkpoints: Vec<Head>,
    /// Of the key changes that the operator was told were done.
    pub pins: Vec<Digest>,
    pub failed_calls: u64,
}

/// A key that became active, and its window.
pub struct Key {
    pub id: String,
    pub fingerprint: Fingerprint,
    pub from: Time,
    pub until: Time,
}

pub struct FinalLog {
    pub entries: Vec<Entry>,
    /// Oldest first.
    pub keys: Vec<Key>,
    /// Each statement's hash and action.
    pub statements: Vec<(Digest, &'static str)>,
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    IndexGivenTwice(u64),
    CheckpointsConflict(u64),
    SignatureLost(u64),
    NotAPrefix(u64),
    ChangeLost(Digest),
    OutsideRun(u64),
    OutsideWindow(u64),
    Backwards(u64),
    DatedAhead(u64),
}

impl FinalLog {
    pub fn fetch(url: &str) -> Result<Self, Box<dyn std::error::Error>> {
        let site = Site::at(url)?;
        let published = site.published()?;
        let history = published.history().clone();
        let size = published.head().size;
        let mut entries = Vec::new();
        for tile in (0..).map_while(|index| TileKind::Entries.tile(index, size)) {
            entries.extend(site.entries(tile)?);
        }
        let keys = history
            .keys()
            .iter()
            .filter(|key| key.became_active())
            .map(|key| Key {
                id: key.id.to_string(),
                fingerprint: key.fingerprint(),
                from: key.activates_at.unwrap_or(Time::EPOCH),
                until: key.rotates_at.unwrap_or(Time::MAX),
            });
        let statements = history.statements().iter().map(|signed| &signed.statement);
        let statements = statements
            .map(|statement| (statement.hash(), statement.action.name()))
            .collect();
        Ok(Self {
            entries,
            keys: keys.collect(),
            statements,
        })
    }

    pub fn count(&self, action: &str) -> usize {
        self.statements
            .iter()
            .filter(|(_, name)| *name == action)
            .count()
    }

    pub fn receipts(&self) -> usize {
        self.entries.len() - self.statements.len()
    }

    /// Log time never comes back, so an entry that was dated by a false clock is still ahead.
    pub fn dated_after(&self, now: Time) -> Vec<Finding> {
        let entries = self.entries.iter().zip(0..);
        entries
            .filter(|(entry, _)| entry.time > now)
            .map(|(_, index)| Finding::DatedAhead(index))
            .collect()
    }

    /// The head at every size, from 0 up.
    pub fn heads(&self) -> Vec<Head> {
        let mut tree = Tree::default();
        let grow = |entry: &Entry| {
            tree.push(entry.leaf_hash(), drop);
            tree.head()
        };
        [Head::empty()]
            .into_iter()
            .chain(self.entries.iter().map(grow))
            .collect()
    }

    fn holds(&self, given: &Acknowledged) -> bool {
        let key = self.keys.iter().find(|key| key.id == given.key_id);
        let expected = key.map(|key| Entry {
            kind: EntryKind::Receipt,
            time: given.time,
            key: key.fingerprint,
            digest: given.digest,
            signature: given.signature,
        });
        expected.is_some_and(|expected| self.entries.get(given.index as usize) == Some(&expected))
    }

    /// One key at a time: the keys take their turns in order, each inside its window.
    fn check_runs(&self, findings: &mut Vec<Finding>) {
        let mut turn = 0;
        let mut time = Time::EPOCH;
        for (entry, index) in self.entries.iter().zip(0..) {
            if self
                .keys
                .get(turn + 1)
                .is_some_and(|next| next.fingerprint == entry.key)
            {
                turn += 1;
            }
            let key = &self.keys[turn];
            if key.fingerprint != entry.key {
                findings.push(Finding::OutsideRun(index));
            } else if entry.kind != EntryKind::Statement
                && !(key.from..key.until).contains(&entry.time)
            {
                findings.push(Finding::OutsideWindow(index));
            }
            if entry.time < std::mem::replace(&mut time, entry.time) {
                findings.push(Finding::Backwards(index));
            }
        }
    }
}

impl Evidence {
    /// What shows even if no log is left to read.
    pub fn contradictions(&self) -> Vec<Finding> {
        let mut indexes = HashSet::new();
        let mut roots = BTreeMap::new();
        let repeated = self
            .signatures
            .iter()
            .filter(|given| !indexes.insert(given.index));
        let forked = self
            .checkpoints
            .iter()
            .filter(|head| *roots.entry(head.size).or_insert(head.root) != head.root);
        let repeated = repeated.map(|given| Finding::IndexGivenTwice(given.index));
        repeated
            .chain(forked.map(|head| Finding::CheckpointsConflict(head.size)))
            .collect()
    }

    pub fn against(&self, log: &FinalLog) -> Vec<Finding> {
        let heads = log.heads();
        let lost = self.signatures.iter().filter(|given| !log.holds(given));
        let forked = self
            .checkpoints
            .iter()
            .filter(|head| heads.get(head.size as usize) != Some(head));
        let undone = self
            .pins
            .iter()
            .filter(|pin| log.statements.iter().all(|(hash, _)| hash != *pin));
        let mut findings: Vec<_> = lost
            .map(|given| Finding::SignatureLost(given.index))
            .collect();
        findings.extend(forked.map(|head| Finding::NotAPrefix(head.size)));
        findings.extend(undone.map(|pin| Finding::ChangeLost(*pin)));
        log.check_runs(&mut findings);
        findings
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IndexGivenTwice(index) => {
                write!(f, "two signatures were acknowledged at index {index}")
            }
            Self::CheckpointsConflict(size) => write!(f, "two checkpoints conflict at size {size}"),
            Self::SignatureLost(index) => {
                write!(f, "the final log lacks the signature given as {index}")
            }
            Self::NotAPrefix(size) => {
                write!(f, "the final log does not extend the checkpoint at {size}")
            }
            Self::ChangeLost(pin) => write!(f, "the final history lacks the statement {pin}"),
            Self::OutsideRun(index) => write!(f, "entry {index} is outside its key's run"),
            Self::OutsideWindow(index) => write!(f, "entry {index} is outside its key's window"),
            Self::Backwards(index) => write!(f, "entry {index} is earlier than the one before"),
            Self::DatedAhead(index) => write!(f, "entry {index} is dated by a false clock"),
        }
    }
}
