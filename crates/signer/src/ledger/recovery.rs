//! A recovery: planned, given new keys, approved by the recovery keys' holders, and logged.
//! It needs no earlier private key, and no earlier seal key.

use pith_signer_core::{
    caller::LOCAL,
    history::{
        Action, BrokenRule, Cutoff, Endorsement, History, NewKey, RecoveryKeys, SignedStatement,
    },
    public_key::{Fingerprint, PublicKey},
    retractions::{Group, ListError},
    time::Time,
};
use serde::{Deserialize, Serialize};

use super::{
    StrayMarkers,
    changes::{check_past, cutoff, find_key, valid_reason},
    clock::{Clock, ClockGuard, MAX_STEP, Reading},
    commit::sign_statement,
    draft::Draft,
    error::LedgerError,
    new_keys::{NewKeys, Occasion},
    offline::Offline,
    state::State,
};
use crate::{
    custody::{Custody, CustodyError},
    store::{StoreError, StoredKey},
};

/// What the operator asks for.
pub struct Request<'a> {
    pub revoke: &'a [String],
    pub reason: &'a str,
    pub since: Option<Time>,
    pub recovery_keys: Option<RecoveryKeys>,
    pub accept_clock: bool,
    /// The caller has made sure that no entry is lost.
    pub keep_log_key: bool,
    pub unretract_since: Option<Time>,
}

/// All of a recovery but its new keys.
pub struct Plan {
    time: Time,
    cutoffs: Vec<Cutoff>,
    recovery_keys: Option<RecoveryKeys>,
    keep_log_key: bool,
    unretract_since: Option<Time>,
}

/// A prepared recovery. It waits in the data folder, so that the store holds no key without a statement.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    pub request: SignedStatement,
    keys: Vec<StoredKey>,
    /// The retractions from this time on are dropped. No statement has room to say so.
    #[serde(default)]
    unretract_since: Option<Time>,
}

/// A recovery that has enough approvals, and whose keys can sign.
pub struct Approved(Draft);

#[derive(Debug, thiserror::Error)]
pub enum RecoveryError {
    #[error(transparent)]
    Custody(#[from] CustodyError),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Retractions(#[from] ListError),
    #[error("the recovery would not be valid: it {0}")]
    WouldBreakHistory(BrokenRule),
    #[error(
        "the log has moved on since the recovery was prepared; stop every daemon and prepare it again"
    )]
    LogMovedOn,
    #[error("the recovery is dated {0}, in the future; correct the clock, and prepare it again")]
    DatedAhead(Time),
    #[error("the recovery is not valid: it {0}; get more approvals")]
    NotApproved(BrokenRule),
}

#[derive(Debug, thiserror::Error)]
pub enum ApprovalError {
    #[error("is by {0}, which is not one of this registry's recovery keys")]
    UnknownKey(Fingerprint),
    #[error("approves another request; have the latest one signed")]
    OtherRequest,
}

impl Plan {
    pub fn new(
        ledger: &mut Offline,
        request: Request,
        clock: &dyn Clock,
    ) -> Result<Self, LedgerError> {
        let state = ledger.state().clone();
        let reading = Reading::take(clock, ledger.opened_at());
        let record = ledger.store().clock_record_if_usable()?.unwrap_or_default();
        let mut guard = ClockGuard::new(request.accept_clock);
        let now = guard.judge(reading, state.time, record).time?;
        let time = now.max(state.time.next());
        let since = request.since;
        check_past(since, time)?;
        check_past(request.unretract_since, time)?;
        let mut cutoffs = Vec::new();
        for name in request.revoke {
            let reason = valid_reason(request.reason)?;
            let key = find_key(&state.history, name)?;
            cutoffs.push(cutoff(ledger.store(), state.head, key, reason, since)?);
        }
        Ok(Self {
            time,
            cutoffs,
            recovery_keys: request.recovery_keys,
            keep_log_key: request.keep_log_key,
            unretract_since: request.unretract_since,
        })
    }

