//! The key history: a chain of signed statements, and the keys that follow from it.

mod checkpoint_signer;
mod error;
mod keys;
mod retracted;
mod rules;
mod statement;

use std::sync::Arc;

pub use checkpoint_signer::CheckpointSigner;
pub use error::{BrokenRule, HistoryError, Replacement};
pub use keys::{Key, KeyRing, Status};
pub(crate) use statement::read_exactly;
pub use statement::{
    Action, Cutoff, Endorsement, NewKey, RecoveryKeys, SignedStatement, Statement, check_reason,
};

use crate::{
    digest::Digest, log::Head, origin::Origin, public_key::PublicKey, retractions::Retractions,
    time::Time,
};

/// A history whose every statement has been checked. It is never empty.
#[derive(Clone, Debug)]
pub struct History {
    statements: Vec<SignedStatement>,
    keys: KeyRing,
    /// Oldest first.
    log_keys: Vec<PublicKey>,
    recovery: Option<RecoveryKeys>,
    /// They are no part of the chain, and go wherever it goes. `None` if its key document has no list.
    retractions: Option<Arc<Retractions>>,
}

impl History {
    pub fn verify(
        statements: impl IntoIterator<Item = SignedStatement>,
    ) -> Result<Self, HistoryError> {
        let mut statements = statements.into_iter();
        let first = statements.next().ok_or(HistoryError {
            position: 0,
            broken_rule: BrokenRule::NoCreate,
        })?;
        let mut history = Self::start(first).map_err(|broken_rule| HistoryError {
            position: 0,
            broken_rule,
        })?;
        statements.try_for_each(|statement| history.push(statement))?;
        Ok(history)
    }

    /// Adds a statement, or changes nothing.
    pub fn push(&mut self, signed: SignedStatement) -> Result<(), HistoryError> {
        let position = self.next_sequence();
        self.extend(signed).map_err(|broken_rule| HistoryError {
            position,
            broken_rule,
        })
    }

    /// The unsigned statement that would come next.
    pub fn draft(&self, action: Action, time: Time, log: Head) -> Statement {
        let origin = self.origin().clone();
        let sequence = self.next_sequence();
        Statement {
            version: Statement::VERSION,
            origin,
            sequence,
            previous: Some(self.pin()),
            time,
            log,
            action,
        }
    }

    pub fn statements(&self) -> &[SignedStatement] {
        &self.statements
    }

    pub fn last(&self) -> &Statement {
        &self.statements[self.statements.len() - 1].statement
    }

    pub fn origin(&self) -> &Origin {
        &self.last().origin
    }

    pub fn next_sequence(&self) -> u64 {
        self.statements.len() as u64
    }

    /// The hash of the last statement.
    pub fn pin(&self) -> Digest {
        self.last().hash()
    }

    pub fn keys(&self) -> &KeyRing {
        &self.keys
    }

    pub fn active(&self) -> &Key {
        self.keys
            .with_status(Status::Active)
            .expect("every action leaves one key active")
    }

    /// The key of the pending rollover.
    pub fn next(&self) -> Option<&Key> {
        self.keys.with_status(Status::Next)
    }

    /// The key whose `activate` is due at `time`.
    pub fn due(&self, time: Time) -> Option<&Key> {
        self.next().filter(|next| next.activates_at <= Some(time))
    }

    pub fn log_key(&self) -> PublicKey {
        self.log_keys[self.log_keys.len() - 1]
    }

    /// The keys whose private halves are still needed, each with its name for a message.
    pub fn live_keys(&self) -> Vec<(&str, PublicKey)> {
        let live = self.keys.iter().filter(|key| !key.is_spent());
        let named = live.map(|key| (key.id.as_str(), key.public));
        named.chain([("the log's key", self.log_key())]).collect()
    }

    pub fn log_keys(&self) -> &[PublicKey] {
        &self.log_keys
    }

    pub fn recovery(&self) -> Option<&RecoveryKeys> {
        self.recovery.as_ref()
    }

    pub fn recoveries(&self) -> u64 {
        self.statements
            .iter()
            .filter(|signed| signed.statement.action.is_recover())
            .count() as u64
    }

    /// Every head that a statement or a cut-off names, with that statement's sequence number.
    pub fn heads(&self) -> impl Iterator<Item = (u64, Head)> {
        self.statements
            .iter()
            .flat_map(|SignedStatement { statement, .. }| {
                let cutoffs = statement.action.cutoffs().iter().map(|cutoff| cutoff.log);
                cutoffs
                    .chain([statement.log])
                    .map(|head| (statement.sequence, head))
            })
    }

    pub fn names(&self, head: Head) -> bool {
        self.heads().any(|(_, named)| named == head)
    }

    /// How many statements the two histories start with in common.
    pub fn shared_with(&self, other: &Self) -> usize {
        let pairs = self.statements.iter().zip(&other.statements);
        pairs
            .take_while(|(ours, theirs)| ours.statement == theirs.statement)
            .count()
    }

    /// Whether a reader who has saved this history may replace it with `offered`.
    pub fn may_become(&self, offered: &Self) -> Result<(), Replacement> {
        let shared = self.shared_with(offered);
        // The first `recover` after the fork was verified against the recovery keys in force at it.
        let recovers = |history: &Self| {
            history.statements[shared..]
                .iter()
                .any(|s| s.statement.action.is_recover())
        };
        let extends = shared == self.statements.len();
        let takes_back = shared > 0 && recovers(offered) && !recovers(self);
        if extends || takes_back {
            Ok(())
        } else if shared == 0 {
            Err(Replacement::Unrelated)
        } else if shared == offered.statements.len() || (recovers(self) && !recovers(offered)) {
            Err(Replacement::Older {
                saved: self.statements.len(),
                offered: offered.statements.len(),
            })
        } else {
            Err(Replacement::Fork { at: shared })
        }
    }
}
