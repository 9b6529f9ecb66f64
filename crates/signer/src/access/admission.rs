//! Charges a caller for the memory that a request may take, step by step as it arrives, and before it
//! is decoded.

use std::time::Duration;

use pith_signer_proto::{MAX_BATCH_ITEMS, MAX_REQUEST_BYTES};

use super::{allowance::Charge, caller::Caller, error::AccessError};

/// How long a request may take to arrive.
pub const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(30);

/// What a call, and each item in it, costs in memory beyond its own bytes.
const CALL_BYTES: usize = 4096;
const ITEM_BYTES: usize = 1536;
const STREAM_BYTES: usize = 16 * CALL_BYTES;
const NUMBER_GROWTH: usize = "1000000000000000.0".len() - "1e15".len();

pub struct Admission(Charge);

impl Admission {
    pub fn begin(caller: &Caller) -> Result<Self, AccessError> {
        caller.allowance.charge(CALL_BYTES).map(Self)
    }

    /// The whole charge for a stream of small messages.
    pub fn of_stream(caller: &Caller) -> Result<Charge, AccessError> {
        caller.allowance.charge(STREAM_BYTES)
    }

    /// As soon as the request's length is known.
    pub fn expect(&mut self, bytes: usize) -> Result<(), AccessError> {
        if bytes > MAX_REQUEST_BYTES {
            return Err(AccessError::TooLong { bytes });
        }
        self.0.add(bytes)
    }

    /// Part by part, so that no long search holds up this thread's other connections.
    pub fn receive(&mut self, part: &[u8]) -> Result<(), AccessError> {
        self.0.add(growth(part))
    }

    /// Two bytes on the wire can decode to an item of hundreds, so items are counted first.
    pub fn finish(mut self, items: usize) -> Result<Charge, AccessError> {
        if items > MAX_BATCH_ITEMS {
            return Err(AccessError::TooManyItems { items });
        }
        self.0.add(items * ITEM_BYTES)?;
        Ok(self.0)
    }
}

/// At most how much longer the documents in part of a message are in canonical form, where `1e15` is
/// spelt `1000000000000000.0`. It looks for the end of a number, which a hex digest in quotes never has.
fn growth(part: &[u8]) -> usize {
    let is_exponent = |at: &usize| {
        let before = part[..*at].last();
        let after = part[at + 1..]
            .iter()
            .find(|byte| !matches!(byte, b'+' | b'0'..=b'9'));
        before.is_none_or(u8::is_ascii_digit)
            && after.is_none_or(|byte| b",]} \t\r\n".contains(byte))
    };
    let exponents = memchr::memchr2_iter(b'e', b'E', part).filter(is_exponent);
    exponents.count() * NUMBER_GROWTH
}
