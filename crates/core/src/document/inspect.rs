//! Checks all that a document says about itself, and collects its signatures for someone with keys.

use std::{fmt::Display, str::FromStr};

use super::{Kind, Purpose, block, digest_of, uncovered::uncovered};
use crate::{
    digest::Digest,
    json::{Json, Object},
    public_key::{Fingerprint, Signature},
    text::excerpt,
    time::Time,
};

/// Each level of nesting above a signature is read again, so depth multiplies the work. This allows
/// any depth in 1 MiB, and eight levels in 16 MiB.
const MAX_SEARCHED: usize = 128 << 20;

/// Why a document contradicts itself or its format.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Inconsistency(String);

/// A signature that a document holds. Nothing about it has been verified.
#[derive(Clone, Debug)]
pub struct Claim {
    /// Where it is, such as `events[0].signature`.
    pub place: String,
    pub digest: Digest,
    pub signature: Signature,
    pub key_id: Option<String>,
    pub fingerprint: Option<Fingerprint>,
    pub time: Option<Time>,
}

/// A document whose digests, ids and Pith numbers agree with its content.
#[derive(Debug)]
pub struct Inspection {
    pub kind: Kind,
    pub digest: Digest,
    pub pith_number: Option<String>,
    /// The document's own signature comes first, if it has one: see [`Inspection::own_claim`].
    pub claims: Vec<Claim>,
    /// Events by signers other than the registry.
    pub unchecked: Vec<String>,
    /// The members that no signature covers.
    pub uncovered: Vec<String>,
}

/// Says whether a key id or a fingerprint is one of the registry's.
pub(super) type IsOurs<'a> = &'a dyn Fn(&str) -> bool;

pub(super) struct Inspector<'a> {
    pub is_ours: IsOurs<'a>,
    pub claims: Vec<Claim>,
    pub unchecked: Vec<String>,
    searched: usize,
}

/// Inspects a signed document, given as canonical text.
pub fn inspect(document: Json, is_ours: IsOurs) -> Result<Inspection, Inconsistency> {
    let object = document
        .object()
        .ok_or_else(|| Inconsistency::new("it is not a JSON object"))?;
    let (kind, digest) = (Kind::of(&object)?, digest_of(&object)?);
    let mut inspector = Inspector::new(is_ours);
    let pith_number = inspector.signed(&object, kind, digest, "")?;
    let Inspector {
        claims, unchecked, ..
    } = inspector;
    let mut inspection = Inspection {
        kind,
        digest,
        pith_number,
        claims,
        unchecked,
        uncovered: Vec::new(),
    };
    inspection.uncovered = uncovered(&object, &inspection);
    Ok(inspection)
}

impl Inspection {
    /// The signature on the document itself. Another signer's event has none, and is not shown to be
    /// genuine by the claims inside it, which anyone can copy.
    pub fn own_claim(&self) -> Option<&Claim> {
        self.claims
            .first()
            .filter(|claim| claim.digest == self.digest)
    }
}

impl<'a> Inspector<'a> {
    pub fn new(is_ours: IsOurs<'a>) -> Self {
        Self {
            is_ours,
            claims: Vec::new(),
            unchecked: Vec::new(),
            searched: 0,
        }
    }

    /// A document with its signature. `path` is empty, or ends with a dot. Returns its Pith number.
    pub fn signed(
        &mut self,
        object: &Object,
        kind: Kind,
        digest: Digest,
        path: &str,
    ) -> Result<Option<String>, Inconsistency> {
        let whole = || {
            path.strip_suffix('.')
                .map_or_else(|| kind.to_string(), str::to_owned)
        };
        match kind {
            Kind::Record => {
                self.block(object, "receipt", Purpose::Receipt, digest, path)?;
                expect(object, "canonical_sha256", &digest.to_string())?;
                return self.record(object, digest, path);
            }
            Kind::Event => return self.signed_event(object, digest, path),
            Kind::Bundle => {
                self.block(object, "bundle_signature", Purpose::Bundle, digest, path)?;
                return self.bundle(object, path);
            }
            Kind::Receipt => {
                self.claims
                    .push(block::read(object, Purpose::Receipt, digest, whole())?)
            }
            Kind::IntegrityEvent | Kind::Signature => {
                let named = kind == Kind::IntegrityEvent;
                self.claims.push(Claim {
                    place: whole(),
                    digest,
                    signature: parsed(object, "signature_b64")?,
                    key_id: named
                        .then(|| parsed(object, "signing_key_id"))
                        .transpose()?,
                    fingerprint: None,
                    time: named.then(|| parsed(object, "created_at")).transpose()?,
                });
            }
        }
        self.search(object, &[], path).map(|()| None)
    }

