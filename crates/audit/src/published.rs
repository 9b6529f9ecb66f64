//! A site's key document and checkpoint, each as new as can be had.

use std::path::Path;

use pith_signer_core::{
    freshness::FRESHNESS_PATH,
    history::{CheckpointSigner, History, Replacement},
    key_document,
    key_entry::KEY_DOCUMENT_PATH,
    log::{Checkpoint, Head},
    log_rules::check_size,
    pin::Pin,
    published_keys::PublishedKeys,
};
use pith_signer_verify::Trust;

use crate::{
    error::{Error, Misbehaviour, Undecided},
    other_view,
    retry::until_files_agree,
    site::{CHECKPOINT_PATH, Site},
};

/// A key document whose history keeps every rule. That does not say whose it is.
#[derive(Clone, Debug)]
pub struct KeyDocument {
    text: String,
    history: History,
}

/// A key document, and a checkpoint that its log key in force has signed.
#[doc(hidden)]
pub struct Published {
    key_document: KeyDocument,
    checkpoint: Checkpoint,
}

/// A checkpoint, and a key document that was read after it and so should have all its statements.
pub(crate) struct Snapshot {
    pub key_document: KeyDocument,
    pub checkpoint: Checkpoint,
}

/// The checkpoints that a site has given while it was read again and again. Reading past caches must
/// not let it take back one that it gave to every other reader.
#[derive(Default)]
pub(crate) struct Sightings(Vec<Checkpoint>);

impl Sightings {
    /// A snapshot whose log extends every earlier one by the same log key. A fork is kept in the mirror.
    pub fn read(&mut self, site: &Site, mirror: Option<&Path>) -> Result<Snapshot, Error> {
        let snapshot = site.snapshot()?;
        if !self.0.contains(&snapshot.checkpoint) {
            self.0.push(snapshot.checkpoint.clone());
        }
        let is_in_force = |checkpoint: &&Checkpoint| {
            snapshot.history().checkpoint_signer(checkpoint) == CheckpointSigner::KeyInForce
        };
        if self.0.len() == 1 || !is_in_force(&&snapshot.checkpoint) {
            return Ok(snapshot);
        }
        let size = snapshot.checkpoint.head().size;
        for earlier in self.0.iter().filter(is_in_force) {
            if earlier.head().size > size {
                let earlier = earlier.head().size;
                return Err(Undecided::CheckpointWentBack { size, earlier }.into());
            }
            let both = [earlier, &snapshot.checkpoint];
            other_view::check(site, &snapshot.key_document, both, mirror)?;
        }
        Ok(snapshot)
    }
}

impl Site {
    /// The site's key document, past any cache.
    pub fn key_document(&self) -> Result<KeyDocument, Error> {
        // What other readers are given is read too. It may be older, but never a fork.
        let text = self.text(KEY_DOCUMENT_PATH)?;
        if !self.is_web() || self.is_past_caches() {
            return self.parse_key_document(text);
        }
        let fresh = self.parse_key_document(self.past_caches().text(KEY_DOCUMENT_PATH)?)?;
        let cached = (text != fresh.text).then(|| self.parse_key_document(text));
        let Some(Ok(cached)) = cached else {
            return Ok(fresh);
        };
        match cached.history.may_become(&fresh.history) {
            Ok(()) if is_only_behind(&fresh.history, &cached.history) => Ok(cached),
            Ok(()) | Err(Replacement::Unrelated) => Ok(fresh),
            Err(Replacement::Older { .. }) => Ok(cached),
            Err(cause) => Err(Misbehaviour::HistoryFork {
                cause,
                evidence: None,
            }
            .into()),
        }
    }

    /// The site's key document, if it may take the place of a saved one. An older one is asked for
    /// again for a few seconds, and is then [`Error::Undecided`].
    pub fn key_document_after(&self, saved: &Trust) -> Result<KeyDocument, Error> {
        until_files_agree(self, |site| {
            let offered = site.key_document()?;
            offered.check_follows(saved)?;
            Ok(offered)
        })
    }

    /// The text of the site's freshness note, past any cache. `None` if it has none, or cannot be reached.
    pub fn freshness(&self) -> Option<String> {
        self.past_caches().text(FRESHNESS_PATH).ok()
    }

    /// As [`Site::key_document`], but it may be bare entries, and is then not looked at.
    #[doc(hidden)]
    pub fn key_text(&self) -> Result<String, Error> {
        match self.key_document() {
            Ok(document) => Ok(document.text),
            Err(Error::Misbehaviour(Misbehaviour::KeyDocument { .. })) => {
                self.past_caches().text(KEY_DOCUMENT_PATH)
            }
            Err(error) => Err(error),
        }
    }

    /// The checkpoint may be behind the key document, if it stays so for a few seconds.
    #[doc(hidden)]
    pub fn published(&self) -> Result<Published, Error> {
        self.steady_snapshot()?.into_published(self)
    }

