//! The retractions that go with a history, and which of two lists a reader is to use.

use std::sync::Arc;

use super::{Action, History, Replacement};
use crate::retractions::Retractions;

impl History {
    pub fn retractions(&self) -> &Retractions {
        self.retractions.as_deref().unwrap_or(Retractions::empty())
    }

    pub fn set_retractions(&mut self, retractions: Retractions) {
        self.retractions = Some(Arc::new(retractions));
    }

    /// Whether its key document is to have a signed list. After a revocation or a recovery even an empty
    /// one says something: that a list which was forged with the old key is void.
    pub fn states_retractions(&self) -> bool {
        let mut actions = self
            .statements
            .iter()
            .map(|signed| &signed.statement.action);
        self.retractions().number() > 0
            || actions
                .any(|action| matches!(action, Action::Revoke { .. } | Action::Recover { .. }))
    }

    /// What the active key signs for its list. It is never 32 bytes long.
    pub fn retraction_header(&self) -> String {
        let list = self.retractions();
        format!(
            "pith-signer/retraction/v1\n{}\n{}\n{}\n{}\n",
            self.origin(),
            self.pin(),
            list.number(),
            list.hash()
        )
    }

    /// For a history that [may become](History::may_become) `offered`: whether its list may go too.
    pub fn may_take_list_of(&self, offered: &Self) -> bool {
        let saved = self.retractions();
        let list = offered.retractions();
        // A list that is only left out is signed by nobody, so it releases nothing.
        let is_released = offered.retractions.is_some() && offered.disowns(self);
        is_released || (list.number() >= saved.number() && list.includes(saved))
    }

    /// What a reader who has saved this one uses, once it has been offered another.
    pub fn updated_by(&self, offered: &Self) -> Result<Self, Replacement> {
        let (history, retractions) = match self.may_become(offered) {
            Ok(()) if self.may_take_list_of(offered) => (offered, offered.list_or_that_of(self)),
            Ok(()) => {
                let both = self.retractions().joined_with(offered.retractions());
                (offered, Some(Arc::new(both)))
            }
            Err(Replacement::Older { .. }) if self.disowns(offered) => return Ok(self.clone()),
            Err(Replacement::Older { .. }) => (self, self.list_or_that_of(offered)),
            Err(refusal) => return Err(refusal),
        };
        Ok(Self {
            retractions,
            ..history.clone()
        })
    }

    fn list_or_that_of(&self, other: &Self) -> Option<Arc<Retractions>> {
        self.retractions.clone().or(other.retractions.clone())
    }

    /// Whether it has been recovered since `earlier`, or has revoked the key that signed that one's list.
    fn disowns(&self, earlier: &Self) -> bool {
        let later = &self.statements[self.shared_with(earlier)..];
        let signer = self.keys.by_fingerprint(earlier.active().fingerprint());
        later
            .iter()
            .any(|signed| signed.statement.action.is_recover())
            || signer.is_some_and(|key| key.cutoff.is_some())
    }
}
