//! Retracts signatures: works out which are the misuse's alone, and logs the list that has them.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use pith_signer_core::{
    digest::Digest,
    history::History,
    log::{Entry, EntryKind},
    retractions::{Group, Pair},
    time::Time,
};

use super::{
    changes::valid_reason,
    commit::Commit,
    error::{ChangeError, Result},
};
use crate::store::{Index, Store, StoreError};

/// Whose entries are meant, where the operator has not named digests.
pub struct Misuse {
    pub caller: String,
    pub times: Range<Time>,
}

/// The signatures on some digests, as far as the log has been read.
pub struct Selection {
    misuse: Option<Misuse>,
    pairs: HashMap<Pair, Owners>,
    /// The size of the log that has been read.
    size: u64,
}

/// Who had one signature made. The same digest and key give the same signature to all.
#[derive(Clone, Copy, Default)]
struct Owners {
    meant: bool,
    others: bool,
}

pub struct Retracted {
    pub retracted: u64,
    /// Of those signatures. One digest may have a signature by each of several keys.
    pub digests: BTreeSet<Digest>,
    pub already: u64,
    /// Left out, since they were also signed for another caller or at another time.
    pub shared: BTreeSet<Digest>,
    /// Of the list as it is, or would be, afterwards.
    pub total: u64,
}

impl Selection {
    /// Finds every entry with one of these digests in a log of `size`. It takes no lock.
    pub fn find(
        store: &mut Store,
        index: &Index,
        size: u64,
        digests: &BTreeSet<Digest>,
        misuse: Option<Misuse>,
    ) -> Result<Self, StoreError> {
        let mut selection = Self {
            misuse,
            pairs: HashMap::new(),
            size,
        };
        for &digest in digests {
            for position in index.candidates(store, digest, 0..size)? {
                store.scan(position..position + 1, |_, entry, caller| {
                    if entry.digest == digest && entry.kind != EntryKind::Statement {
                        selection.note(&entry, caller);
                    }
                })?;
            }
        }
        Ok(selection)
    }

    /// A digest that is mistyped must not pass for one that has been dealt with.
    pub fn check_found(&self, digests: &BTreeSet<Digest>) -> Result<(), ChangeError> {
        let meant = self.pairs.iter().filter(|(_, owners)| owners.meant);
        let found: BTreeSet<_> = meant.map(|((_, digest), _)| *digest).collect();
        match digests.difference(&found).next() {
            Some(&digest) => Err(ChangeError::NotLogged { digest }),
            None => Ok(()),
        }
    }

    /// Takes in those who have had the same signatures made since.
    pub fn read_on(&mut self, store: &mut Store, size: u64) -> Result<(), StoreError> {
        store.scan(self.size..size, |_, entry, caller| {
            if self.pairs.contains_key(&(entry.key, entry.digest)) {
                self.note(&entry, caller);
            }
        })?;
        self.size = size;
        Ok(())
    }

    fn note(&mut self, entry: &Entry, caller: &str) {
        let is_its =
            |misuse: &Misuse| misuse.caller == caller && misuse.times.contains(&entry.time);
        let is_meant = self.misuse.as_ref().is_none_or(is_its);
        let owners = self.pairs.entry((entry.key, entry.digest)).or_default();
        owners.meant |= is_meant;
        owners.others |= !is_meant;
    }

    /// A new group for each key that has signatures to retract.
    fn sort_out(&self, history: &History, time: Time, reason: &str) -> (Vec<Group>, Retracted) {
        let mut outcome = Retracted {
            retracted: 0,
            digests: BTreeSet::new(),
            already: 0,
            shared: BTreeSet::new(),
            total: history.retractions().count() as u64,
        };
        let mut by_key = HashMap::<_, BTreeSet<_>>::new();
        for (&(key, digest), owners) in self.pairs.iter().filter(|(_, owners)| owners.meant) {
            if history.retractions().group_of((key, digest)).is_some() {
                outcome.already += 1;
            } else if owners.others {
                outcome.shared.insert(digest);
            } else {
                by_key.entry(key).or_default().insert(digest);
                outcome.digests.insert(digest);
                outcome.retracted += 1;
            }
        }
        outcome.total += outcome.retracted;
        let groups = history.keys().iter().filter_map(|key| {
            Some(Group {
                time,
                reason: reason.into(),
                fingerprint: key.fingerprint(),
                digests: by_key.remove(&key.fingerprint())?.into_iter().collect(),
            })
        });
        (groups.collect(), outcome)
    }
}

/// With the head locked, nobody can have one of these signed between the last look and the list.
pub fn retract(
    commit: &mut Commit,
    mut selection: Selection,
    reason: &str,
    dry_run: bool,
) -> Result<Retracted> {
    let reason = valid_reason(reason)?;
    selection.read_on(commit.store, commit.draft.size())?;
    let (new, outcome) = selection.sort_out(commit.history(), commit.time, reason);
    if new.is_empty() {
        return Ok(outcome);
    }
    if !dry_run {
        commit.activate_if_due()?;
    }
    let groups = [&commit.history().retractions().list().groups[..], &new].concat();
    let list = commit.draft.next_list(groups).map_err(ChangeError::from)?;
    if !dry_run {
        let active = commit.history().active().public;
        let key = commit.custody.open_among(&commit.store.keys()?, active)?;
        let logging = || commit.draft.log_retractions(list, commit.time, &*key);
        commit.store.wait_for(logging)??;
    }
    Ok(outcome)
}
