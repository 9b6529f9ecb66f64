//! Prepares a document for signing: checks it, fills in the key, and finds its digest.

use super::{
    block::Claim,
    event::{KEY_MEMBERS, REGISTRY},
    inconsistency::{Contradiction, Inconsistency},
    inspect::Inspector,
    kind::{Kind, Purpose, digest_of},
    members::{expect, expect_if_given, parsed, required},
};
use crate::{
    digest::Digest,
    history::{Key, KeyRing},
    json::{Builder, Canonical, Json, JsonError, MAX_DEPTH, Object, Ordered, quoted},
    key_entry::{KeyEntry, Publication},
    text::excerpt,
    time::Time,
};

/// The registry that is about to sign.
pub struct Signer<'a> {
    pub origin: &'a str,
    pub keys: &'a KeyRing,
    pub active: &'a Key,
    pub publication: &'a Publication,
}

#[derive(Debug, thiserror::Error)]
pub enum UnsignedError {
    #[error("{0}")]
    Json(#[from] JsonError),
    #[error(
        "line {}, column {}: the record is nested more than {} deep, and is wrapped in one more of the {MAX_DEPTH} levels that a signed document may have; flatten it, or sign its digest",
        .0.line, .0.column, MAX_DEPTH - 1
    )]
    TooDeepToWrap(JsonError),
    #[error("the document is {}, but was sent as {}; send it with its own purpose", found.subject(), asked.subject())]
    Purpose { asked: Purpose, found: Purpose },
    #[error("the document is inconsistent: {0}")]
    Inconsistent(#[from] Inconsistency),
    #[error(
        "the event's signer names {0}, which is not this registry's key; leave the key out of signer"
    )]
    ForeignKey(String),
}

/// A document that lacks only its signature block.
pub struct IncompleteDocument {
    text: String,
    gap: usize,
}

pub struct Unsigned<'a> {
    pub digest: Digest,
    pub incomplete: IncompleteDocument,
    /// The key to sign with: the active one, unless an event names another.
    pub key: &'a Key,
    /// The signatures inside, which are yet to be verified.
    pub claims: Vec<Claim>,
    /// From the receipt that this one replaces.
    pub first_computed_at: Option<Time>,
}

impl IncompleteDocument {
    fn new<'a>(builder: Builder<'a>, block: &'a str) -> Self {
        let (text, gap) = builder.set(block, "").finish_around(block);
        Self { text, gap }
    }

    /// In bytes, without the block.
    pub fn length(&self) -> usize {
        self.text.len()
    }

    pub fn fill(mut self, block: &str) -> String {
        self.text.reserve_exact(block.len());
        self.text.insert_str(self.gap, block);
        self.text
    }
}

impl<'a> Signer<'a> {
    pub fn prepare(&self, purpose: Purpose, text: &str) -> Result<Unsigned<'a>, UnsignedError> {
        // One level is kept for the object that a bare record is wrapped in.
        let (canonical, too_deep_to_wrap) = match Canonical::parse_within(text, MAX_DEPTH - 1) {
            Ok(canonical) => (canonical, None),
            Err(error) => (Canonical::parse(text)?, Some(error)),
        };
        let object = as_object(canonical.root())?;
        let found = Purpose::of(&object)?;
        if found != purpose {
            return Err(UnsignedError::Purpose {
                asked: purpose,
                found,
            });
        }
        if purpose == Purpose::Receipt && !object.has("canonical_record") {
            if let Some(error) = too_deep_to_wrap {
                return Err(UnsignedError::TooDeepToWrap(error));
            }
            let wrapper = Builder::default().set("canonical_record", canonical.as_str());
            return Ok(self.record(wrapper, canonical.root().digest()));
        }

        let is_ours = |name: &str| self.keys.named(name).is_some();
        let mut inspector = Inspector::new(&is_ours);
        let mut first_computed_at = None;
        let record = object
            .get("canonical_record")
            .filter(|_| purpose == Purpose::Receipt)
            .map(Json::digest);
        if let Some(digest) = record {
            inspector.record(&object, digest, "")?;
            first_computed_at = reissued(&object, digest)?;
        } else if purpose == Purpose::Bundle {
            inspector.bundle(&object, "")?;
        } else if Kind::of(&object)? == Kind::IntegrityEvent {
            return Err(Inconsistency::from(Contradiction::OwnEnvelope).into());
        } else {
            inspector.event(&object, "")?;
        }
        drop(object);
        drop(canonical);

