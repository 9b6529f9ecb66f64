//! The forms in which a verifier is given keys: a key document, a bare entry or a list of entries.

use crate::{
    history::{History, KeyRing},
    json::Canonical,
    key_document::{self, KeyDocumentError},
    key_entry::bare_keys,
    pin::{Pin, PinError},
};

#[derive(Clone, Debug)]
pub enum PublishedKeys {
    History(History),
    /// Bare Pith entries, which have no history and no log.
    Entries(KeyRing),
}

impl PublishedKeys {
    pub fn read(text: &str) -> Result<Self, KeyDocumentError> {
        let canonical = Canonical::parse(text)?;
        let root = canonical.root();
        match root.object() {
            Some(object) if object.has("history") || object.has("keys") => {
                Ok(Self::History(key_document::read_object(&object)?))
            }
            _ => {
                let entries = root.items().map_or_else(|| vec![root], Iterator::collect);
                let keys = bare_keys(&entries).map_err(KeyDocumentError::Entry)?;
                Ok(Self::Entries(keys))
            }
        }
    }

    /// Requires the pin. Nothing ties bare entries together, so of those only the pinned one is kept.
    pub fn pinned(self, pin: Pin) -> Result<Self, PinError> {
        match (&self, pin) {
            (Self::History(history), _) => pin.check(history).map(|()| self),
            (Self::Entries(keys), Pin::Key(fingerprint)) => {
                let key = keys
                    .by_fingerprint(fingerprint)
                    .ok_or(PinError::Absent(pin))?;
                Ok(Self::Entries(KeyRing(vec![key.clone()])))
            }
            (Self::Entries(_), Pin::Statement(_)) => Err(PinError::Absent(pin)),
        }
    }

    pub fn keys(&self) -> &KeyRing {
        match self {
            Self::History(history) => history.keys(),
            Self::Entries(keys) => keys,
        }
    }

    pub fn history(&self) -> Option<&History> {
        match self {
            Self::History(history) => Some(history),
            Self::Entries(_) => None,
        }
    }
}
