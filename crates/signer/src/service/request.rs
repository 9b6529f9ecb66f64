//! Validates one item to be signed, and checks that its caller may ask for it.

use pith_signer_core::{
    digest::Digest,
    document::{Purpose, ReceiptOptions},
    retractions::MARKER,
    time::Time,
};

use super::refusal::{Refusal, refuse};
use crate::{access::Caller, reason::Reason, settings::Permission};

const MAX_BUILDER_VERSION: usize = 256;
/// The longest record that is prepared on an async thread.
const MAX_QUICK_BYTES: usize = 4096;

/// An item as an API received it.
pub struct SignInput {
    pub purpose: Option<Purpose>,
    pub content: Option<ContentInput>,
    pub expected_key: Option<String>,
    pub receipt: ReceiptInput,
}

pub enum ContentInput {
    Sha256(Vec<u8>),
    Document(String),
}

#[derive(Default, PartialEq)]
pub struct ReceiptInput {
    pub builder_version: Option<String>,
    pub first_computed_at: Option<String>,
    pub last_reissued_at: Option<String>,
}

pub struct Request {
    pub purpose: Purpose,
    pub content: Content,
    pub expected_key: Option<String>,
    pub receipt: ReceiptOptions,
}

pub enum Content {
    Digest(Digest),
    Document(String),
}

impl Request {
    pub fn validate(input: SignInput, caller: &Caller) -> Result<Self, Refusal> {
        let Some(purpose) = input.purpose else {
            refuse!(
                InvalidRequest,
                "set purpose to PURPOSE_RECEIPT, PURPOSE_EVENT or PURPOSE_BUNDLE"
            );
        };
        let content = match input.content {
            None => refuse!(InvalidRequest, "set sha256 or document_json"),
            Some(ContentInput::Document(text)) => {
                caller.require(permission_for(purpose))?;
                Content::Document(text)
            }
            Some(ContentInput::Sha256(bytes)) => {
                caller.require(Permission::Digest)?;
                if purpose != Purpose::Receipt && input.expected_key.is_none() {
                    let subject = purpose.subject();
                    refuse!(
                        InvalidRequest,
                        "{subject} names its key, so its digest needs expected_key_id"
                    );
                }
                Content::Digest(parse_digest(&bytes)?)
            }
        };
        Ok(Self {
            purpose,
            content,
            expected_key: input.expected_key,
            receipt: receipt_options(input.receipt, purpose, caller)?,
        })
    }

    pub fn length(&self) -> usize {
        match &self.content {
            Content::Digest(_) => 0,
            Content::Document(text) => text.len(),
        }
    }

    /// Whether preparing it takes microseconds, and cannot read the store. A record holds a signature
    /// only in a member `signature_b64`, which may be spelt with escapes.
    pub fn is_quick(&self) -> bool {
        match &self.content {
            Content::Digest(_) => true,
            Content::Document(text) => {
                self.purpose == Purpose::Receipt
                    && text.len() <= MAX_QUICK_BYTES
                    && !text.contains("signature_b64")
                    && !text.contains("\\u")
            }
        }
    }
}

pub fn permission_for(purpose: Purpose) -> Permission {
    match purpose {
        Purpose::Receipt => Permission::Record,
        Purpose::Event => Permission::Event,
        Purpose::Bundle => Permission::Bundle,
    }
}

fn receipt_options(
    input: ReceiptInput,
    purpose: Purpose,
    caller: &Caller,
) -> Result<ReceiptOptions, Refusal> {
    if purpose != Purpose::Receipt && input != ReceiptInput::default() {
        let subject = purpose.subject();
        refuse!(
            InvalidRequest,
            "{subject} has no receipt; leave the receipt options out"
        );
    }
    let builder_version = input.builder_version;
    let builder_version = builder_version.unwrap_or_else(|| String::from(&*caller.name));
    if builder_version.len() > MAX_BUILDER_VERSION {
        refuse!(
            TooLarge,
            "builder_version is longer than {MAX_BUILDER_VERSION} bytes; shorten it"
        );
    }
    Ok(ReceiptOptions {
        builder_version,
        first_computed_at: parse_time("first_computed_at", input.first_computed_at)?,
        last_reissued_at: parse_time("last_reissued_at", input.last_reissued_at)?,
    })
}

pub fn parse_digest(bytes: &[u8]) -> Result<Digest, Refusal> {
    match Digest::from_slice(bytes) {
        Ok(digest) if digest == *MARKER => refuse!(
            InvalidDigest,
            "this digest marks retractions in the log, and is signed for no caller"
        ),
        digest => digest.map_err(|error| Refusal::new(Reason::InvalidDigest, error)),
    }
}

pub fn parse_time(field: &str, text: Option<String>) -> Result<Option<Time>, Refusal> {
    match text.map(|text| text.parse()).transpose() {
        Ok(time) => Ok(time),
        Err(error) => refuse!(InvalidRequest, "{field}: {error}"),
    }
}
