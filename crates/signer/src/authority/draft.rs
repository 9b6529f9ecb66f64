//! One commit in the making: signatures to log, and changes to the keys.

use std::sync::Arc;

use pith_signer_core::{
    caller::DAEMON,
    history::{Action, Endorsement, History, NewKey, SignedStatement, Statement},
    key_id::KeyId,
    log::{Entry, Head},
    public_key::PublicKey,
    time::Time,
};

use super::state::State;
use crate::{
    custody::{self, Custody, SigningKey},
    refusal::{Reason, Refusal, refuse},
    store::{Append, Store, StoredKey},
};

pub struct Draft<'a> {
    pub store: &'a mut Store,
    custody: &'a Custody,
    /// Of whatever is logged next.
    pub time: Time,
    pub history: Arc<History>,
    append: Append,
    new_keys: Vec<StoredKey>,
    /// Who made each new statement.
    authors: Vec<String>,
}

/// What a draft leaves once it is written to the store's transaction.
pub struct Written {
    pub state: State,
    pub append: Append,
    pub authors: Vec<String>,
}

pub fn open_key(
    store: &mut Store,
    custody: &Custody,
    public: PublicKey,
) -> Result<SigningKey, Refusal> {
    let Some(stored) = store.key(public)? else {
        refuse!(
            KeyUnavailable,
            "the store does not hold the private key {}; restore a backup from after it was made, or run `signerd recovery prepare`",
            public.fingerprint()
        );
    };
    custody.open(&stored)
}

pub fn endorse(
    statement: &Statement,
    public: PublicKey,
    key: &SigningKey,
) -> Result<Endorsement, Refusal> {
    Ok(Endorsement {
        fingerprint: public.fingerprint(),
        signature_b64: key.sign(&statement.signed_bytes())?,
    })
}

impl<'a> Draft<'a> {
    pub fn new(store: &'a mut Store, custody: &'a Custody, state: &State, time: Time) -> Self {
        let (history, append) = (state.history.clone(), Append::after(state.tree.clone()));
        Self {
            store,
            custody,
            time,
            history,
            append,
            new_keys: Vec::new(),
            authors: Vec::new(),
        }
    }

    /// The log with all that was added so far.
    pub fn head(&self) -> Head {
        self.append.tree().head()
    }

    pub fn size(&self) -> u64 {
        self.append.tree().size()
    }

    pub fn log(&mut self, entry: Entry, caller: &str) {
        self.append.push(entry, caller);
    }

    /// The rollover itself. It does not depend on a timer: every commit that signs starts with this.
    pub fn activate_if_due(&mut self) -> Result<(), Refusal> {
        let Some(next) = self.history.due(self.time) else {
            return Ok(());
        };
        let (key_id, public) = (next.id.clone(), next.public);
        self.state(Action::Activate { key_id: key_id.clone() }, &[public], DAEMON).map_err(|refusal| {
            refusal.reason.because(format_args!("{key_id} is due and cannot take over: {refusal}. `signerctl key cancel` calls the rollover off"))
        })
    }

    pub fn schedule(&mut self, rotates_at: Time, caller: &str) -> Result<(), Refusal> {
        let (stored, active) = (self.custody.generate()?, self.history.active().public);
        if custody::is_sealed(&stored) {
            // Another replica may have resealed the store since this one read its seal key.
            open_key(self.store, self.custody, self.history.log_key())?;
        }
        let key = NewKey {
            key_id: self.history.keys().next_id(rotates_at),
            public_key_b64: stored.public,
        };
        let signers = [active, stored.public];
        self.add_key(stored);
        self.state(Action::Schedule { key, rotates_at }, &signers, caller)
    }

    /// Hands over to a new key within this commit.
    pub fn rotate_now(&mut self, caller: &str) -> Result<(), Refusal> {
        self.schedule(self.time.next(), caller)?;
        self.time = self.time.next();
        self.activate_if_due()
    }

    /// Returns the key that was pending, if one was.
    pub fn cancel(&mut self, caller: &str) -> Result<Option<KeyId>, Refusal> {
        let Some(key_id) = self.history.next().map(|next| next.id.clone()) else {
            return Ok(None);
        };
        self.state_as_active(
            Action::Cancel {
                key_id: key_id.clone(),
            },
            caller,
        )
        .map(|()| Some(key_id))
    }

    pub fn state_as_active(&mut self, action: Action, caller: &str) -> Result<(), Refusal> {
        self.state(action, &[self.history.active().public], caller)
    }

    fn state(
        &mut self,
        action: Action,
        signers: &[PublicKey],
        caller: &str,
    ) -> Result<(), Refusal> {
        let statement = self.history.draft(action, self.time, self.head());
        let mut signatures = Vec::new();
        for &public in signers {
            let key = match self.new_keys.iter().find(|key| key.public == public) {
                Some(new) => self.custody.open(new)?,
                None => open_key(self.store, self.custody, public)?,
            };
            signatures.push(endorse(&statement, public, &key)?);
        }
        self.add_statement(
            SignedStatement {
                statement,
                signatures,
            },
            caller,
        )
    }

    /// The key becomes durable with the commit.
    pub fn add_key(&mut self, key: StoredKey) {
        self.append.add_key(key.clone());
        self.new_keys.push(key);
    }

    /// The statement passes the verifiers' own rules, or it is not logged.
    pub fn add_statement(&mut self, signed: SignedStatement, caller: &str) -> Result<(), Refusal> {
        Arc::make_mut(&mut self.history)
            .push(signed.clone())
            .map_err(|error| Reason::ChangeRefused.because(error))?;
        let entry = signed
            .entry(self.history.active().fingerprint())
            .expect("the rules require the active key's signature");
        self.log(entry, caller);
        self.append.add_statement(signed);
        self.authors.push(caller.into());
        Ok(())
    }

    /// Writes into the store's open transaction. `None` if there is nothing to write.
    pub fn write(self) -> Result<Option<Written>, Refusal> {
        let Some(last) = self.append.entries().last() else {
            return Ok(None);
        };
        self.store.append(&self.append)?;
        let state = State {
            head: self.head(),
            tree: self.append.tree().clone(),
            time: last.time,
            history: self.history,
        };
        Ok(Some(Written {
            state,
            append: self.append,
            authors: self.authors,
        }))
    }
}
