//! The stable names for why the daemon says no, which programs act on.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    InvalidRequest,
    InvalidDigest,
    InvalidJson,
    WrongPurpose,
    InconsistentDocument,
    TooLarge,
    WrongKey,
    BadSignature,
    Retracted,
    Unauthenticated,
    PermissionDenied,
    RateLimited,
    Overloaded,
    StoreUnavailable,
    StoreDamaged,
    ReadOnly,
    KeyUnavailable,
    ClockJumped,
    /// Only in readiness, since no call gets far enough to be told.
    CertificateExpired,
    HistoryChanged,
    LeadTooShort,
    ChangeRefused,
}

impl Reason {
    /// Whether the daemon is at fault, so that no call can succeed for now.
    pub fn stops_signing(self) -> bool {
        matches!(
            self,
            Self::StoreUnavailable
                | Self::StoreDamaged
                | Self::ReadOnly
                | Self::KeyUnavailable
                | Self::ClockJumped
        )
    }

    /// Whether the same request may succeed later, or on another replica.
    pub fn is_retryable(self) -> bool {
        self.stops_signing() || matches!(self, Self::RateLimited | Self::Overloaded)
    }

    /// Part of the API: a name never changes.
    pub fn name(self) -> &'static str {
        match self {
            Self::InvalidRequest => "INVALID_REQUEST",
            Self::InvalidDigest => "INVALID_DIGEST",
            Self::InvalidJson => "INVALID_JSON",
            Self::WrongPurpose => "WRONG_PURPOSE",
            Self::InconsistentDocument => "INCONSISTENT_DOCUMENT",
            Self::TooLarge => "TOO_LARGE",
            Self::WrongKey => "WRONG_KEY",
            Self::BadSignature => "BAD_SIGNATURE",
            Self::Retracted => "RETRACTED",
            Self::Unauthenticated => "UNAUTHENTICATED",
            Self::PermissionDenied => "PERMISSION_DENIED",
            Self::RateLimited => "RATE_LIMITED",
            Self::Overloaded => "OVERLOADED",
            Self::StoreUnavailable => "STORE_UNAVAILABLE",
            Self::StoreDamaged => "STORE_DAMAGED",
            Self::ReadOnly => "READ_ONLY",
            Self::KeyUnavailable => "KEY_UNAVAILABLE",
            Self::ClockJumped => "CLOCK_JUMPED",
            Self::CertificateExpired => "CERTIFICATE_EXPIRED",
            Self::HistoryChanged => "HISTORY_CHANGED",
            Self::LeadTooShort => "LEAD_TOO_SHORT",
            Self::ChangeRefused => "CHANGE_REFUSED",
        }
    }
}
