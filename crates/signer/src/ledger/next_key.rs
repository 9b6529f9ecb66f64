//! Keeps the key of a pending rollover open, so that a replica which cannot use it says so before the
//! switch.

use std::{sync::Arc, time::Duration};

use pith_signer_core::{history::History, key_id::KeyId, public_key::PublicKey};

use crate::{
    custody::{Custody, CustodyError, SigningKey},
    store::{Store, StoreError},
};

const TRY_AGAIN_AFTER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct NextKey(Option<Tried>);

struct Tried {
    id: KeyId,
    public: PublicKey,
    at: Duration,
    opened: Result<Arc<dyn SigningKey>, CustodyError>,
}

impl NextKey {
    /// `now` is on a clock that never goes back.
    pub fn check(
        &mut self,
        history: &History,
        store: &mut Store,
        custody: &Custody,
        now: Duration,
    ) -> Result<(), StoreError> {
        let Some(next) = history.next() else {
            self.0 = None;
            return Ok(());
        };
        let still_holds = |tried: &Tried| {
            let is_settled = tried.opened.is_ok() || now < tried.at + TRY_AGAIN_AFTER;
            tried.public == next.public && is_settled
        };
        if !self.0.as_ref().is_some_and(still_holds) {
            self.0 = Some(Tried {
                id: next.id.clone(),
                public: next.public,
                at: now,
                opened: custody.open_among(&store.keys()?, next.public),
            });
        }
        Ok(())
    }

    pub fn warning(&self) -> Option<String> {
        let Tried { id, opened, .. } = self.0.as_ref()?;
        let cause = match opened {
            Ok(key) => key.fault()?,
            Err(error) => error.clone(),
        };
        Some(format!(
            "this replica cannot sign with the next key {id}, and will stop at the rollover: {cause}. Mend that, or run `signerctl key cancel`"
        ))
    }
}
