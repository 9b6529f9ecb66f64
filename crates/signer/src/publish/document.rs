//! The key document of one history. It is written when it is first asked for, and not in the commit
//! that finds the history, since the active key signs its retractions and may be remote.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use pith_signer_core::{
    digest::Digest, history::History, key_document, key_entry::Publication, public_key::Signature,
};

use super::{attempt::Attempt, error::PublishError};
use crate::custody::SigningKey;

pub struct Document {
    pub text: Bytes,
    pub hash: Digest,
    /// Made for the first reader who asks for it.
    pub compressed: OnceLock<Bytes>,
}

pub struct LazyDocument {
    publication: Publication,
    /// Ed25519 is deterministic, so every replica signs the same list alike, and none need store that.
    signature: Attempt<Signature>,
    with_list: OnceLock<Document>,
    without_list: OnceLock<Document>,
}

impl LazyDocument {
    pub fn new(publication: Publication) -> Self {
        Self {
            publication,
            signature: Attempt::new(),
            with_list: OnceLock::new(),
            without_list: OnceLock::new(),
        }
    }

    pub async fn get(
        &self,
        history: &History,
        active_key: Result<&Arc<dyn SigningKey>, PublishError>,
    ) -> Result<&Document, PublishError> {
        let publication = &self.publication;
        if history.states_retractions() {
            match self.sign_list(history, active_key).await {
                Ok(signature) => {
                    let text =
                        || key_document::write_with_retractions(history, publication, signature);
                    return Ok(self.with_list.get_or_init(|| Document::of(text())));
                }
                // Without its retractions, the document would make them valid again.
                Err(error) if history.retractions().number() > 0 => return Err(error),
                Err(_) => {}
            }
        }
        let text = || key_document::write(history, publication);
        Ok(self.without_list.get_or_init(|| Document::of(text())))
    }

    async fn sign_list(
        &self,
        history: &History,
        key: Result<&Arc<dyn SigningKey>, PublishError>,
    ) -> Result<Signature, PublishError> {
        let key = key?;
        let signing = self.signature.get(|| {
            let key = key.clone();
            let header = history.retraction_header();
            async move { key.sign(header.as_bytes()).await }
        });
        Ok(signing.await?)
    }
}

impl Document {
    fn of(text: String) -> Self {
        Self {
            hash: Digest::of(&text),
            text: text.into(),
            compressed: OnceLock::new(),
        }
    }
}
