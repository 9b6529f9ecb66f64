//! Checks all that a document says about itself, and collects its signatures for someone with keys.

use super::{
    block::{self, Claim},
    inconsistency::{Contradiction, Inconsistency},
    kind::{Kind, Purpose, digest_of},
    members::{expect, parsed},
    uncovered,
};
use crate::{
    digest::Digest,
    json::{Json, Object},
    text::excerpt,
    time::Rfc3339,
};

/// Each level of nesting above a signature is read again, so depth multiplies the work. This allows
/// any depth in 1 MiB, and eight levels in 16 MiB.
const MAX_SEARCHED: usize = 128 << 20;
/// Every claim holds its path, so a longer one is cut short.
const MAX_PATH_BYTES: usize = 200;

/// A document whose digests, ids and Pith numbers agree with its content.
#[derive(Clone, Debug)]
pub struct Inspection {
    pub kind: Kind,
    pub digest: Digest,
    pub pith_number: Option<String>,
    /// The document's own signature comes first, if it has one: see [`Inspection::own_claim`].
    pub claims: Vec<Claim>,
    /// Events by signers other than the registry.
    pub unchecked: Vec<String>,
    /// Integrity events whose payload does not hash to the digest that is signed.
    pub unsigned_payloads: Vec<String>,
    /// The members that no signature covers.
    pub uncovered: Vec<String>,
}

/// Says whether a key id or a fingerprint is one of the registry's.
pub(super) type IsOurs<'a> = &'a dyn Fn(&str) -> bool;

pub(super) struct Inspector<'a> {
    pub is_ours: IsOurs<'a>,
    pub claims: Vec<Claim>,
    pub unchecked: Vec<String>,
    unsigned_payloads: Vec<String>,
    searched: usize,
}

/// Inspects a signed document, given as canonical text.
pub fn inspect(document: Json, is_ours: IsOurs) -> Result<Inspection, Inconsistency> {
    let object = document.object().ok_or(Contradiction::NotAnObject)?;
    let kind = Kind::of(&object)?;
    let digest = digest_of(&object)?;
    let mut inspector = Inspector::new(is_ours);
    let pith_number = inspector.signed(&object, kind, digest, "")?;
    let mut inspection = Inspection {
        kind,
        digest,
        pith_number,
        claims: inspector.claims,
        unchecked: inspector.unchecked,
        unsigned_payloads: inspector.unsigned_payloads,
        uncovered: Vec::new(),
    };
    inspection.uncovered = match inspection.own_claim() {
        Some(_) => uncovered::in_signed(&object, kind, digest),
        None => uncovered::all(&object),
    };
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
            unsigned_payloads: Vec::new(),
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
        let place = || {
            path.strip_suffix('.')
                .map_or_else(|| kind.to_string(), str::to_owned)
        };
        let claim = match kind {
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
            Kind::Receipt => block::read(object, Purpose::Receipt, digest, place())?,
            Kind::Signature => bare_claim(object, digest, place())?,
            Kind::IntegrityEvent => {
                if object.get("payload").map(Json::digest) != Some(digest) {
                    self.unsigned_payloads.push(format!("{path}payload"));
                }
                let mut claim = bare_claim(object, digest, place())?;
                claim.key_id = Some(parsed(object, "signing_key_id")?);
                claim.time = Some(parsed::<Rfc3339>(object, "created_at")?.0);
                claim
            }
        };
        self.claims.push(claim);
        self.search(object, &[], path)?;
        Ok(None)
    }

    pub fn block(
        &mut self,
        holder: &Object,
        name: &'static str,
        purpose: Purpose,
        digest: Digest,
        path: &str,
    ) -> Result<(), Inconsistency> {
        let block = holder
            .object(name)
            .ok_or(Contradiction::NotSigned { block: name })?;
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
        for (name, value) in holder.members() {
            if !handled.contains(name) && may_hold_signature(*value) {
                self.search_value(*value, &excerpt(name), path)?;
            }
        }
        Ok(())
    }

    fn search_value(&mut self, value: Json, name: &str, path: &str) -> Result<(), Inconsistency> {
        self.searched += value.as_str().len();
        if self.searched > MAX_SEARCHED {
            return Err(Contradiction::TooDeep.into());
        }
        for (position, item) in value.items().into_iter().flatten().enumerate() {
            if may_hold_signature(item) {
                self.search_value(item, &format!("{name}[{position}]"), path)?;
            }
        }
        let Some(object) = value.object() else {
            return Ok(());
        };
        let path = if path.len() > MAX_PATH_BYTES {
            "…"
        } else {
            path
        };
        let searched = self.search_object(&object, &format!("{path}{name}."));
        searched.map_err(|inconsistency| inconsistency.inside(name))
    }

    fn search_object(&mut self, object: &Object, path: &str) -> Result<(), Inconsistency> {
        match Kind::of(object) {
            Ok(kind) if looks_signed(object, kind) => {
                self.signed(object, kind, digest_of(object)?, path)?;
                Ok(())
            }
            _ => self.search(object, &[], path),
        }
    }
}

/// A signature that has no block around it.
fn bare_claim(object: &Object, digest: Digest, place: String) -> Result<Claim, Inconsistency> {
    Ok(Claim {
        place,
        digest,
        signature: parsed(object, "signature_b64")?,
        key_id: None,
        fingerprint: None,
        time: None,
    })
}

fn looks_signed(object: &Object, kind: Kind) -> bool {
    match kind {
        Kind::Record => object.has("canonical_record") && object.has("receipt"),
        Kind::Event => object.has("signature"),
        Kind::Bundle => object.has("bundle_signature"),
        Kind::IntegrityEvent => object.has("signature_b64"),
        Kind::Receipt => object.text("kind").as_deref() == Some("pith_receipt"),
        Kind::Signature => false,
    }
}

fn may_hold_signature(value: Json) -> bool {
    value.as_str().starts_with(['{', '[']) && value.as_str().contains("\"signature_b64\":")
}
