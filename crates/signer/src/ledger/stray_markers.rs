//! Finds markers in the log that are newer than the store's list of retractions.

use pith_signer_core::retractions::MARKER;

use super::state::State;
use crate::store::{Index, Store, StoreError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StrayMarkers {
    None,
    /// Release 0.1.0 signs the marker for any caller. No list is missing, but audits cannot tell.
    SignedForCaller,
    /// One came from a mirror without its list, so the store has lost retractions.
    ListMissing,
}

impl StrayMarkers {
    pub fn find(store: &mut Store, state: &State) -> Result<Self, StoreError> {
        let size = state.head.size;
        let later = state.history.retractions().list().log_index + 1..size;
        let index = Index::default();
        let indexed = store.head()?.indexed;
        index.load(store, indexed.min(size), size)?;
        let mut worst = Self::None;
        for position in index.candidates(store, *MARKER, later)? {
            store.scan(position..position + 1, |_, entry, caller| {
                let found = match (entry.digest == *MARKER, caller) {
                    (false, _) => Self::None,
                    (true, "") => Self::ListMissing,
                    (true, _) => Self::SignedForCaller,
                };
                worst = worst.max(found);
            })?;
        }
        Ok(worst)
    }
}
