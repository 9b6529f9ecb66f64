//! The timestamps that calendars have given for one head of the log.

use data_encoding::HEXLOWER;

use super::{
    entry::most_steps_to_root,
    ots::{self, MAX_STEPS},
    path::{Attestation, Path},
};
use crate::{
    digest::Digest,
    log::{Head, Malformed},
    voucher::Voucher,
};

/// Some three times what a calendar gives. Eight such paths fit in an item of a list.
const MAX_PATH_BYTES: usize = 5000;

/// It has one path from each calendar. None is dropped for another's, since we cannot tell which is true.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    head: Head,
    pub(super) paths: Vec<Path>,
}

/// What a calendar has promised to put into Bitcoin.
#[derive(Clone, Debug, PartialEq)]
pub struct Commitment {
    /// In the calendar's own words, which are no reason to contact it.
    pub calendar: String,
    message: Vec<u8>,
}

impl Commitment {
    /// A short name for it.
    pub fn hash(&self) -> Digest {
        Digest::of(&self.message)
    }

    pub fn in_hex(&self) -> String {
        HEXLOWER.encode(&self.message)
    }
}

impl Stamp {
    /// From a calendar's reply to the head's root.
    pub fn from_reply(head: Head, reply: &[u8]) -> Result<Self, Malformed> {
        let path = best(ots::read_node(reply, &head.root.0)?);
        check_length(&path, head)?;
        Ok(Self {
            head,
            paths: vec![path],
        })
    }

    /// Adds another calendar's stamp of the same head.
    pub fn join(mut self, other: Self) -> Self {
        self.paths.extend(other.paths);
        self
    }

    pub fn commitments(&self) -> Vec<Commitment> {
        let commitment = |path: &Path| match &path.attestation {
            Attestation::Bitcoin { .. } => None,
            Attestation::Pending { calendar } => Some(Commitment {
                calendar: calendar.clone(),
                message: path.message.clone(),
            }),
        };
        self.paths.iter().filter_map(commitment).collect()
    }

    /// Takes a calendar's reply about a commitment. Returns whether that led on to Bitcoin.
    pub fn upgrade(&mut self, commitment: &Commitment, reply: &[u8]) -> Result<bool, Malformed> {
        let rest = best(ots::read_node(reply, &commitment.message)?);
        if rest.block().is_none() {
            return Ok(false);
        }
        for path in &mut self.paths {
            if path.block().is_none() && path.message == commitment.message {
                let whole = rest.after(&path.steps);
                check_length(&whole, self.head)?;
                *path = whole;
            }
        }
        Ok(true)
    }

    pub fn is_in_bitcoin(&self) -> bool {
        self.count_blocks() > 0
    }

    fn count_blocks(&self) -> usize {
        self.paths.iter().filter_map(Path::block).count()
    }
}

/// The path to the earliest block, or else the first.
fn best(paths: Vec<Path>) -> Path {
    let paths = paths.into_iter();
    let best = paths.min_by_key(|path| (path.block().is_none(), path.block()));
    best.expect("a timestamp that was read has a path")
}

fn check_length(path: &Path, head: Head) -> Result<(), Malformed> {
    if most_steps_to_root(head.size) + path.steps.len() > MAX_STEPS {
        return Err(Malformed(
            "the timestamp has too many steps for an anchor to be made from it",
        ));
    }
    if ots::write_file(head.root, std::slice::from_ref(path)).len() > MAX_PATH_BYTES {
        return Err(Malformed("a path of the timestamp is over 5,000 bytes"));
    }
    Ok(())
}

impl Voucher for Stamp {
    const FOLDER: &str = "log/anchor";

    fn head(&self) -> Head {
        self.head
    }

    fn encode(&self) -> Vec<u8> {
        ots::write_file(self.head.root, &self.paths)
    }

    fn decode(size: u64, bytes: &[u8]) -> Result<Self, Malformed> {
        let (root, paths) = ots::read_file(bytes)?;
        let head = Head { size, root };
        for path in &paths {
            check_length(path, head)?;
        }
        Ok(Self { head, paths })
    }

    fn merge(&mut self, later: Self) {
        if later.count_blocks() > self.count_blocks() {
            *self = later;
        }
    }
}
