//! Why a call failed, once retrying has been given up.

use std::{io, iter};

use pith_signer_certificates::advise;
use pith_signer_core::text::with_causes;
use pith_signer_proto::Refusal;
use tonic::{Code, Status};
use tonic_types::StatusExt;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options, or a file that they name, cannot be used.
    #[error("{0}")]
    Options(String),
    /// The daemon said no. [`Refusal::reason`] is stable.
    #[error("{}", .0.message)]
    Refused(Refusal),
    /// No daemon answered.
    #[error("cannot reach {server}: {cause}")]
    #[non_exhaustive]
    Unreachable {
        /// The address that was tried last.
        server: String,
        /// What went wrong there.
        cause: String,
        #[doc(hidden)]
        tls_failed: bool,
        /// Whether `cause` ends with what to do.
        #[doc(hidden)]
        has_advice: bool,
    },
}

impl Error {
    pub(crate) fn from_status(server: &str, status: &Status) -> Self {
        let refusal = |reason: String| Refusal {
            code: status.code().into(),
            reason,
            message: status.message().into(),
            ..Refusal::default()
        };
        match (status.get_details_error_info(), status.code()) {
            (Some(mut info), _) => Self::Refused(Refusal {
                retryable: info
                    .metadata
                    .get("retryable")
                    .is_some_and(|flag| flag == "true"),
                active_key_id: info.metadata.remove("active_key_id").unwrap_or_default(),
                ..refusal(info.reason)
            }),
            // From a proxy, or from something that is not a daemon.
            (
                None,
                Code::Unimplemented
                | Code::Unauthenticated
                | Code::PermissionDenied
                | Code::InvalidArgument
                | Code::OutOfRange,
            ) => Self::Refused(refusal(String::new())),
            (None, _) => {
                let cause = std::error::Error::source(status)
                    .map_or_else(|| status.message().into(), with_causes);
                Self::Unreachable {
                    server: server.into(),
                    cause,
                    tls_failed: is_tls_failure(status),
                    has_advice: false,
                }
            }
        }
    }

    /// `unfit` is why a daemon refuses our own certificate, which its side of a handshake does not say.
    pub(crate) fn with_advice(mut self, unfit: Option<&str>) -> Self {
        if let Self::Unreachable {
            cause,
            tls_failed,
            has_advice,
            ..
        } = &mut self
        {
            let advice = advise(cause);
            *has_advice = advice.is_some() || (*tls_failed && unfit.is_some());
            if let Some(advice) = advice.or(unfit) {
                *cause = format!("{cause}; {advice}");
            }
        }
        self
    }

    pub(crate) fn is_retryable(&self) -> bool {
        match self {
            Self::Refused(refusal) => refusal.retryable,
            Self::Unreachable { .. } => true,
            Self::Options(_) => false,
        }
    }

    /// A certificate that is refused now will be refused later, though another replica may differ.
    pub(crate) fn is_lasting(&self) -> bool {
        matches!(
            self,
            Self::Unreachable {
                tls_failed: true,
                ..
            }
        )
    }
}

/// rustls gives every failure of its own this kind, which HTTP/2 keeps though it drops the rest.
fn is_tls_failure(status: &Status) -> bool {
    let causes = iter::successors(std::error::Error::source(status), |cause| cause.source());
    let mut io_errors = causes.filter_map(|cause| cause.downcast_ref::<io::Error>());
    io_errors.any(|error| error.kind() == io::ErrorKind::InvalidData)
}
