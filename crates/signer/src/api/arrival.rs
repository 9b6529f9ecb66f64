//! What both APIs do while a request's body arrives, and is unpacked.

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::time::timeout;

use crate::{
    access::{ARRIVAL_TIMEOUT, AccessError, Caller},
    reason::Reason,
    service::{Refusal, blocking},
};

/// Work on a longer body would hold up this thread's other connections.
pub const MAX_QUICK_BYTES: usize = 64 << 10;

pub async fn in_time<T>(receiving: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
    let received = timeout(ARRIVAL_TIMEOUT, receiving).await;
    let seconds = ARRIVAL_TIMEOUT.as_secs();
    received.map_err(|_| AccessError::TooSlow { seconds })?
}

/// `None` at the end.
pub async fn next_piece(body: &mut Incoming) -> Result<Option<Bytes>, Refusal> {
    let broke_off = |error| {
        Refusal::new(
            Reason::InvalidRequest,
            format_args!("the request broke off: {error}"),
        )
    };
    let frame = body.frame().await.transpose().map_err(broke_off)?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

/// Work that is not quick takes its turn on the caller's cores.
pub async fn unpack<T: Send + 'static>(
    caller: &Caller,
    is_quick: bool,
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    if is_quick {
        return work();
    }
    let core = caller.cores().clone().acquire_owned().await;
    blocking::run(move || {
        let _held = core;
        work()
    })
    .await
}