        let ordered = Ordered::parse(text)?;
        let object = as_object(ordered.root())?;
        let unsigned = match record {
            Some(digest) => self.record(Builder::from_object(&object), digest),
            None if purpose == Purpose::Bundle => self.bundle(&object, &inspector.claims)?,
            None => self.event(&object)?,
        };
        Ok(Unsigned {
            claims: inspector.claims,
            first_computed_at,
            ..unsigned
        })
    }

    fn unsigned(&self, digest: Digest, incomplete: IncompleteDocument) -> Unsigned<'a> {
        Unsigned {
            digest,
            incomplete,
            key: self.active,
            claims: Vec::new(),
            first_computed_at: None,
        }
    }

    fn record(&self, wrapper: Builder, digest: Digest) -> Unsigned<'a> {
        let wrapper = wrapper.set_text("canonical_sha256", digest);
        self.unsigned(digest, IncompleteDocument::new(wrapper, "receipt"))
    }

    fn event(&self, event: &Object) -> Result<Unsigned<'a>, UnsignedError> {
        let signer = match event.given("signer") {
            Some(_) => required(event, "signer")?,
            None => as_object(Json::trusted("{}"))?,
        };
        expect_if_given(&signer, "signer_type", REGISTRY)
            .map_err(|inconsistency| inconsistency.inside("signer"))?;
        let key = self.key_named_by(&signer)?.unwrap_or(self.active);
        let signer_id = match signer.given("signer_id") {
            Some(given) => given.as_str().into(),
            None => quoted(self.origin),
        };
        let signer = Builder::from_object(&signer)
            .set("signer_id", signer_id)
            .set_text("signer_type", REGISTRY)
            .set_text("key_id", &key.id)
            .set_text("public_key_fingerprint", key.fingerprint());
        let event = Builder::from_object(event)
            .set("signer", signer.finish())
            .set("signature", "null");
        let digest = digest_of_built(&event)?;
        let event = event
            .set_text("content_sha256", digest)
            .set_text("event_id", format!("sha256:{digest}"));
        Ok(Unsigned {
            key,
            ..self.unsigned(digest, IncompleteDocument::new(event, "signature"))
        })
    }

    /// The key that an event's `signer` names. An empty name is none.
    fn key_named_by(&self, signer: &Object) -> Result<Option<&'a Key>, UnsignedError> {
        let mut named: Option<&Key> = None;
        for name in KEY_MEMBERS.iter().filter_map(|member| signer.given(member)) {
            if name.text().as_deref() == Some("") {
                continue;
            }
            match name.text().and_then(|name| self.keys.named(&name)) {
                Some(key) if named.is_none_or(|earlier| earlier.id == key.id) => named = Some(key),
                _ => return Err(UnsignedError::ForeignKey(excerpt(name.as_str()))),
            }
        }
        Ok(named)
    }

    fn bundle(&self, bundle: &Object, claims: &[Claim]) -> Result<Unsigned<'a>, UnsignedError> {
        let listed = bundle.given("public_keys").unwrap_or(Json::trusted("[]"));
        let named = |key: &Key| {
            claims
                .iter()
                .any(|claim| claim.key_id.as_deref() == Some(key.id.as_str()))
        };
        let mut missing: Vec<_> = self
            .keys
            .iter()
            .filter(|key| key.id == self.active.id || named(key))
            .collect();
        let entries = listed
            .items()
            .ok_or(Contradiction::Shape {
                member: "public_keys",
                shape: "an array",
            })
            .map_err(Inconsistency::from)?;
        for entry in entries.filter_map(Json::object) {
            if let Some(key) = entry.text("key_id").and_then(|id| self.keys.by_id(&id)) {
                expect(&entry, "public_key_b64", &key.public.to_string()).map_err(
                    |inconsistency| {
                        inconsistency.inside(&format!("the public_keys entry of {}", key.id))
                    },
                )?;
                missing.retain(|needed| needed.id != key.id);
            }
        }
        // Appended to the text, since a list of a million items would be large as a vector.
        let mut keys = listed.as_str().to_owned();
        keys.pop();
        for key in missing {
            if keys != "[" {
                keys.push(',');
            }
            keys.push_str(&KeyEntry::of(key, self.publication).to_json());
        }
        keys.push(']');
        let bundle = Builder::from_object(bundle).set("public_keys", keys);
        let digest = digest_of_built(&bundle)?;
        Ok(self.unsigned(digest, IncompleteDocument::new(bundle, "bundle_signature")))
    }
}

fn as_object(json: Json) -> Result<Object, Inconsistency> {
    Ok(json.object().ok_or(Contradiction::NotAnObject)?)
}

fn digest_of_built(builder: &Builder) -> Result<Digest, UnsignedError> {
    let canonical = Canonical::parse(&builder.finish())?;
    Ok(digest_of(&as_object(canonical.root())?)?)
}

/// The `first_computed_at` of the receipt that a record already has.
fn reissued(record: &Object, digest: Digest) -> Result<Option<Time>, Inconsistency> {
    if record.given("receipt").is_none() {
        return Ok(None);
    }
    let receipt = required(record, "receipt")?;
    let inside = |inconsistency: Inconsistency| inconsistency.inside("receipt");
    expect_if_given(&receipt, "canonical_sha256", &digest.to_string()).map_err(inside)?;
    if receipt.given("first_computed_at").is_none() {
        return Ok(None);
    }
    parsed(&receipt, "first_computed_at")
        .map(Some)
        .map_err(inside)
}
