//! What can be wrong with a log for a while. Each is told when it starts, and again when it ends.

use std::{collections::HashMap, time::Duration};

use pith_signer_core::time::Time;
use serde_json::json;

use super::journal::Memory;
use crate::error::{Error, Misbehaviour};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Fork,
    NotSound,
    Undecided,
    Unreachable,
    Failed,
    ListsUnreadable,
    Stalled,
    DatedAhead,
    QuorumLost,
    Withheld,
}

/// Since when each condition has held without a break. An outage or a cache is given time to pass.
pub struct Onsets {
    grace: Duration,
    since: HashMap<Condition, Time>,
}

impl Condition {
    pub const ALL: [Self; 10] = [
        Self::Fork,
        Self::NotSound,
        Self::Undecided,
        Self::Unreachable,
        Self::Failed,
        Self::ListsUnreadable,
        Self::Stalled,
        Self::DatedAhead,
        Self::QuorumLost,
        Self::Withheld,
    ];
    /// An audit that finds the log sound ends these.
    pub(super) const OF_AN_AUDIT: [Self; 4] = [
        Self::NotSound,
        Self::Undecided,
        Self::Unreachable,
        Self::Failed,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Fork => "fork",
            Self::NotSound => "not_sound",
            Self::Undecided => "undecided",
            Self::Unreachable => "unreachable",
            Self::Failed => "failed",
            Self::ListsUnreadable => "lists_unreadable",
            Self::Stalled => "stalled",
            Self::DatedAhead => "dated_ahead",
            Self::QuorumLost => "quorum_lost",
            Self::Withheld => "withheld",
        }
    }

    pub(super) fn of(error: &Error) -> Self {
        match error {
            Error::Misbehaviour(misbehaviour) if misbehaviour.is_fork() => Self::Fork,
            Error::Misbehaviour(_) => Self::NotSound,
            Error::Undecided(_) => Self::Undecided,
            Error::Outage(_) => Self::Unreachable,
            Error::Local(_) => Self::Failed,
        }
    }

    /// Tells of it, unless that has been done.
    pub(super) fn raise(self, memory: &mut Memory, now: Time, message: String) {
        if memory.raised.insert(self.name().into()) {
            memory.add_event(now, self.name(), &message, json!({}));
        }
    }

    pub(super) fn clear(self, memory: &mut Memory, now: Time) {
        if memory.raised.remove(self.name()) {
            let message = format!("{} has ended", self.name());
            memory.add_event(
                now,
                "cleared",
                &message,
                json!({ "condition": self.name() }),
            );
        }
    }

    /// For one that needs no time to be sure of. `None` says that it does not hold.
    pub(super) fn set(self, memory: &mut Memory, now: Time, message: Option<String>) {
        match message {
            Some(message) => self.raise(memory, now, message),
            None => self.clear(memory, now),
        }
    }
}

impl Onsets {
    pub fn new(grace: Duration) -> Self {
        Self {
            grace,
            since: HashMap::new(),
        }
    }

    /// Raises the condition once it has lasted.
    pub fn note(&mut self, condition: Condition, memory: &mut Memory, now: Time, error: &Error) {
        let since = *self.since.entry(condition).or_insert(now);
        if is_certain(error) || now.since(since) >= self.grace {
            condition.raise(memory, now, error.to_string());
        }
    }

    pub fn end(&mut self, condition: Condition, memory: &mut Memory, now: Time) {
        self.since.remove(&condition);
        condition.clear(memory, now);
    }
}

/// Whether the registry's own signatures show it, so that no error page or half-made copy can explain it.
fn is_certain(error: &Error) -> bool {
    match error {
        Error::Misbehaviour(Misbehaviour::Rule(_)) => true,
        Error::Misbehaviour(misbehaviour) => misbehaviour.is_fork(),
        _ => false,
    }
}
