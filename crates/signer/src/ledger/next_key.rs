//! Tries the key of a pending rollover, so that a replica which cannot open it says so before the switch.

use std::time::Duration;

use pith_signer_core::{history::History, public_key::PublicKey};

use crate::{
    custody::{self, Custody},
    store::{Store, StoreError},
};

const TRY_AGAIN_AFTER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct NextKey {
    tried: Option<PublicKey>,
    /// `None` for a sealed key that has opened, as nothing can change that.
    try_again_at: Option<Duration>,
    warning: Option<String>,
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
            *self = Self::default();
            return Ok(());
        };
        if self.tried == Some(next.public) && self.try_again_at.is_none_or(|time| now < time) {
            return Ok(());
        }
        let stored = store.keys()?;
        let opened = custody.open_among(&stored, next.public);
        let failure = opened.and_then(|key| key.check()).err();
        let is_sealed = stored
            .iter()
            .any(|key| key.public == next.public && custody::is_sealed(key));
        self.tried = Some(next.public);
        self.try_again_at = (failure.is_some() || !is_sealed).then_some(now + TRY_AGAIN_AFTER);
        self.warning = failure.map(|cause| {
            let id = &next.id;
            format!(
                "this replica cannot sign with the next key {id}, and will stop at the rollover: {cause}. Mend that, or run `signerctl key cancel`"
            )
        });
        Ok(())
    }

    pub fn warning(&self) -> Option<String> {
        self.warning.clone()
    }
}