    pub fn block(
        &mut self,
        holder: &Object,
        name: &str,
        purpose: Purpose,
        digest: Digest,
        path: &str,
    ) -> Result<(), Inconsistency> {
        let block = holder
            .object(name)
            .ok_or_else(|| Inconsistency::new(format!("it has no {name}, so it is not signed")))?;
        let claim = block::read(&block, purpose, digest, format!("{path}{name}"));
        self.claims
            .push(claim.map_err(|inconsistency| inconsistency.inside(name))?);
        Ok(())
    }

    /// Looks for signed documents in the members of `holder` that have not been `handled`.
    pub fn search(
        &mut self,
        holder: &Object,
        handled: &[&str],
        path: &str,
    ) -> Result<(), Inconsistency> {
        for (name, value) in holder
            .members()
            .iter()
            .filter(|(name, _)| !handled.contains(name))
        {
            if may_hold_signature(*value) {
                self.search_value(*value, &excerpt(name), path)?;
            }
        }
        Ok(())
    }

    fn search_value(&mut self, value: Json, name: &str, path: &str) -> Result<(), Inconsistency> {
        self.searched += value.as_str().len();
        if self.searched > MAX_SEARCHED {
            return Err(Inconsistency::new(
                "its signatures are nested too deep for its size; flatten the document",
            ));
        }
        let items = value.items().into_iter().flatten().enumerate();
        for (position, item) in items.filter(|(_, item)| may_hold_signature(*item)) {
            self.search_value(item, &format!("{name}[{position}]"), path)?;
        }
        let Some(object) = value.object() else {
            return Ok(());
        };
        let signed = Kind::of(&object).ok().filter(|kind| match kind {
            Kind::Record => object.has("canonical_record") && object.has("receipt"),
            Kind::Event => object.has("signature"),
            Kind::Bundle => object.has("bundle_signature"),
            Kind::IntegrityEvent => object.has("signature_b64"),
            Kind::Receipt => object.text("kind").as_deref() == Some("pith_receipt"),
            Kind::Signature => false,
        });
        // Every claim holds its path, so a deep one is cut short.
        let path = format!("{}{name}.", if path.len() > 200 { "…" } else { path });
        match signed {
            Some(kind) => digest_of(&object)
                .and_then(|digest| self.signed(&object, kind, digest, &path))
                .map(drop),
            None => self.search(&object, &[], &path),
        }
        .map_err(|inconsistency| inconsistency.inside(name))
    }
}

fn may_hold_signature(value: Json) -> bool {
    value.as_str().starts_with(['{', '[']) && value.as_str().contains("\"signature_b64\":")
}

impl Inconsistency {
    pub(super) fn new(what: impl Into<String>) -> Self {
        Self(what.into())
    }

    pub(super) fn inside(self, member: &str) -> Self {
        if self.0.len() > 1000 {
            self
        } else {
            Self(format!("in {member}: {}", self.0))
        }
    }
}

pub(super) fn required<'a>(object: &Object<'a>, name: &str) -> Result<Object<'a>, Inconsistency> {
    object
        .object(name)
        .ok_or_else(|| Inconsistency(format!("{name} is missing, or is not an object")))
}

pub(super) fn parsed<T: FromStr<Err: Display>>(
    object: &Object,
    name: &str,
) -> Result<T, Inconsistency> {
    let text = object
        .text(name)
        .ok_or_else(|| Inconsistency(format!("{name} is missing, or is not a string")))?;
    text.parse()
        .map_err(|error| Inconsistency(format!("{name}: {error}")))
}

pub(super) fn expect(object: &Object, name: &str, wanted: &str) -> Result<(), Inconsistency> {
    match object.get(name) {
        Some(value) if value.text().as_deref() == Some(wanted) => Ok(()),
        Some(value) => Err(Inconsistency(format!(
            "{name} is {}, but should be \"{}\"",
            excerpt(value.as_str()),
            excerpt(wanted)
        ))),
        None => Err(Inconsistency(format!(
            "{name} is missing; it should be \"{}\"",
            excerpt(wanted)
        ))),
    }
}

pub(super) fn expect_if_given(
    object: &Object,
    name: &str,
    wanted: &str,
) -> Result<(), Inconsistency> {
    object
        .given(name)
        .map_or(Ok(()), |_| expect(object, name, wanted))
}
