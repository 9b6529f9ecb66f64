//! A new registry: its first key, the log's key, and the `create` statement.

use std::path::Path;

use pith_signer_core::{
    caller::DAEMON,
    history::{Action, NewKey, RecoveryKeys, Statement},
    key_id::KeyId,
    log::Head,
    origin::Origin,
    time::Time,
};
use pith_signer_secrets::private_key::Seed;

use super::{
    clock::Clock,
    commit::sign_statement,
    draft::Draft,
    error::{ChangeError, LedgerError, Result},
    new_keys::{NewKeys, Occasion},
    state::State,
};
use crate::store::{Location, StoredKey};

pub struct Genesis {
    pub origin: Origin,
    pub key_id: Option<KeyId>,
    pub import: Option<Seed>,
    pub recovery: Option<RecoveryKeys>,
    pub trial: bool,
}

impl Genesis {
    /// Makes the store whole, or not at all.
    pub fn create(
        self,
        location: &Location,
        head_file: &Path,
        new_keys: &NewKeys,
        clock: &dyn Clock,
    ) -> Result<State> {
        let custody = new_keys.custody();
        let imported = self.import.as_ref().map(|seed| custody.seal(seed));
        let mut keys = Vec::from_iter(imported.transpose()?);
        keys.extend(new_keys.several(2 - keys.len(), Occasion::Genesis(&self.origin))?);
        let written = location.create::<_, LedgerError>(self.trial, |store| {
            let time = clock.wall_for(store.head()?);
            let statement = self.statement(&keys[0], &keys[1], time);
            let signing = || sign_statement(statement, &[keys[0].public], &keys, custody);
            let signed = store.wait_for(signing)??;
            let mut draft = Draft::first(signed, DAEMON).map_err(ChangeError::from)?;
            for key in keys {
                draft.add_key(key);
            }
            Ok(draft.write(store)?)
        })?;
        let state = written.expect("the draft has a statement").state;
        state.seen().save(head_file)?;
        new_keys.forget_used(&state.history)?;
        Ok(state)
    }

    fn statement(self, first: &StoredKey, log_key: &StoredKey, time: Time) -> Statement {
        let key = NewKey {
            key_id: self.key_id.unwrap_or_else(|| KeyId::following(&[], time)),
            public_key_b64: first.public,
        };
        let action = Action::Create {
            key,
            imported: self.import.is_some(),
            log_key_b64: log_key.public,
            recovery: self.recovery,
        };
        Statement {
            version: Statement::VERSION,
            origin: self.origin,
            sequence: 0,
            previous: None,
            time,
            log: Head::empty(),
            action,
        }
    }
}
