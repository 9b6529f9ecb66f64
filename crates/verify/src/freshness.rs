//! Whether the keys in use are shown to be recent enough.

use std::time::Duration;

use pith_signer_core::{freshness::Freshness, history::History, time::Time};

use crate::problem::Problem;

/// For a registry's clock that is a little ahead of the reader's.
const MAX_AHEAD: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug)]
pub struct MaxAge {
    pub limit: Duration,
    pub now: Time,
}

impl MaxAge {
    /// `history` is `None` for bare entries.
    pub fn check(self, notes: &[Freshness], history: Option<&History>) -> Result<(), Problem> {
        let times = notes.iter().filter_map(|note| note.time_for(history?));
        let newest = times.filter(|time| time.since(self.now) <= MAX_AHEAD).max();
        match newest.map(|time| self.now.since(time)) {
            Some(age) if age <= self.limit => Ok(()),
            Some(age) => Err(Problem::KeysTooOld { age }),
            None => Err(Problem::KeysNotShownFresh),
        }
    }
}
