//! Takes a verified document apart for reissuing: what the registry signed, what refers to an event,
//! and what must keep its bytes. It goes only where [`inspect`](super::inspect) has looked.

use super::{
    inconsistency::{Contradiction, Inconsistency},
    kind::{Kind, Purpose, digest_of},
    members::{parsed, required},
    obstacle::Obstacle,
    state::State,
};
use crate::{
    digest::Digest,
    history::{Key, KeyRing},
    json::{Canonical, Json, Object},
};

/// A record, an event or a bundle that the registry signed.
pub struct Part<'a> {
    pub(super) purpose: Purpose,
    pub(super) object: Object<'a>,
    pub(super) block: Object<'a>,
    pub(super) key: &'a Key,
    /// What its signature says that it is over.
    pub(super) digest: Digest,
    pub(super) inner: Vec<Part<'a>>,
    /// The ids in an event's `prev_event` and `supersedes`.
    pub(super) references: Vec<(Json<'a>, Digest)>,
    pub(super) kept: Vec<Kept<'a>>,
}

/// A value that no rule rewrites.
pub(super) struct Kept<'a> {
    /// The part's member that it is in.
    pub member: &'a str,
    pub value: Json<'a>,
    pub is_foreign_event: bool,
}

impl<'a> Part<'a> {
    pub fn of(document: Json<'a>, keys: &'a KeyRing) -> Result<Self, Obstacle> {
        let object = document.object();
        let object = object.ok_or(Inconsistency::from(Contradiction::NotAnObject))?;
        let kind = Kind::of(&object)?;
        match signed_by(&object, keys) {
            Some((purpose, key)) => Self::new(object, purpose, key, keys),
            None => Err(Obstacle::OtherKind(kind)),
        }
    }

    fn new(
        object: Object<'a>,
        purpose: Purpose,
        key: &'a Key,
        keys: &'a KeyRing,
    ) -> Result<Self, Obstacle> {
        let block = required(&object, block_name(purpose))?;
        let digest = match purpose {
            Purpose::Receipt => parsed(&block, "canonical_sha256")?,
            Purpose::Event => parsed(&object, "content_sha256")?,
            Purpose::Bundle => parsed(&block, "bundle_sha256")?,
        };
        let members = object.members().to_vec();
        let mut part = Self {
            purpose,
            object,
            block,
            key,
            digest,
            inner: Vec::new(),
            references: Vec::new(),
            kept: Vec::new(),
        };
        for (name, value) in members {
            part.add_member(name, value, keys)?;
        }
        Ok(part)
    }

    fn add_member(
        &mut self,
        name: &'a str,
        value: Json<'a>,
        keys: &'a KeyRing,
    ) -> Result<(), Obstacle> {
        match (self.purpose, name) {
            _ if name == block_name(self.purpose) => {}
            // The Pith number depends on it, so it stays whatever it names.
            (Purpose::Receipt | Purpose::Bundle, "canonical_record") => {}
            (Purpose::Event, "content_sha256" | "event_id") => {}
            (Purpose::Event, "prev_event" | "supersedes") => match value.items() {
                Some(mut items) => items.try_for_each(|id| self.add_reference(name, id, keys))?,
                None => self.add_reference(name, value, keys)?,
            },
            // These name keys, and are rewritten whole.
            (Purpose::Event, "signer") | (Purpose::Bundle, "public_keys") => {
                self.keep(name, value, false);
            }
            // The verifier does not search it, and it has rules of its own.
            (Purpose::Bundle, "state") => {}
            _ => self.search(name, value, keys)?,
        }
        Ok(())
    }

    fn add_reference(
        &mut self,
        member: &'a str,
        value: Json<'a>,
        keys: &'a KeyRing,
    ) -> Result<(), Obstacle> {
        match event_named_by(value) {
            Some(event) => self.references.push((value, event)),
            None => self.search(member, value, keys)?,
        }
        Ok(())
    }

    fn search(
        &mut self,
        member: &'a str,
        value: Json<'a>,
        keys: &'a KeyRing,
    ) -> Result<(), Obstacle> {
        if !value.as_str().contains("\"signature_b64\":") {
            self.keep(member, value, false);
            return Ok(());
        }
        if let Some(mut items) = value.items() {
            return items.try_for_each(|item| self.search(member, item, keys));
        }
        let Some(object) = value.object() else {
            self.keep(member, value, false);
            return Ok(());
        };
        if let Some((purpose, key)) = signed_by(&object, keys) {
            self.inner.push(Self::new(object, purpose, key, keys)?);
        } else if object.has("event_type") || object.has("signature_b64") {
            let is_foreign_event = Kind::of(&object) == Ok(Kind::Event);
            self.keep(member, value, is_foreign_event);
        } else {
            for &(_, inner) in object.members() {
                self.search(member, inner, keys)?;
            }
        }
        Ok(())
    }

    fn keep(&mut self, member: &'a str, value: Json<'a>, is_foreign_event: bool) {
        self.kept.push(Kept {
            member,
            value,
            is_foreign_event,
        });
    }

    /// This part and every one inside it.
    pub(super) fn all(&self) -> Vec<&Self> {
        let mut parts = vec![self];
        parts.extend(self.inner.iter().flat_map(Self::all));
        parts
    }

    /// Whether its content is what its signature is over.
    pub(super) fn has_its_digest(&self) -> bool {
        let Ok(canonical) = Canonical::parse(self.object.json().as_str()) else {
            return false;
        };
        let object = canonical.root().object();
        object.is_some_and(|object| digest_of(&object) == Ok(self.digest))
    }

    /// The state, if this is a bundle.
    pub(super) fn state(&self) -> Result<Option<State<'a>>, Obstacle> {
        match self.purpose {
            Purpose::Bundle => State::of(&self.object).map(Some),
            Purpose::Receipt | Purpose::Event => Ok(None),
        }
    }
}

/// The digest in an event's id, which has one spelling.
pub(super) fn event_named_by(value: Json) -> Option<Digest> {
    let text = value.text()?;
    let digest: Digest = text.parse().ok()?;
    (text == format!("sha256:{digest}")).then_some(digest)
}

/// `None` unless the object is a record, an event or a bundle whose block names one of these keys.
fn signed_by<'a>(object: &Object, keys: &'a KeyRing) -> Option<(Purpose, &'a Key)> {
    let purpose = match Kind::of(object).ok()? {
        Kind::Record if object.has("canonical_record") => Purpose::Receipt,
        Kind::Event => Purpose::Event,
        Kind::Bundle => Purpose::Bundle,
        _ => return None,
    };
    let block = object.object(block_name(purpose))?;
    let key = keys.named(&block.text("public_key_fingerprint")?)?;
    Some((purpose, key))
}

fn block_name(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Receipt => "receipt",
        Purpose::Event => "signature",
        Purpose::Bundle => "bundle_signature",
    }
}