    pub(crate) fn snapshot(&self) -> Result<Snapshot, Error> {
        let checkpoint = self.checkpoint()?;
        let key_document = self.key_document()?;
        Ok(Snapshot {
            key_document,
            checkpoint,
        })
    }

    /// A snapshot whose two files agree, or else the last one that was read.
    pub(crate) fn steady_snapshot(&self) -> Result<Snapshot, Error> {
        let mut sightings = Sightings::default();
        let mut last = None;
        let agreed = until_files_agree(self, |site| {
            last = None;
            let snapshot = last.insert(sightings.read(site, None)?);
            snapshot.check_signature(site)?;
            Ok(check_size(
                snapshot.history(),
                snapshot.checkpoint.head().size,
            )?)
        });
        match last {
            Some(snapshot) => Ok(snapshot),
            None => Err(agreed.expect_err("a read that succeeds leaves its snapshot")),
        }
    }

    fn parse_key_document(&self, text: String) -> Result<KeyDocument, Error> {
        KeyDocument::parse(text, self.locate(KEY_DOCUMENT_PATH))
    }
}

/// Whether the two have one history, and the first has an earlier list of retractions.
fn is_only_behind(one: &History, other: &History) -> bool {
    one.pin() == other.pin() && one.retractions().number() < other.retractions().number()
}

impl KeyDocument {
    #[doc(hidden)]
    pub fn parse(text: String, location: String) -> Result<Self, Error> {
        match key_document::read(&text) {
            Ok(history) => Ok(Self { text, history }),
            Err(cause) => Err(Misbehaviour::KeyDocument {
                location,
                cause: cause.into(),
            }
            .into()),
        }
    }

    /// The document as it was served.
    pub fn text(&self) -> &str {
        &self.text
    }

    #[doc(hidden)]
    pub fn history(&self) -> &History {
        &self.history
    }

    /// Requires that it carries on from what was saved. A bare entry serves as a pin.
    #[doc(hidden)]
    pub fn check_follows(&self, saved: &Trust) -> Result<(), Error> {
        match saved.published() {
            PublishedKeys::History(saved) => self.check_replaces(saved),
            PublishedKeys::Entries(keys) => {
                let mut pins = keys.iter().map(|key| Pin::Key(key.fingerprint()));
                let checked = pins.try_for_each(|pin| pin.check(&self.history));
                Ok(checked.map_err(Misbehaviour::EntryAbsent)?)
            }
        }
    }

    pub(crate) fn check_replaces(&self, saved: &History) -> Result<(), Error> {
        saved
            .may_become(&self.history)
            .map_err(|cause| match cause {
                Replacement::Older { .. } => Error::from(Undecided::KeyDocumentOlder(cause)),
                _ => Misbehaviour::HistoryFork {
                    cause,
                    evidence: None,
                }
                .into(),
            })?;
        if saved.may_take_list_of(&self.history) {
            Ok(())
        } else if self.history.retractions().number() < saved.retractions().number() {
            Err(Undecided::RetractionsOlder.into())
        } else {
            Err(Misbehaviour::RetractionsDropped.into())
        }
    }
}

impl Snapshot {
    pub fn history(&self) -> &History {
        &self.key_document.history
    }

    pub fn into_published(self, site: &Site) -> Result<Published, Error> {
        self.check_signature(site)?;
        Ok(Published {
            key_document: self.key_document,
            checkpoint: self.checkpoint,
        })
    }

    fn check_signature(&self, site: &Site) -> Result<(), Error> {
        let location = site.locate(CHECKPOINT_PATH);
        let history = self.history();
        // Only a recovery brings a new log key, and not under another name.
        let may_be_recovered =
            history.recovery().is_some() && self.checkpoint.origin() == history.origin().as_str();
        match history.checkpoint_signer(&self.checkpoint) {
            CheckpointSigner::KeyInForce => Ok(()),
            CheckpointSigner::ReplacedKey => Err(Undecided::OtherLogKey { location }.into()),
            CheckpointSigner::Unknown if may_be_recovered => {
                Err(Undecided::OtherLogKey { location }.into())
            }
            CheckpointSigner::Unknown | CheckpointSigner::BadSignature => {
                Err(Misbehaviour::CheckpointSignature { location }.into())
            }
        }
    }
}

#[doc(hidden)]
impl Published {
    /// The same log under a later checkpoint, which the log key in force has signed too.
    pub(crate) fn under(self, checkpoint: Checkpoint) -> Self {
        Self { checkpoint, ..self }
    }

    pub fn key_document(&self) -> &KeyDocument {
        &self.key_document
    }

    pub fn history(&self) -> &History {
        &self.key_document.history
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    pub fn head(&self) -> Head {
        self.checkpoint.head()
    }
}
