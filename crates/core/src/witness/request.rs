//! The body with which a log asks a witness to cosign (c2sp.org/tlog-witness).

use std::{fmt, str::FromStr};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::{
    digest::Digest,
    log::{Checkpoint, Malformed, decimal, hash_line},
};

const MAX_HASHES: usize = 63;

#[derive(Clone, Debug, PartialEq)]
pub struct AddCheckpoint {
    /// Of the last checkpoint that the witness cosigned, as far as the log knows.
    pub old_size: u64,
    pub consistency: Vec<Digest>,
    pub checkpoint: Checkpoint,
}

impl FromStr for AddCheckpoint {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let (start, checkpoint) = text
            .split_once("\n\n")
            .ok_or(Malformed("the request has no checkpoint"))?;
        let mut lines = start.split('\n');
        let old_size = lines.next().and_then(|line| line.strip_prefix("old "));
        let old_size = old_size
            .and_then(decimal)
            .ok_or(Malformed("the request starts with `old` and a size"))?;
        let consistency: Option<Vec<_>> = lines.map(hash_line).collect();
        let consistency = consistency
            .filter(|hashes| hashes.len() <= MAX_HASHES)
            .ok_or(Malformed("the proof is at most 63 hashes in base64"))?;
        Ok(Self {
            old_size,
            consistency,
            checkpoint: checkpoint.parse()?,
        })
    }
}

impl fmt::Display for AddCheckpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "old {}", self.old_size)?;
        for hash in &self.consistency {
            writeln!(f, "{}", BASE64_STANDARD.encode(hash.0))?;
        }
        write!(f, "\n{}", self.checkpoint)
    }
}
