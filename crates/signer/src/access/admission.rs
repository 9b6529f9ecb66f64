//! Charges a caller for the memory that a request may take, step by step, before it is decoded.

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
        let exponents: usize = documents.map(count_exponents).sum();
        self.0.add(exponents * NUMBER_GROWTH)?;
        Ok(self.0)
    }
}

/// The numbers that may be much longer in canonical form, where `1e15` is spelt `1000000000000000.0`.
fn count_exponents(json: &[u8]) -> usize {
    let mut exponents = 0;
    let mut rest = json;
    while let Some(at) = memchr::memchr3(b'"', b'e', b'E', rest) {
        let (before, from_here) = rest.split_at(at);
        rest = &from_here[1..];
        if from_here[0] == b'"' {
            rest = after_string(rest);
        } else if before.last().is_some_and(u8::is_ascii_digit) && !rest.starts_with(b"-") {
            exponents += 1;
        }
    }
    exponents
}

/// `rest` starts inside a string.
fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exponents_count_in_numbers_and_nowhere_else() {
        for (json, exponents) in [
            (r#"[1e15,1E+15, 1.5e3, 1e-7, true, false]"#, 3),
            (r#"{"1e5 ":"1e5, 1e5]"}"#, 0),
            (r#"["\"1e5 ",1e5]"#, 1),
            (r#"["\\",1e5,"\\\"",1e5]"#, 2),
            (r#"[1e5,"\"#, 1),
        ] {
            assert_eq!(count_exponents(json.as_bytes()), exponents, "{json}");
        }
    }
}
