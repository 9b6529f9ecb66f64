//! The anchor of one entry: a standard `.ots` file that starts from the signed digest. An entry holds
//! its digest, and a Merkle path is a run of the same steps as a timestamp.

use super::{
    ots,
    path::{AnchorClaim, Path, Step},
    stamp::Stamp,
};
use crate::{
    digest::Digest,
    log::{Entry, Malformed, siblings},
    voucher::Voucher,
};

const LEAF: u8 = 0;
const NODE: u8 = 1;

/// Every path of it passes through its entry.
#[derive(Clone, Debug, PartialEq)]
pub struct Anchor {
    entry: Entry,
    paths: Vec<Path>,
}

impl Anchor {
    /// `None` unless `merkle_path` proves the entry under the stamp's head.
    pub fn new(entry: Entry, index: u64, merkle_path: &[Digest], stamp: &Stamp) -> Option<Self> {
        let head = stamp.head();
        head.prefix_through(index, entry.leaf_hash(), merkle_path)?;
        let bytes = entry.encode();
        let mut steps = vec![
            Step::Prepend([&[LEAF], &bytes[..Entry::DIGEST_AT]].concat()),
            Step::Append(entry.signature.0.into()),
            Step::Sha256,
        ];
        for (span, hash) in siblings(index, head.size).iter().zip(merkle_path) {
            if span.start < index {
                steps.push(Step::Prepend([&[NODE][..], &hash.0].concat()));
            } else {
                steps.push(Step::Prepend(vec![NODE]));
                steps.push(Step::Append(hash.0.into()));
            }
            steps.push(Step::Sha256);
        }
        let paths = stamp.paths.iter().map(|path| path.after(&steps)).collect();
        Some(Self { entry, paths })
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let (digest, paths) = ots::read_file(bytes)?;
        let entry = entry_on(&paths[0], digest);
        let is_on_all = paths.iter().all(|path| entry_on(path, digest) == entry);
        let entry = entry.filter(|_| is_on_all).ok_or(Malformed(
            "the timestamp does not pass through a log entry for its digest",
        ))?;
        Ok(Self { entry, paths })
    }

    pub fn encode(&self) -> Vec<u8> {
        ots::write_file(self.entry.digest, &self.paths)
    }

    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    pub fn claims(&self) -> Vec<AnchorClaim> {
        self.paths.iter().map(Path::claim).collect()
    }
}

/// Three for the leaf, and at most three for each level above it.
pub(super) fn most_steps_to_root(size: u64) -> usize {
    3 + 3 * size.next_power_of_two().ilog2() as usize
}

/// The entry for `digest` that is the first thing which the path hashes.
fn entry_on(path: &Path, digest: Digest) -> Option<Entry> {
    let first_hash = path.steps.iter().position(|step| *step == Step::Sha256)?;
    let steps = path.steps[..first_hash].iter();
    let leaf = steps.fold(digest.0.to_vec(), |message, step| step.apply(&message));
    let entry = Entry::decode(leaf.strip_prefix(&[LEAF])?).ok()?;
    (entry.digest == digest).then_some(entry)
}
