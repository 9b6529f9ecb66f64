//! The cumulative list of signatures that a registry has withdrawn, though their keys are good.

use std::{collections::HashMap, sync::LazyLock};

use serde::{Deserialize, Serialize};

use crate::{
    digest::Digest,
    history::{KeyRing, check_reason},
    json::Canonical,
    public_key::Fingerprint,
    time::Time,
};

pub const MAX_PAIRS: usize = 20_000;
const MAX_BYTES: usize = 2 << 20;
/// So that every JSON reader has the exact number.
const MAX_NUMBER: u64 = (1 << 53) - 1;

/// The digest of the first of the two receipts with which each list is logged.
pub static MARKER: LazyLock<Digest> =
    LazyLock::new(|| Digest::of("pith-signer/retraction-marker/v1"));

/// A key and a digest. Ed25519 is deterministic, so they name one signature.
pub type Pair = (Fingerprint, Digest);

/// As it is published. The default is the empty list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct List {
    pub number: u64,
    /// Of its marker. Its hash is in the next entry.
    pub log_index: u64,
    pub groups: Vec<Group>,
}

/// One key's signatures that were retracted together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub time: Time,
    pub reason: String,
    pub fingerprint: Fingerprint,
    pub digests: Vec<Digest>,
}

/// A list that keeps every rule.
#[derive(Clone, Debug)]
pub struct Retractions {
    list: List,
    /// The position of each pair's group.
    pairs: HashMap<Pair, usize>,
    hash: Digest,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ListError {
    #[error("the list has over 20,000 signatures or 2 MiB")]
    TooLarge,
    #[error("{0}")]
    Rule(&'static str),
}

impl List {
    /// It is logged as a receipt's digest, so its text must not be any document's.
    fn hash(&self) -> Digest {
        let json = Canonical::of(self);
        Digest::of_parts(&[
            b"pith-signer/retraction-list/v1\n",
            json.as_str().as_bytes(),
        ])
    }
}

impl Group {
    pub fn pairs(&self) -> impl Iterator<Item = Pair> {
        self.digests
            .iter()
            .map(|digest| (self.fingerprint, *digest))
    }
}

impl Retractions {
    pub fn new(list: List, keys: &KeyRing) -> Result<Self, ListError> {
        let rule = |holds: bool, text| holds.then_some(()).ok_or(ListError::Rule(text));
        let is_first = list.number == 0;
        rule(
            list.number.max(list.log_index) <= MAX_NUMBER
                && is_first == (list.log_index == 0)
                && (!is_first || list.groups.is_empty()),
            "its number, index and groups do not go together",
        )?;
        let count: usize = list.groups.iter().map(|group| group.digests.len()).sum();
        if count > MAX_PAIRS || Canonical::of(&list).as_str().len() > MAX_BYTES {
            return Err(ListError::TooLarge);
        }
        for group in &list.groups {
            check_reason(&group.reason).map_err(ListError::Rule)?;
            rule(!group.digests.is_empty(), "a group has no digest")?;
            let key = keys.by_fingerprint(group.fingerprint);
            rule(
                key.is_some(),
                "a group names a key that is not in the history",
            )?;
        }
        let retractions = Self::of(list);
        rule(retractions.count() == count, "a signature is listed twice")?;
        Ok(retractions)
    }

    fn of(list: List) -> Self {
        let mut pairs = HashMap::new();
        for (position, group) in list.groups.iter().enumerate() {
            pairs.extend(group.pairs().map(|pair| (pair, position)));
        }
        Self {
            hash: list.hash(),
            list,
            pairs,
        }
    }

    pub fn empty() -> &'static Self {
        static EMPTY: LazyLock<Retractions> = LazyLock::new(|| Retractions::of(List::default()));
        &EMPTY
    }

    pub fn list(&self) -> &List {
        &self.list
    }

    pub fn number(&self) -> u64 {
        self.list.number
    }

    pub fn hash(&self) -> Digest {
        self.hash
    }

    pub fn count(&self) -> usize {
        self.pairs.len()
    }

    pub fn group_of(&self, pair: Pair) -> Option<&Group> {
        Some(&self.list.groups[*self.pairs.get(&pair)?])
    }

    pub fn includes(&self, other: &Self) -> bool {
        other.pairs.keys().all(|pair| self.pairs.contains_key(pair))
    }

    /// The groups that have a pair which `known` lacks.
    pub fn news_to<'a>(&'a self, known: &'a Self) -> impl Iterator<Item = &'a Group> {
        let is_new = |group: &&Group| group.pairs().any(|pair| known.group_of(pair).is_none());
        self.list.groups.iter().filter(is_new)
    }

    /// The pairs of both. Unless that adds none, it is a list that nobody has signed or called fresh.
    pub fn joined_with(&self, other: &Self) -> Self {
        let mut list = self.list.clone();
        list.groups.extend(other.news_to(self).cloned());
        Self::of(list)
    }

    /// The indexes and digests of its two receipts. The empty list has none.
    pub fn receipts(&self) -> Option<[(u64, Digest); 2]> {
        let index = self.list.log_index;
        (self.number() > 0).then_some([(index, *MARKER), (index + 1, self.hash)])
    }
}
