//! The keys that a verifier trusts, and when a log's key document takes their place.

use pith_signer_core::{
    history::{History, Replacement},
    key_document::KeyDocumentError,
    pin::{Pin, PinError},
    published_keys::PublishedKeys,
};

use crate::problem::Problem;

/// A registry's keys. Anyone can make a key document, so pin it unless you trust its source.
#[derive(Clone, Debug)]
pub struct Trust {
    keys: PublishedKeys,
    pin: Option<Pin>,
}

/// The text is not a registry's keys, or its key history breaks a rule.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct KeysError(KeyDocumentError);

impl KeysError {
    /// Whether the text is something else altogether, as against a key document that is not valid.
    pub fn is_unreadable(&self) -> bool {
        self.0.is_unreadable()
    }
}

impl Trust {
    /// Reads a key document and verifies its history. It also takes a bare Pith key entry, or a list
    /// of them, which know nothing of revocations or of a log.
    pub fn parse(text: &str) -> Result<Self, KeysError> {
        let keys = PublishedKeys::read(text).map_err(KeysError)?;
        Ok(Self { keys, pin: None })
    }

    pub(crate) fn of_history(history: History) -> Self {
        Self {
            keys: PublishedKeys::History(history),
            pin: None,
        }
    }

    /// Requires the pin, here and in any key document that takes this one's place.
    pub fn pinned(self, pin: Pin) -> Result<Self, PinError> {
        Ok(Self {
            keys: self.keys.pinned(pin)?,
            pin: Some(pin),
        })
    }

    #[doc(hidden)]
    pub fn published(&self) -> &PublishedKeys {
        &self.keys
    }

    /// Takes a log's or an evidence file's history in place of this one, unless it is only older. No retraction is
    /// lost by that, unless the registry has disowned it.
    pub(crate) fn update(&mut self, offered: &History) -> Result<(), Problem> {
        let saved = self.keys.history().ok_or(Problem::NoHistory)?;
        let updated = saved.updated_by(offered).map_err(|refusal| match refusal {
            Replacement::Fork { at } => Problem::HistoryFork { statement: at },
            _ => Problem::OtherRegistry,
        })?;
        let lost_pin = self.pin.filter(|pin| pin.check(&updated).is_err());
        self.keys = PublishedKeys::History(updated);
        lost_pin.map_or(Ok(()), |pin| Err(Problem::PinGivenUp { pin }))
    }
}
