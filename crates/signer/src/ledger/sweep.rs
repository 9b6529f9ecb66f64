//! Destroys each private key that committed history shows to have no further use.

use std::sync::Arc;

use pith_signer_core::{history::History, public_key::PublicKey};

use super::{
    errand::Errand,
    error::{LedgerError, Result},
};
use crate::{
    custody::{Custody, is_sealed},
    store::{Store, StoredKey},
};

/// A key, and whether it was there to be destroyed.
type Gone = (PublicKey, bool);

#[derive(Default)]
pub struct Sweep {
    /// Gives the keys that are gone from their token or key service.
    errand: Errand<Vec<Gone>>,
}

impl Sweep {
    /// Returns whether all trace of them has left the store's files. A key's row goes last.
    pub fn run(
        &mut self,
        store: &mut Store,
        custody: &Arc<Custody>,
        history: &History,
    ) -> Result<bool> {
        let mut spent = store.keys()?;
        spent.retain(|key| is_spent(history, key.public));
        let count = spent.len();
        let (sealed, remote): (Vec<_>, Vec<_>) = spent.into_iter().partition(is_sealed);
        let mut gone: Vec<_> = sealed.iter().map(|key| (key.public, true)).collect();
        let mut outcome = Ok(());
        if !remote.is_empty() {
            let custody = custody.clone();
            let work = move || destroy(&custody, &remote);
            let polled = self.errand.poll(history.pin(), work);
            outcome = polled.map(|destroyed| gone.extend(destroyed.into_iter().flatten()));
        }
        for &(public, was_there) in &gone {
            store.write(|store, _| store.delete_key(public))?;
            let fingerprint = public.fingerprint();
            if was_there {
                tracing::info!(%fingerprint, "destroyed a spent private key");
            } else {
                tracing::info!(%fingerprint, "a spent key is not in its token or service; another replica has destroyed it, or it is where earlier settings named");
            }
        }
        let scrubbed = store.scrub()?;
        outcome.map(|()| scrubbed && gone.len() == count)
    }
}

/// One key that cannot be destroyed does not save the others. It fails once only such keys are left.
fn destroy(custody: &Custody, keys: &[StoredKey]) -> Result<Vec<Gone>> {
    let mut gone = Vec::new();
    let mut failure = None;
    for key in keys {
        let fingerprint = key.public.fingerprint();
        match custody.destroy(key) {
            Ok(was_there) => gone.push((key.public, was_there)),
            Err(cause) => failure = Some(LedgerError::CannotDestroy { fingerprint, cause }),
        }
    }
    match failure {
        Some(failure) if gone.is_empty() => Err(failure),
        _ => Ok(gone),
    }
}

/// A key that the history does not name is kept: another replica may just have scheduled it.
fn is_spent(history: &History, public: PublicKey) -> bool {
    match history.keys().by_fingerprint(public.fingerprint()) {
        Some(key) => key.is_spent(),
        None => public != history.log_key() && history.log_keys().contains(&public),
    }
}
