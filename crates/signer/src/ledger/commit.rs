//! One commit of a running daemon, while the head is locked, and the statements that it can make.

use std::sync::Arc;

use pith_signer_core::{
    caller::DAEMON,
    history::{Action, Endorsement, History, NewKey, SignedStatement, Statement},
    key_id::KeyId,
    public_key::PublicKey,
    time::Time,
};

use super::{
    draft::Draft,
    error::{ChangeError, LedgerError, Result},
    health::Health,
};
use crate::{
    custody::{self, Custody, CustodyError},
    store::{Store, StoredKey},
};

pub struct Commit<'a> {
    pub(super) store: &'a mut Store,
    pub(super) custody: &'a Custody,
    pub(super) health: &'a Health,
    pub(super) draft: Draft,
    /// Of whatever is logged next.
    pub(super) time: Time,
}

impl Commit<'_> {
    pub(super) fn history(&self) -> &Arc<History> {
        self.draft.history()
    }

    pub fn expect_sequence(&self, expected: u64) -> Result<(), ChangeError> {
        let found = self.history().next_sequence();
        if found != expected {
            return Err(ChangeError::HistoryChanged { expected, found });
        }
        Ok(())
    }

    /// The rollover itself. It does not depend on a timer: every commit that signs starts with this.
    pub(super) fn activate_if_due(&mut self) -> Result<()> {
        let Some(next) = self.history().due(self.time) else {
            return Ok(());
        };
        let key_id = next.id.clone();
        let signer = next.public;
        let action = Action::Activate {
            key_id: key_id.clone(),
        };
        self.state(action, &[signer], DAEMON)
            .map_err(|cause| LedgerError::CannotTakeOver {
                key_id,
                cause: cause.into(),
            })
    }

    pub(super) fn schedule(
        &mut self,
        stored: StoredKey,
        rotates_at: Time,
        caller: &str,
    ) -> Result<()> {
        if custody::is_sealed(&stored) {
            // Another replica may have resealed the store since this one read its seal key.
            let log_key = self.history().log_key();
            self.custody.open_among(&self.store.keys()?, log_key)?;
        }
        let key = NewKey {
            key_id: self.history().keys().next_id(rotates_at),
            public_key_b64: stored.public,
        };
        let signers = [self.history().active().public, stored.public];
        self.draft.add_key(stored);
        self.state(Action::Schedule { key, rotates_at }, &signers, caller)
    }

    /// Hands over to a new key within this commit.
    pub(super) fn rotate_now(&mut self, new_key: StoredKey, caller: &str) -> Result<()> {
        self.schedule(new_key, self.time.next(), caller)?;
        self.time = self.time.next();
        self.activate_if_due()
    }

    /// Returns the key that was pending, if one was.
    pub(super) fn cancel(&mut self, caller: &str) -> Result<Option<KeyId>> {
        let Some(next) = self.history().next() else {
            return Ok(None);
        };
        let key_id = next.id.clone();
        let action = Action::Cancel {
            key_id: key_id.clone(),
        };
        self.state_as_active(action, caller)?;
        Ok(Some(key_id))
    }

    pub(super) fn state_as_active(&mut self, action: Action, caller: &str) -> Result<()> {
        self.state(action, &[self.history().active().public], caller)
    }

    fn state(&mut self, action: Action, signers: &[PublicKey], caller: &str) -> Result<()> {
        let statement = self.history().draft(action, self.time, self.draft.head());
        let mut keys = self.store.keys()?;
        keys.extend_from_slice(self.draft.new_keys());
        let signing = || sign_statement(statement, signers, &keys, self.custody);
        let signed = self.store.wait_for(signing)??;
        self.health.note_progress();
        let added = self.draft.add_statement(signed, caller);
        Ok(added.map_err(ChangeError::from)?)
    }
}

/// `keys` holds the private half of each of the `signers`.
pub(super) fn sign_statement(
    statement: Statement,
    signers: &[PublicKey],
    keys: &[StoredKey],
    custody: &Custody,
) -> Result<SignedStatement, CustodyError> {
    let message = statement.signed_bytes();
    let mut signatures = Vec::new();
    for &public in signers {
        let key = custody.open_among(keys, public)?;
        signatures.push(Endorsement {
            fingerprint: public.fingerprint(),
            signature_b64: key.sign_blocking(&message)?,
        });
    }
    Ok(SignedStatement {
        statement,
        signatures,
    })
}
