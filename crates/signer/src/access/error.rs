//! Why a call is not let in.

use std::num::NonZeroU32;

use pith_signer_core::time::Time;
use pith_signer_proto::MAX_BATCH_ITEMS;

use crate::settings::Permission;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AccessError {
    #[error("send `authorization: Bearer TOKEN`, or connect with a client certificate")]
    NoCredential,
    #[error("the token is not a caller's; ask an operator for one from `signerctl token new`")]
    UnknownToken,
    #[error("the token of the caller `{caller}` expired at {time}; ask an operator for a new one")]
    ExpiredToken { caller: String, time: Time },
    #[error(
        "the client certificate is no longer valid, or has no name that is a caller's cert_name"
    )]
    UnknownCertificate,
    #[error(
        "the caller `{caller}` lacks the permission `{permission}`; an operator can add it to `allow`"
    )]
    NotPermitted {
        caller: String,
        permission: Permission,
    },
    #[error("this caller may have {rate} signatures a second; try again in {wait_seconds:.3} s")]
    RateLimited { rate: NonZeroU32, wait_seconds: f64 },
    #[error("this caller has as many connections as it may; share one between calls")]
    TooManyConnections,
    #[error(
        "the daemon has as much work in flight as it takes; try again shortly, with fewer calls at once"
    )]
    TooMuchInFlight,
    #[error("the request took over {seconds} seconds to arrive; send it again")]
    TooSlow { seconds: u64 },
    #[error(
        "the request is {bytes} bytes, and the limit is 16 MiB; split the batch, or sign the document's digest"
    )]
    TooLong { bytes: usize },
    #[error(
        "the request may take over {limit_mib} MiB once its numbers are written out; split the batch, or sign the document's digest"
    )]
    GrowsTooMuch { limit_mib: usize },
    #[error("the batch has {items} items, and the limit is {MAX_BATCH_ITEMS}; split it")]
    TooManyItems { items: usize },
}
