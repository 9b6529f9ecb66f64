//! Turns a body into the items that are to be signed.

use pith_signer_core::{
    digest::Digest,
    document::Purpose,
    json::Canonical,
    text::{self, Encoding, excerpt},
};
use serde::Deserialize;

use super::route::Options;
use crate::{
    access::{AccessError, Admission, Caller},
    reason::Reason,
    service::{ContentInput, ReceiptInput, Refusal, SignInput, purpose_by_shape},
};

const MAX_DIGEST_REQUEST_BYTES: usize = 4096;

/// One that cannot be read keeps its place.
pub type Item = Result<SignInput, Refusal>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DigestRequest {
    sha256: String,
    purpose: Option<String>,
    expected_key_id: Option<String>,
}

/// A file as people save it, as UTF-8 with no mark. Other bad bytes are left to fail their own line.
pub fn as_utf8(mut body: Vec<u8>, admission: &mut Admission) -> Result<Vec<u8>, Refusal> {
    if let (Encoding::Utf8, mark) = Encoding::sniff(&body) {
        body.drain(..mark);
        return Ok(body);
    }
    admission.expect(body.len() / 2)?;
    let text = text::decode(&body).map_err(|error| Refusal::new(Reason::InvalidJson, error))?;
    if text.len() > pith_signer_proto::MAX_REQUEST_BYTES {
        return Err(AccessError::TooLong { bytes: text.len() }.into());
    }
    Ok(text.into_bytes())
}

/// Those that are not blank, each with its number.
pub fn lines(body: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let numbered = (1..).zip(body.split(|&byte| byte == b'\n'));
    numbered.filter(|(_, line)| !line.trim_ascii().is_empty())
}

pub fn document(bytes: Vec<u8>, options: &Options, caller: &Caller) -> Item {
    let text = String::from_utf8(bytes);
    let text =
        text.map_err(|_| Refusal::new(Reason::InvalidJson, "it is not UTF-8; save it as UTF-8"))?;
    let purpose = purpose_by_shape(&text, caller);
    Ok(SignInput {
        purpose: Some(purpose),
        content: Some(ContentInput::Document(text)),
        expected_key: options.expected_key_id.clone(),
        // One query serves a batch of all three kinds.
        receipt: match purpose {
            Purpose::Receipt => receipt(options),
            Purpose::Event | Purpose::Bundle => ReceiptInput::default(),
        },
    })
}

pub fn digest(body: &[u8], options: &Options) -> Item {
    let request = DigestRequest::read(body)?;
    let digest = request.sha256.parse::<Digest>();
    let digest = digest
        .map_err(|error| Refusal::new(Reason::InvalidDigest, format_args!("sha256: {error}")))?;
    let purpose = match request.purpose.as_deref() {
        None | Some("receipt") => Purpose::Receipt,
        Some("event") => Purpose::Event,
        Some("bundle") => Purpose::Bundle,
        Some(_) => return Err(invalid("purpose is receipt, event or bundle")),
    };
    if request.expected_key_id.is_some() && options.expected_key_id.is_some() {
        return Err(invalid(
            "give expected_key_id in the body or in the query, and not in both",
        ));
    }
    Ok(SignInput {
        purpose: Some(purpose),
        content: Some(ContentInput::Sha256(digest.0.into())),
        expected_key: request
            .expected_key_id
            .or_else(|| options.expected_key_id.clone()),
        receipt: receipt(options),
    })
}

impl DigestRequest {
    fn read(body: &[u8]) -> Result<Self, Refusal> {
        const SHAPE: &str = r#"send {"sha256": HEX}, and optionally purpose and expected_key_id"#;
        if body.len() > MAX_DIGEST_REQUEST_BYTES {
            return Err(invalid(&format!("{SHAPE}; a document goes to /v1/sign")));
        }
        let json = Canonical::parse(&String::from_utf8_lossy(body));
        let json = json.map_err(|error| Refusal::new(Reason::InvalidJson, error))?;
        // serde would also take the members from a list, by their order.
        json.root().object().ok_or_else(|| invalid(SHAPE))?;
        serde_json::from_str(json.as_str())
            .map_err(|error| invalid(&format!("{SHAPE}: {}", excerpt(&error.to_string()))))
    }
}

fn receipt(options: &Options) -> ReceiptInput {
    ReceiptInput {
        builder_version: options
            .builder_version
            .clone()
            .filter(|text| !text.is_empty()),
        first_computed_at: options.first_computed_at.clone(),
        last_reissued_at: options.last_reissued_at.clone(),
    }
}

fn invalid(message: &str) -> Refusal {
    Refusal::new(Reason::InvalidRequest, message)
}
