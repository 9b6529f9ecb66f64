//! Receives a request's body, and has it admitted as it arrives.

use http::{Version, header::EXPECT, request::Parts};
use hyper::body::{Body, Incoming};
use pith_signer_proto::MAX_REQUEST_BYTES;
use tokio::time::timeout;

use crate::{
    access::{AccessError, Admission},
    api::{arrival::next_piece, listener::CLIENT_TIMEOUT},
    service::Refusal,
};

const MAX_DISCARDED_BYTES: usize = 4 * MAX_REQUEST_BYTES;

pub async fn receive(body: &mut Incoming, admission: &mut Admission) -> Result<Vec<u8>, Refusal> {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    admission.expect(declared)?;
    let mut received = Vec::with_capacity(declared);
    while let Some(piece) = next_piece(body).await? {
        let bytes = received.len() + piece.len();
        if bytes > MAX_REQUEST_BYTES {
            return Err(AccessError::TooLong { bytes }.into());
        }
        // A body that declares no length is charged for its room.
        if bytes > received.capacity() {
            let room = bytes.next_power_of_two();
            admission.expect(room - received.capacity())?;
            received.reserve_exact(room - received.len());
        }
        received.extend_from_slice(&piece);
    }
    Ok(received)
}

/// For a request that is turned away. Many HTTP/1.1 clients read no answer until they have sent it all,
/// and would see only a broken connection.
pub async fn discard(request: &Parts, mut body: Incoming) {
    if request.version == Version::HTTP_2 || request.headers.contains_key(EXPECT) {
        return;
    }
    let discarding = async {
        let mut bytes = 0;
        while bytes < MAX_DISCARDED_BYTES
            && let Ok(Some(piece)) = next_piece(&mut body).await
        {
            bytes += piece.len();
        }
    };
    let _ = timeout(CLIENT_TIMEOUT, discarding).await;
}
