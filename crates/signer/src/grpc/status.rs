//! Refusals in their gRPC forms.

use std::collections::HashMap;

use pith_signer_proto as proto;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::refusal::{Reason, Refusal};

fn code(reason: Reason) -> Code {
    use Reason::*;
    match reason {
        InvalidRequest | InvalidDigest | InvalidJson | WrongPurpose | InconsistentDocument
        | TooLarge | BadSignature => Code::InvalidArgument,
        WrongKey | LeadTooShort | ChangeRefused => Code::FailedPrecondition,
        Unauthenticated => Code::Unauthenticated,
        PermissionDenied => Code::PermissionDenied,
        RateLimited | Overloaded => Code::ResourceExhausted,
        StoreUnavailable | StoreDamaged | ReadOnly | KeyUnavailable | ClockJumped => {
            Code::Unavailable
        }
        HistoryChanged => Code::Aborted,
    }
}

impl From<Refusal> for Status {
    fn from(
        Refusal {
            reason,
            message,
            active,
        }: Refusal,
    ) -> Self {
        let mut metadata = HashMap::from([("retryable".into(), reason.is_retryable().to_string())]);
        if let Some((id, fingerprint)) = active {
            metadata.extend([
                ("active_key_id".into(), id.to_string()),
                ("active_fingerprint".into(), fingerprint.to_string()),
            ]);
        }
        Self::with_error_details(
            code(reason),
            message,
            ErrorDetails::with_error_info(reason.name(), "pith-signer", metadata),
        )
    }
}

impl From<Refusal> for proto::Refusal {
    fn from(
        Refusal {
            reason,
            message,
            active,
        }: Refusal,
    ) -> Self {
        Self {
            code: code(reason).into(),
            reason: reason.name().into(),
            message,
            retryable: reason.is_retryable(),
            active_key_id: active.map(|(id, _)| id.to_string()).unwrap_or_default(),
        }
    }
}
