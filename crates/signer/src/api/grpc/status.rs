//! Refusals in their gRPC forms.

use std::collections::HashMap;

use pith_signer_proto as proto;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::{reason::Reason, service::Refusal};

fn code(reason: Reason) -> Code {
    use Reason::*;
    match reason {
        InvalidRequest | InvalidDigest | InvalidJson | WrongPurpose | InconsistentDocument
        | TooLarge | BadSignature => Code::InvalidArgument,
        WrongKey | Retracted | LeadTooShort | ChangeRefused => Code::FailedPrecondition,
        Unauthenticated => Code::Unauthenticated,
        PermissionDenied => Code::PermissionDenied,
        RateLimited | Overloaded => Code::ResourceExhausted,
        StoreUnavailable | StoreDamaged | ReadOnly | KeyUnavailable | ClockJumped
        | CertificateExpired => Code::Unavailable,
        HistoryChanged => Code::Aborted,
    }
}

pub fn status(refusal: Refusal) -> Status {
    let reason = refusal.reason;
    let mut metadata = HashMap::from([("retryable".into(), reason.is_retryable().to_string())]);
    if let Some((id, fingerprint)) = refusal.active {
        metadata.insert("active_key_id".into(), id.to_string());
        metadata.insert("active_fingerprint".into(), fingerprint.to_string());
    }
    let details = ErrorDetails::with_error_info(reason.name(), "pith-signer", metadata);
    Status::with_error_details(code(reason), refusal.message, details)
}

/// For one item of a batch.
pub fn item_refusal(refusal: Refusal) -> proto::Refusal {
    let active_key_id = refusal.active.map(|(id, _)| id.to_string());
    proto::Refusal {
        code: code(refusal.reason).into(),
        reason: refusal.reason.name().into(),
        message: refusal.message,
        retryable: refusal.reason.is_retryable(),
        active_key_id: active_key_id.unwrap_or_default(),
    }
}
