//! The gRPC types of package `pith.signer.v1`.
//!
//! Messages gain fields over time. Build them with `..Default::default()`.

include!(concat!(env!("OUT_DIR"), "/pith.signer.v1.rs"));

/// The encoded `FileDescriptorSet` of the API, as served by reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The largest request that the daemon takes, in bytes.
pub const MAX_REQUEST_BYTES: usize = 16 << 20;

/// The most items in one batch.
pub const MAX_BATCH_ITEMS: usize = 10_000;

impl SignRequest {
    /// Asks for a JSON document to be canonicalised, signed and completed.
    pub fn document(purpose: Purpose, json: impl Into<String>) -> Self {
        Self::of(purpose, sign_request::Content::DocumentJson(json.into()))
    }

    /// Asks for a receipt over a bare SHA-256 digest.
    pub fn digest(sha256: [u8; 32]) -> Self {
        Self::of(
            Purpose::Receipt,
            sign_request::Content::Sha256(sha256.into()),
        )
    }

    fn of(purpose: Purpose, content: sign_request::Content) -> Self {
        Self {
            purpose: purpose.into(),
            content: Some(content),
            ..Self::default()
        }
    }
}
