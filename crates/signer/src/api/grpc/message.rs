//! Receives the one message of a call, unpacks it, and has it admitted, before anything decodes it.

use std::io::Read;

use bytes::{BufMut, Bytes, BytesMut};
use flate2::bufread::GzDecoder;
use http::request::Parts;
use hyper::body::Incoming;
use prost::Message;

use crate::{
    access::{Admission, Caller, Charge},
    api::arrival::{self, MAX_QUICK_BYTES},
    reason::Reason,
    service::Refusal,
};

/// A flag and a length come before a gRPC message.
pub const PREFIX: usize = 5;
pub const PLAIN: u8 = 0;
const COMPRESSED: u8 = 1;

/// Where a request has its documents.
#[derive(Clone, Copy)]
pub enum Shape {
    Sign,
    SignBatch,
    Other,
}

/// Any request that has a list, which is its field 1, read for the list's length alone.
#[derive(Message)]
struct List {
    #[prost(message, repeated, tag = "1")]
    items: Vec<Skipped>,
}

/// It takes no memory.
#[derive(Message)]
struct Skipped {}

/// A `SignBatchRequest`, read for its documents alone.
#[derive(Message)]
struct Batch {
    #[prost(message, repeated, tag = "1")]
    items: Vec<Item>,
}

/// A `SignRequest`. Its document is not copied.
#[derive(Message)]
struct Item {
    #[prost(bytes = "bytes", tag = "3")]
    document: Bytes,
}

pub enum Admitted {
    /// With its prefix.
    Message(Bytes),
    Stream(Incoming),
}

pub async fn admit(
    caller: &Caller,
    request: &Parts,
    body: Incoming,
) -> Result<(Admitted, Charge), Refusal> {
    // Health and reflection are streams of small messages, which tonic bounds.
    if !request.uri.path().starts_with("/pith.signer.") {
        return Ok((Admitted::Stream(body), Admission::of_stream(caller)?));
    }
    let (message, charge) = admit_message(caller, request, body).await?;
    Ok((Admitted::Message(message), charge))
}

/// Returns the message with its prefix, not compressed.
async fn admit_message(
    caller: &Caller,
    request: &Parts,
    body: Incoming,
) -> Result<(Bytes, Charge), Refusal> {
    let mut admission = Admission::begin(caller)?;
    let mut framed = arrival::in_time(receive(body, &mut admission)).await?;

    let shape = Shape::of(request.uri.path());
    // tonic refuses a message that is compressed in any other way.
    let encoding = request.headers.get("grpc-encoding");
    let is_gzip =
        framed.first() == Some(&COMPRESSED) && encoding.is_some_and(|name| name == "gzip");
    let is_quick = !is_gzip && framed.len() <= MAX_QUICK_BYTES;
    arrival::unpack(caller, is_quick, move || {
        if is_gzip {
            framed = gunzip(framed, &mut admission)?;
        }
        weigh(framed, shape, admission)
    })
    .await
}

async fn receive(mut body: Incoming, admission: &mut Admission) -> Result<Bytes, Refusal> {
    let mut framed = BytesMut::new();
    let mut expected = None;
    while let Some(piece) = arrival::next_piece(&mut body).await? {
        framed.extend_from_slice(&piece);
        if expected.is_none()
            && let Some(&[_, length @ ..]) = framed.first_chunk::<PREFIX>()
        {
            let length = u32::from_be_bytes(length) as usize;
            admission.expect(length)?;
            framed.reserve((PREFIX + length).saturating_sub(framed.len()));
            expected = Some(PREFIX + length);
        }
        if expected.is_some_and(|expected| framed.len() > expected) {
            return Err(invalid("this call takes one message"));
        }
    }
    if expected.is_some_and(|expected| framed.len() < expected) {
        return Err(invalid("the request broke off within its message"));
    }
    Ok(framed.freeze())
}

/// gzip ends with the unpacked length (RFC 1952). That is admitted first, and no more is unpacked.
fn gunzip(framed: Bytes, admission: &mut Admission) -> Result<Bytes, Refusal> {
    let damaged =
        || invalid("the message is not one whole gzip member; check the client's compression");
    let packed = framed.get(PREFIX..).unwrap_or_default();
    let length = u32::from_le_bytes(*packed.last_chunk().ok_or_else(damaged)?);
    admission.expect(length as usize)?;

    let mut plain = Vec::with_capacity(PREFIX + length as usize + 1);
    plain.put_u8(PLAIN);
    plain.put_u32(length);
    let mut decoder = GzDecoder::new(packed).take(u64::from(length) + 1);
    let unpacked = decoder.read_to_end(&mut plain).map_err(|_| damaged())?;
    let left_over = decoder.into_inner().into_inner();
    if unpacked != length as usize || !left_over.is_empty() {
        return Err(damaged());
    }
    admission.forget(packed.len());
    Ok(plain.into())
}

fn weigh(
    framed: Bytes,
    shape: Shape,
    mut admission: Admission,
) -> Result<(Bytes, Charge), Refusal> {
    let message = framed.slice(PREFIX.min(framed.len())..);
    admission.count(count_items(&message))?;
    let items = shape.items(message);
    let charge = admission.finish(items.iter().map(|item| &item.document[..]))?;
    Ok((framed, charge))
}

/// A request that is no list is one item. A damaged list is counted up to the damage, where decoding
/// then stops too.
fn count_items(message: &[u8]) -> usize {
    let mut list = List::default();
    let _ = list.merge(message);
    list.items.len().max(1)
}

fn invalid(message: &str) -> Refusal {
    Refusal::new(Reason::InvalidRequest, message)
}

impl Shape {
    pub fn of(path: &str) -> Self {
        match path.strip_prefix("/pith.signer.v1.SignerService/") {
            Some("Sign") => Self::Sign,
            Some("SignBatch") => Self::SignBatch,
            _ => Self::Other,
        }
    }

    /// A message that cannot be read here is never decoded in full either.
    fn items(self, message: Bytes) -> Vec<Item> {
        match self {
            Self::Sign => Item::decode(message).into_iter().collect(),
            Self::SignBatch => Batch::decode(message).unwrap_or_default().items,
            Self::Other => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use pith_signer_proto::{AdoptSignaturesRequest, SignBatchRequest, SignRequest};

    use super::*;

    #[test]
    fn items_are_counted_in_every_list_up_to_any_damage() {
        let one = SignRequest::digest([7; 32]);
        assert_eq!(count_items(&one.encode_to_vec()), 1);
        let requests = vec![one; 300];
        let batch = SignBatchRequest { requests }.encode_to_vec();
        assert_eq!(count_items(&batch), 300);
        assert_eq!(count_items(&batch[..batch.len() - 1]), 299);
        let signatures = vec![Default::default(); 20_000];
        let adoption = AdoptSignaturesRequest { signatures }.encode_to_vec();
        assert_eq!(count_items(&adoption), 20_000);
    }
}
