//! What an operator has yet to do, and will regret. None of it stops signing today.

use pith_signer_core::{history::History, key_id::KeyId};

use crate::{
    settings::Settings,
    store::{Store, StoreError},
};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Precaution {
    #[error(
        "a rollover will close adoption for ever, and none of the earlier signatures of {0} has been adopted, so a revocation would void them all; run `signerctl log adopt`, or set waive_adoption = true"
    )]
    Adopt(KeyId),
    #[error(
        "no backup holds {}, so a restore could not sign; run `signerd backup`",
        .0.join(" or ")
    )]
    BackUp(Vec<String>),
}

/// What the settings say of adoption.
#[derive(Clone, Copy, Default)]
pub struct Intent {
    rotates_by_itself: bool,
    waives_adoption: bool,
}

impl Intent {
    pub fn of(settings: &Settings) -> Self {
        Self {
            rotates_by_itself: settings.rotate_every.is_some(),
            waives_adoption: settings.waive_adoption,
        }
    }

    /// `rotate_every` needs a restart.
    pub fn reloaded(self, settings: &Settings) -> Self {
        Self {
            waives_adoption: settings.waive_adoption,
            ..self
        }
    }
}

pub fn outstanding(
    store: &mut Store,
    history: &History,
    intent: Intent,
) -> Result<Vec<Precaution>, StoreError> {
    let mut precautions = Vec::new();
    let active = history.active();
    let is_ahead = intent.rotates_by_itself || history.next().is_some();
    if active.imported && is_ahead && !intent.waives_adoption && store.head()?.adopted == 0 {
        precautions.push(Precaution::Adopt(active.id.clone()));
    }
    if !store.is_trial()? {
        let held = store.backed_up_keys()?;
        let mut needed = history.live_keys();
        needed.retain(|(_, public)| !held.contains(public));
        let names: Vec<_> = needed.into_iter().map(|(name, _)| name.into()).collect();
        precautions.extend((!names.is_empty()).then_some(Precaution::BackUp(names)));
    }
    Ok(precautions)
}
