//! Proofs that one head extends another (RFC 6962, section 2.1.2), as witnesses take them.

use std::ops::Range;

use super::{Head, tile::siblings, tree::node_hash};
use crate::digest::Digest;

/// The subtrees whose roots are the proof from `old` entries to `new`, for `old` up to `new`.
pub(super) fn spans(old: u64, new: u64) -> Vec<Range<u64>> {
    if old == 0 || old == new {
        return Vec::new();
    }
    // The old tree ends with a perfect subtree, and the proof is that subtree and its path.
    let height = old.trailing_zeros();
    let last = old - (1 << height)..old;
    let path = siblings(old - 1, new).into_iter().skip(height as usize);
    // If that is all of the old tree, the verifier has its root already.
    let unknown = (last.start > 0).then_some(last);
    unknown.into_iter().chain(path).collect()
}

impl Head {
    /// Whether `proof` shows that the log under this head had the head `old`.
    pub fn extends(self, old: Head, proof: &[Digest]) -> bool {
        if old.size > self.size {
            return false;
        }
        let spans = spans(old.size, self.size);
        if spans.len() != proof.len() {
            return false;
        }
        if old.size == self.size || old.size == 0 {
            return old == self || (old == Head::empty() && self.size > 0);
        }
        let mut pieces = spans.into_iter().zip(proof.iter().copied()).peekable();
        let last_of_old = pieces.next_if(|(span, _)| span.end == old.size);
        let mut earlier = last_of_old.map_or(old.root, |(_, hash)| hash);
        let mut whole = earlier;
        for (span, hash) in pieces {
            if span.start < old.size {
                earlier = node_hash(hash, earlier);
                whole = node_hash(hash, whole);
            } else {
                whole = node_hash(whole, hash);
            }
        }
        earlier == old.root && whole == self.root
    }
}
