//! Receipts and signature blocks, with their members in the registry's order.

use std::fmt::Write;

use super::{
    inconsistency::Inconsistency,
    kind::Purpose,
    members::{expect, parsed},
};
use crate::{
    digest::Digest,
    json::{Object, quoted},
    key_id::KeyId,
    public_key::{Fingerprint, Signature},
    time::{Rfc3339, Time},
};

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

/// The builder's members of a receipt. A missing time is `signed_at`.
#[derive(Clone, Debug, Default)]
pub struct ReceiptOptions {
    pub builder_version: String,
    pub first_computed_at: Option<Time>,
    pub last_reissued_at: Option<Time>,
}

pub struct Block<'a> {
    pub purpose: Purpose,
    pub digest: Digest,
    pub signature: Signature,
    pub key_id: &'a KeyId,
    pub fingerprint: Fingerprint,
    /// A [`Time`] as text, which a whole commit shares.
    pub signed_at: &'a str,
    pub receipt: &'a ReceiptOptions,
}

impl Block<'_> {
    pub fn to_json(&self) -> String {
        let Self {
            purpose,
            digest,
            signature,
            key_id,
            fingerprint,
            signed_at,
            receipt,
        } = self;
        let label = purpose.signed_message();
        let mut out = String::with_capacity(640);
        if *purpose == Purpose::Receipt {
            let builder = quoted(&receipt.builder_version);
            let first = receipt.first_computed_at.map(|time| time.to_string());
            let first = first.as_deref().unwrap_or(signed_at);
            let last = receipt.last_reissued_at.map(|time| time.to_string());
            let last = last.as_deref().unwrap_or(signed_at);
            let _ = write!(
                out,
                "{{\"kind\":\"pith_receipt\",\"key_id\":\"{key_id}\",\"algorithm\":\"ed25519\",\
                 \"signed_at\":\"{signed_at}\",\"signature_b64\":\"{signature}\",\"signed_message\":\"{label}\",\
                 \"builder_version\":{builder},\"receipt_version\":\"0.3\",\"canonical_sha256\":\"{digest}\",\
                 \"last_reissued_at\":\"{last}\",\"signature_status\":\"signed_v1\",\
                 \"first_computed_at\":\"{first}\",\"public_key_fingerprint\":\"{fingerprint}\""
            );
        } else {
            let _ = write!(
                out,
                "{{\"signature_status\":\"signed_v1\",\"algorithm\":\"ed25519\",\"key_id\":\"{key_id}\",\
                 \"public_key_fingerprint\":\"{fingerprint}\",\"signature_b64\":\"{signature}\",\
                 \"signed_message\":\"{label}\",\"signed_at\":\"{signed_at}\""
            );
        }
        if *purpose == Purpose::Bundle {
            let _ = write!(out, ",\"bundle_sha256\":\"{digest}\"");
        }
        out.push('}');
        out
    }
}

/// Reads a block that must be over `digest`.
pub(super) fn read(
    block: &Object,
    purpose: Purpose,
    digest: Digest,
    place: String,
) -> Result<Claim, Inconsistency> {
    expect(block, "signature_status", "signed_v1")?;
    expect(block, "algorithm", "ed25519")?;
    expect(block, "signed_message", purpose.signed_message())?;
    match purpose {
        Purpose::Receipt => {
            expect(block, "kind", "pith_receipt")?;
            expect(block, "canonical_sha256", &digest.to_string())?;
        }
        Purpose::Bundle => expect(block, "bundle_sha256", &digest.to_string())?,
        Purpose::Event => {}
    }
    let fingerprint: Fingerprint = parsed(block, "public_key_fingerprint")?;
    expect(block, "public_key_fingerprint", &fingerprint.to_string())?;
    Ok(Claim {
        place,
        digest,
        signature: parsed(block, "signature_b64")?,
        key_id: Some(parsed(block, "key_id")?),
        fingerprint: Some(fingerprint),
        time: Some(parsed::<Rfc3339>(block, "signed_at")?.0),
    })
}
