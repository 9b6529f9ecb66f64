//! One JSON file with a document and all that is needed to check it offline. None of it is trusted.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    anchor::Anchor,
    json::{Canonical, JsonError},
    log::{Malformed, Proof},
    text::{decode_base64, excerpt},
};

/// The member that marks one. No writer of JSON escapes any of its characters unasked.
const MARK: &str = "pith_signer_evidence";
const VERSION: u64 = 1;

#[derive(Clone, Debug)]
pub struct Contents {
    pub document: String,
    pub key_document: String,
    pub proofs: Vec<Proof>,
    pub anchors: Vec<Anchor>,
    pub freshness: Option<String>,
}

/// An evidence file as it was read.
#[derive(Clone, Debug)]
pub struct Presented {
    pub contents: Contents,
    /// The position of the first anchor whose stated claims are not its own.
    pub misstated_anchor: Option<usize>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum EvidenceFileError {
    #[error("{0}")]
    Json(JsonError),
    #[error("its version is not {VERSION}; a later release may read it")]
    Version,
    #[error("{0}; get the file again, as `signerctl evidence` wrote it")]
    Members(String),
    #[error("{list}[{position}]: {cause}")]
    Part {
        list: &'static str,
        position: usize,
        cause: Malformed,
    },
}

/// No other member is allowed, or a forged record could pass for the genuine one inside it.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Members {
    pith_signer_evidence: u64,
    document: String,
    key_document: String,
    proofs: Vec<String>,
    anchors: Vec<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    freshness: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AnchorMembers {
    ots_b64: String,
    claims: Vec<Value>,
}

/// Whether a text is meant as an evidence file, and not as a document.
pub fn is_evidence_file(text: &str) -> bool {
    let has_mark = |canonical: Canonical| {
        let object = canonical.root().object();
        object.is_some_and(|object| object.has(MARK))
    };
    // Documents in bulk must not each be parsed twice.
    text.contains(MARK) && Canonical::parse(text).is_ok_and(has_mark)
}

impl Contents {
    pub fn write(&self) -> String {
        let anchor = |anchor: &Anchor| {
            let bytes = anchor.encode();
            // Writing joins paths that start alike, which may reorder their claims.
            let written = Anchor::decode(&bytes).unwrap_or_else(|_| anchor.clone());
            json!({ "ots_b64": BASE64_STANDARD.encode(bytes), "claims": written.claims() })
        };
        let members = Members {
            pith_signer_evidence: VERSION,
            document: self.document.clone(),
            key_document: self.key_document.clone(),
            proofs: self.proofs.iter().map(Proof::to_string).collect(),
            anchors: self.anchors.iter().map(anchor).collect(),
            freshness: self.freshness.clone(),
        };
        format!("{:#}\n", json!(members))
    }
}

impl Presented {
    pub fn read(text: &str) -> Result<Self, EvidenceFileError> {
        let canonical = Canonical::parse(text).map_err(EvidenceFileError::Json)?;
        let version = canonical.root().object().and_then(|file| file.get(MARK));
        if version.is_none_or(|version| version.as_str() != VERSION.to_string()) {
            return Err(EvidenceFileError::Version);
        }
        let members: Members = serde_json::from_str(canonical.as_str()).map_err(wrong_members)?;
        let mut proofs = Vec::new();
        for (position, proof) in members.proofs.iter().enumerate() {
            proofs.push(proof.parse().map_err(in_list("proofs", position))?);
        }
        let mut anchors = Vec::new();
        let mut misstated_anchor = None;
        for (position, item) in members.anchors.into_iter().enumerate() {
            let (anchor, stated) = read_anchor(item, position)?;
            if json!(stated) != json!(anchor.claims()) {
                misstated_anchor.get_or_insert(position);
            }
            anchors.push(anchor);
        }
        let contents = Contents {
            document: members.document,
            key_document: members.key_document,
            proofs,
            anchors,
            freshness: members.freshness,
        };
        Ok(Self {
            contents,
            misstated_anchor,
        })
    }
}

/// The anchor, and the claims that are stated beside it.
fn read_anchor(item: Value, position: usize) -> Result<(Anchor, Vec<Value>), EvidenceFileError> {
    let located = in_list("anchors", position);
    // serde would also take a list of the members' values.
    if !item.is_object() {
        return Err(located(Malformed("it is not an object")));
    }
    let members: AnchorMembers = serde_json::from_value(item).map_err(wrong_members)?;
    let bytes = decode_base64(&members.ots_b64).ok_or(Malformed("ots_b64 is not base64"));
    let anchor = bytes.and_then(|bytes| Anchor::decode(&bytes));
    Ok((anchor.map_err(located)?, members.claims))
}

fn wrong_members(error: serde_json::Error) -> EvidenceFileError {
    // Its position is in the canonical text, and its words may repeat a whole value.
    let message = error.to_string();
    let words = message.split(" at line ").next().unwrap_or_default();
    let words = words.split(", expected one of").next().unwrap_or_default();
    EvidenceFileError::Members(excerpt(words))
}

fn in_list(list: &'static str, position: usize) -> impl Fn(Malformed) -> EvidenceFileError {
    move |cause| EvidenceFileError::Part {
        list,
        position,
        cause,
    }
}
