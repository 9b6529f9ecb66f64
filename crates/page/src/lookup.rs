//! What the log has for a lookup, and what has become of each signature.

use pith_signer_core::{
    history::{History, Key},
    log::{Entry, EntryKind},
    retractions::Group,
};

use crate::sought::Sought;

pub enum Lookup {
    /// Or nothing was typed.
    Unreadable,
    /// Not all of the log has been searched for a number yet.
    Unfinished,
    /// For each digest and each key, the earliest entry and its index. There may be none.
    Done(Sought, Vec<(u64, Entry)>),
}

pub enum Standing<'a> {
    Stands,
    /// Its key is revoked, and it was logged in time.
    WithinCutoff,
    PastCutoff,
    Retracted(&'a Group),
    /// It is a step of the key history, which no cut-off voids.
    Statement,
}

impl<'a> Standing<'a> {
    pub fn of(index: u64, entry: &Entry, key: &Key, history: &'a History) -> Self {
        if entry.kind == EntryKind::Statement {
            return Self::Statement;
        }
        if let Some(group) = history.retractions().group_of((entry.key, entry.digest)) {
            return Self::Retracted(group);
        }
        match &key.cutoff {
            None => Self::Stands,
            Some(cutoff) if index < cutoff.log.size => Self::WithinCutoff,
            Some(_) => Self::PastCutoff,
        }
    }

    pub fn counts(&self) -> bool {
        !matches!(self, Self::PastCutoff | Self::Retracted(_))
    }
}
