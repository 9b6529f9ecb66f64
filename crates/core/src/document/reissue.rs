//! Rewrites a part under the active key, from the inside out. It signs nothing: it asks for each
//! signature that it needs, and is run again when there are answers.

use std::collections::HashMap;

use super::{
    edits::Edits,
    inconsistency::{Contradiction, Inconsistency},
    kind::Purpose,
    members::required,
    obstacle::Obstacle,
    part::Part,
};
use crate::{
    digest::Digest,
    history::{Key, KeyRing},
    json::{Builder, Json, Object, Ordered, quoted},
};

/// The builder's members of a receipt, which outlive its signature.
const KEPT_IN_RECEIPT: [&str; 2] = ["builder_version", "first_computed_at"];

/// What is to be signed. It holds nothing that the old signature did not cover, so every copy of an
/// event gives the same draft, and with it the same new id.
pub struct Draft {
    pub purpose: Purpose,
    pub text: String,
}

/// What has been reissued so far.
pub trait Issued {
    type Error: From<Obstacle>;

    /// The digest that an event has now, if it has changed.
    fn new_digest(&mut self, event: Digest) -> Result<Option<Digest>, Self::Error>;

    /// A record's receipt, or the whole of a signed event or bundle. `None` if it is yet to be signed.
    fn signed(&mut self, draft: Draft) -> Result<Option<Ordered>, Self::Error>;
}

impl<'a> Part<'a> {
    /// The part's new text, or `None` while it waits for a signature. A part that is under the
    /// active key, and in which nothing changes, keeps its text.
    pub fn reissue<I: Issued>(
        &self,
        keys: &KeyRing,
        active: &Key,
        issued: &mut I,
    ) -> Result<Option<String>, I::Error> {
        // Everything is asked for before anything is waited for, so that one batch can hold it all.
        let mut inner = Vec::new();
        for part in &self.inner {
            inner.push(part.reissue(keys, active, issued)?);
        }
        let Some(inner) = inner.into_iter().collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let mut edits = Edits::of(self.object.json());
        for (part, text) in self.inner.iter().zip(&inner) {
            edits.replace(part.object.json(), text.clone());
        }
        for &(id, event) in &self.references {
            if let Some(digest) = issued.new_digest(event)? {
                edits.replace(id, quoted(&format!("sha256:{digest}")));
            }
        }
        let is_outside_signature = self.purpose == Purpose::Receipt;
        if self.key.id == active.id && (edits.is_empty() || is_outside_signature) {
            return Ok(Some(edits.apply()));
        }
        let text = match self.purpose {
            Purpose::Receipt => return self.with_new_receipt(edits, issued),
            Purpose::Event => self.unsigned_event(edits, active)?,
            Purpose::Bundle => self.unsigned_bundle(edits, &inner, keys)?,
        };
        let purpose = self.purpose;
        let signed = issued.signed(Draft { purpose, text })?;
        Ok(signed.map(|signed| signed.root().as_str().into()))
    }

    fn with_new_receipt<I: Issued>(
        &self,
        mut edits: Edits<'a>,
        issued: &mut I,
    ) -> Result<Option<String>, I::Error> {
        let record = required(&self.object, "canonical_record").map_err(Obstacle::from)?;
        // In a wrapper, since a record may itself have a member of this name.
        let wrapper = Builder::default().set("canonical_record", record.json().as_str());
        let draft = Draft {
            purpose: Purpose::Receipt,
            text: wrapper.finish(),
        };
        let Some(signed) = issued.signed(draft)? else {
            return Ok(None);
        };
        let mut receipt = Builder::from_object(&as_object(signed.root())?);
        for name in KEPT_IN_RECEIPT {
            if let Some(value) = self.block.given(name) {
                receipt = receipt.set(name, value.as_str());
            }
        }
        edits.replace(self.block.json(), receipt.finish());
        Ok(Some(edits.apply()))
    }

    fn unsigned_event(&self, mut edits: Edits<'a>, active: &Key) -> Result<String, Obstacle> {
        let signer = required(&self.object, "signer")?;
        let renamed = Builder::from_object(&signer)
            .set_text("key_id", &active.id)
            .set_text("public_key_fingerprint", active.fingerprint());
        edits.replace(signer.json(), renamed.finish());
        edits.replace(self.block.json(), "null".into());
        Ok(edits.apply())
    }

    /// `inner` has the new text of each part inside.
    fn unsigned_bundle(
        &self,
        mut edits: Edits<'a>,
        inner: &[String],
        keys: &KeyRing,
    ) -> Result<String, Obstacle> {
        let mut events = HashMap::new();
        for (part, text) in self.inner.iter().zip(inner) {
            if part.purpose == Purpose::Event {
                events.insert(part.digest, as_object(Json::trusted(text))?);
            }
        }
        if let Some(state) = self.state()? {
            let text = state.with_events(&events);
            let text = text.map_err(|_| Inconsistency::from(Contradiction::TooDeep))?;
            edits.replace(state.object.json(), text);
        }
        if let Some(listed) = self.object.get("public_keys")
            && let Some(entries) = listed.items()
        {
            // A new signature must not vouch for a key that has leaked.
            let entries = entries.filter(|entry| !is_revoked(*entry, keys));
            let entries: Vec<_> = entries.map(Json::as_str).collect();
            edits.replace(listed, format!("[{}]", entries.join(",")));
        }
        edits.replace(self.block.json(), "null".into());
        Ok(edits.apply())
    }
}

fn is_revoked(entry: Json, keys: &KeyRing) -> bool {
    let id = entry.object().and_then(|entry| entry.text("key_id"));
    let key = id.and_then(|id| keys.by_id(&id));
    key.is_some_and(|key| key.cutoff.is_some())
}

fn as_object(json: Json) -> Result<Object, Obstacle> {
    let object = json.object();
    Ok(object.ok_or(Inconsistency::from(Contradiction::NotAnObject))?)
}
