//! A new registry: its first key, the log's key, and the `create` statement.

use pith_signer_core::{
    caller::DAEMON,
    history::{Action, History, NewKey, RecoveryKeys, SignedStatement, Statement},
    key_id::KeyId,
    log::{Head, Tree},
    origin::Origin,
    time::Time,
};
use pith_signer_secrets::private_key::Seed;

use super::{clock::Clock, draft::endorse, state::State};
use crate::{
    custody::Custody,
    refusal::{Reason, Refusal},
    store::{Append, Location, StoredKey},
};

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
        custody: &Custody,
        clock: &dyn Clock,
    ) -> Result<State, Refusal> {
        let first = self
            .import
            .as_ref()
            .map_or_else(|| custody.generate(), |seed| custody.import(seed))?;
        let (log_key, signer, trial) = (custody.generate()?, custody.open(&first)?, self.trial);
        let mut store = location.create(trial, |store| {
            let time = clock.wall_for(store.head()?);
            let statement = self.statement(&first, &log_key, time);
            let signed = SignedStatement {
                signatures: vec![endorse(&statement, first.public, &signer)?],
                statement,
            };
            History::verify([signed.clone()])
                .map_err(|error| Reason::InvalidRequest.because(error))?;

            let mut append = Append::after(Tree::default());
            append.push(
                signed
                    .entry(first.public.fingerprint())
                    .expect("the first key has just signed"),
                DAEMON,
            );
            append.add_statement(signed);
            [first, log_key]
                .into_iter()
                .for_each(|key| append.add_key(key));
            store.append(&append)
        })?;
        store.read(|store, row| State::load(store, row, None))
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