    /// The log's key is replaced unless the operator keeps it: it was kept with the others, and after a declared loss the
    /// old one would have signed two checkpoints that conflict.
    pub fn make_keys(self, state: &State, new_keys: &NewKeys) -> Result<Pending, RecoveryError> {
        let count = if self.keep_log_key { 1 } else { 2 };
        let keys = new_keys.several(count, Occasion::Leak(&state.history))?;
        let signer = keys[0].public;
        let action = Action::Recover {
            key: NewKey {
                key_id: state.history.keys().next_id(self.time),
                public_key_b64: signer,
            },
            cutoffs: self.cutoffs,
            log_key_b64: keys.get(1).map(|key| key.public),
            recovery: self.recovery_keys,
        };
        let statement = state.history.draft(action, self.time, state.head);
        let checked = state.history.check_action(&statement);
        checked.map_err(RecoveryError::WouldBreakHistory)?;
        Ok(Pending {
            request: sign_statement(statement, &[signer], &keys, new_keys.custody())?,
            keys,
            unretract_since: self.unretract_since,
        })
    }
}

impl Pending {
    /// `None` if it keeps the one in force.
    pub fn new_log_key(&self) -> Option<PublicKey> {
        match self.request.statement.action {
            Action::Recover { log_key_b64, .. } => log_key_b64,
            _ => None,
        }
    }

    /// Whether it still follows the log, and is not dated ahead: log time can never come back.
    pub fn check_current(&self, ledger: &Offline, clock: &dyn Clock) -> Result<(), RecoveryError> {
        let statement = &self.request.statement;
        if statement.log != ledger.state().head {
            return Err(RecoveryError::LogMovedOn);
        }
        let now = clock.wall_for(ledger.opened_at()).max(ledger.state().time);
        if statement.time.since(now) > MAX_STEP {
            return Err(RecoveryError::DatedAhead(statement.time));
        }
        Ok(())
    }

    /// Returns whether the approval is new.
    pub fn approve(&mut self, state: &State, approval: Endorsement) -> Result<bool, ApprovalError> {
        let recovery = state.history.recovery();
        let mut holders = recovery.into_iter().flat_map(|keys| &keys.keys_b64);
        let holder = holders.find(|key| key.fingerprint() == approval.fingerprint);
        let holder = holder.ok_or(ApprovalError::UnknownKey(approval.fingerprint))?;
        let message = self.request.statement.signed_bytes();
        if !holder.verifies(&message, &approval.signature_b64) {
            return Err(ApprovalError::OtherRequest);
        }
        let is_new = !self.request.signatures.contains(&approval);
        if is_new {
            self.request.signatures.push(approval);
        }
        Ok(is_new)
    }

    pub fn approved(
        &self,
        ledger: &mut Offline,
        custody: &Custody,
    ) -> Result<Approved, RecoveryError> {
        let mut draft = Draft::after(ledger.state());
        draft
            .add_statement(self.request.clone(), LOCAL)
            .map_err(|error| RecoveryError::NotApproved(error.broken_rule))?;
        for key in &self.keys {
            custody.open(key)?.check()?;
            draft.add_key(key.clone());
        }
        let history = &ledger.state().history;
        let (dropped, kept) = self.sort_retractions(history);
        if !dropped.is_empty() || ledger.stray_markers()? != StrayMarkers::None {
            let list = draft.next_list(kept)?;
            let key = custody.open_among(&self.keys, draft.history().active().public)?;
            draft.log_retractions(list, self.request.statement.time, &*key)?;
        }
        Ok(Approved(draft))
    }

    /// The groups that it drops, and those that it keeps.
    pub fn sort_retractions(&self, history: &History) -> (Vec<Group>, Vec<Group>) {
        let groups = history.retractions().list().groups.iter().cloned();
        groups.partition(|group| {
            self.unretract_since
                .is_some_and(|since| group.time >= since)
        })
    }
}

impl Approved {
    pub fn apply(self, ledger: &mut Offline) -> Result<(), LedgerError> {
        ledger.commit_and_resume(self.0)
    }
}
