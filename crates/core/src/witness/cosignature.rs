//! A witness's timed signature on a checkpoint (c2sp.org/tlog-cosignature).

use crate::{
    log::{Checkpoint, NoteKey, SignatureLine},
    public_key::Signature,
    time::Time,
};

/// A line names a witness, and that witness did not sign it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forged;

pub fn cosign(
    checkpoint: &Checkpoint,
    key: &NoteKey,
    now: Time,
    sign: impl FnOnce(&[u8]) -> Signature,
) -> SignatureLine {
    let seconds = now.seconds();
    let signature = sign(message(checkpoint, seconds).as_bytes());
    key.line(&[&seconds.to_be_bytes()[..], &signature.0].concat())
}

/// The earliest time at which this witness cosigned, if it did.
pub fn cosigned_at(checkpoint: &Checkpoint, key: &NoteKey) -> Result<Option<Time>, Forged> {
    let mut times = Vec::new();
    for bytes in checkpoint.signatures_of(key) {
        let (seconds, signature) = bytes.split_first_chunk().ok_or(Forged)?;
        let seconds = u64::from_be_bytes(*seconds);
        let signature = Signature::from_slice(signature).map_err(|_| Forged)?;
        let message = message(checkpoint, seconds);
        if !key.public().verifies(message.as_bytes(), &signature) {
            return Err(Forged);
        }
        // Zero stands for no time at all.
        times.extend(Time::from_seconds(seconds).filter(|_| seconds > 0));
    }
    Ok(times.into_iter().min())
}

fn message(checkpoint: &Checkpoint, seconds: u64) -> String {
    format!("cosignature/v1\ntime {seconds}\n{}", checkpoint.body())
}
