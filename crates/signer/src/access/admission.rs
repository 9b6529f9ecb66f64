//! Charges a caller for the memory that a request may take, step by step, before it is decoded.

use std::time::Duration;

use pith_signer_proto::{MAX_BATCH_ITEMS, MAX_REQUEST_BYTES};

use super::{allowance::Charge, caller::Caller, error::AccessError, exponents};

/// How long a request may take to arrive.
pub const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(30);

/// What a call, and each item in it, costs in memory beyond its own bytes.
const CALL_BYTES: usize = 4096;
const ITEM_BYTES: usize = 1536;
const STREAM_BYTES: usize = 16 * CALL_BYTES;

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

    /// For expected bytes that are no longer held.
    pub fn forget(&mut self, bytes: usize) {
        self.0.give_back(bytes);
    }

    /// Two bytes on the wire can decode to an item of hundreds, so items are counted first.
    pub fn count(&mut self, items: usize) -> Result<(), AccessError> {
        if items > MAX_BATCH_ITEMS {
            return Err(AccessError::TooManyItems { items });
        }
        self.0.add(items * ITEM_BYTES)
    }

    /// With the JSON of each document in the request.
    pub fn finish<'a>(
        mut self,
        documents: impl Iterator<Item = &'a [u8]>,
    ) -> Result<Charge, AccessError> {
        self.0.add(documents.map(exponents::growth).sum())?;
        Ok(self.0)
    }
}
