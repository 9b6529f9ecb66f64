//! Destroys each private key that committed history shows to have no further use.

use pith_signer_core::{history::History, public_key::PublicKey};

use super::error::{LedgerError, Result};
use crate::{custody::Custody, store::Store};

/// Returns whether all trace of them has left the store's files. One key that cannot be destroyed
/// does not save the others.
pub fn destroy_spent_keys(store: &mut Store, custody: &Custody, history: &History) -> Result<bool> {
    let mut failure = None;
    for key in store.keys()? {
        if !is_spent(history, key.public) {
            continue;
        }
        let fingerprint = key.public.fingerprint();
        if let Err(cause) = custody.destroy(&key) {
            failure = Some(LedgerError::CannotDestroy { fingerprint, cause });
            continue;
        }
        store.write(|store, _| store.delete_key(key.public))?;
        tracing::info!(%fingerprint, "destroyed a spent private key");
    }
    let scrubbed = store.scrub()?;
    failure.map_or(Ok(scrubbed), Err)
}

/// A key that the history does not name is kept: another replica may just have scheduled it.
fn is_spent(history: &History, public: PublicKey) -> bool {
    match history.keys().by_fingerprint(public.fingerprint()) {
        Some(key) => key.is_spent(),
        None => public != history.log_key() && history.log_keys().contains(&public),
    }
}
