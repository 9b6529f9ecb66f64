//! Names the parts of a document that anyone could change without breaking its signature.

use super::kind::Kind;
use crate::{
    digest::Digest,
    json::{Json, Object},
    text::excerpt,
};

const MAX_NAMED: usize = 100;

/// The members of every signature block.
const BLOCK: [&str; 7] = [
    "signature_status",
    "algorithm",
    "key_id",
    "public_key_fingerprint",
    "signature_b64",
    "signed_message",
    "signed_at",
];
const RECEIPT: [&str; 6] = [
    "kind",
    "canonical_sha256",
    "receipt_version",
    "builder_version",
    "first_computed_at",
    "last_reissued_at",
];
const RECORD: [&str; 5] = [
    "canonical_record",
    "canonical_sha256",
    "receipt",
    "pith_number",
    "short_pith_number",
];
const INTEGRITY: [&str; 3] = ["payload_sha256", "signature_b64", "signing_key_id"];

/// For a document that has no signature of the registry's.
pub(super) fn all(document: &Object) -> Vec<String> {
    others(document, "", &[])
}

pub(super) fn in_signed(document: &Object, kind: Kind, digest: Digest) -> Vec<String> {
    let in_block = |name: &str, own: &[&str]| {
        let known = [&BLOCK, own].concat();
        document
            .object(name)
            .map(|block| others(&block, &format!("{name}."), &known))
            .unwrap_or_default()
    };
    let receipt_times = vec!["the receipt's times and builder_version".into()];
    let signed_at = vec!["signed_at".into()];
    match kind {
        Kind::Record => [
            others(document, "", &RECORD),
            in_block("receipt", &RECEIPT),
            receipt_times,
        ]
        .concat(),
        Kind::Receipt => [
            others(document, "", &[&BLOCK[..], &RECEIPT].concat()),
            receipt_times,
        ]
        .concat(),
        Kind::Event => [in_block("signature", &[]), signed_at].concat(),
        Kind::Bundle => [in_block("bundle_signature", &["bundle_sha256"]), signed_at].concat(),
        Kind::IntegrityEvent => {
            let mut known = INTEGRITY.to_vec();
            if document.get("payload").map(Json::digest) == Some(digest) {
                known.push("payload");
            }
            others(document, "", &known)
        }
        Kind::Signature => Vec::new(),
    }
}

fn others(object: &Object, path: &str, known: &[&str]) -> Vec<String> {
    let mut names = object
        .members()
        .iter()
        .map(|member| member.0)
        .filter(|name| !known.contains(name));
    let mut named: Vec<_> = names
        .by_ref()
        .take(MAX_NAMED)
        .map(|name| format!("{path}{}", excerpt(name)))
        .collect();
    if let more @ 1.. = names.count() {
        named.push(format!("{more} more members"));
    }
    named
}
