//! A proof that an entry is in the log (c2sp.org/tlog-proof), with the entry as its `extra`.

use std::{fmt, str::FromStr};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{
    Checkpoint, Entry, Head, Malformed,
    checkpoint::{hash_line, tidy_lines},
    decimal,
    tile::siblings,
    tree::{Tree, node_hash},
};
use crate::{digest::Digest, text::decode_base64};

const HEADER: &str = "c2sp.org/tlog-proof@v1";

#[derive(Clone, Debug, PartialEq)]
pub struct Proof {
    pub entry: Entry,
    pub index: u64,
    pub path: Vec<Digest>,
    pub checkpoint: Checkpoint,
}

impl Head {
    /// If `path` proves the leaf at `index` under this head: the head of the tree that ends with
    /// that leaf. An inclusion proof is thereby a consistency proof too.
    pub fn prefix_through(self, index: u64, leaf: Digest, path: &[Digest]) -> Option<Head> {
        let spans = siblings(index, self.size);
        let mut whole = leaf;
        let mut prefix = leaf;
        for (span, &hash) in spans.iter().zip(path) {
            if span.start < index {
                whole = node_hash(hash, whole);
                prefix = node_hash(hash, prefix);
            } else {
                whole = node_hash(whole, hash);
            }
        }
        let is_proved = index < self.size && spans.len() == path.len() && whole == self.root;
        is_proved.then_some(Head {
            size: index.saturating_add(1),
            root: prefix,
        })
    }
}

impl Proof {
    pub fn leads_to_its_root(&self) -> bool {
        self.checkpoint
            .head()
            .prefix_through(self.index, self.entry.leaf_hash(), &self.path)
            .is_some()
    }

    /// The earlier heads of the checkpoint's log that the proof shows, smallest first. The entry and
    /// the path's subtrees cover the log end to end, so it shows the head at the end of each.
    /// It shows none if it does not lead to its root. Only those of a `wanted` size are computed.
    pub fn earlier_heads(&self, mut wanted: impl FnMut(u64) -> bool) -> Vec<Head> {
        if !self.leads_to_its_root() {
            return Vec::new();
        }
        let spans = siblings(self.index, self.checkpoint.head().size);
        let mut pieces: Vec<_> = spans.into_iter().zip(self.path.iter().copied()).collect();
        pieces.push((self.index..self.index + 1, self.entry.leaf_hash()));
        pieces.sort_by_key(|(span, _)| span.start);
        // The last piece ends at the checkpoint's own head.
        pieces.pop();

        let mut tree = Tree::default();
        let mut heads = Vec::new();
        for (span, hash) in pieces {
            tree.push_subtree(span.end - span.start, hash);
            if wanted(tree.size()) {
                heads.push(tree.head());
            }
        }
        heads
    }

    /// Whether a text is meant as a proof, and not as a checkpoint.
    pub fn starts(text: &str) -> bool {
        text.trim_start().starts_with(HEADER)
    }

    /// Reads a file of one or more proofs, one after another.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, Malformed> {
        let mut starts: Vec<_> = text
            .match_indices(HEADER)
            .map(|(at, _)| at)
            .skip(1)
            .collect();
        starts.insert(0, 0);
        starts.push(text.len());
        starts
            .windows(2)
            .map(|span| text[span[0]..span[1]].parse())
            .collect()
    }
}

impl FromStr for Proof {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let lines = tidy_lines(text);
        let [HEADER, extra, index, rest @ ..] = &lines[..] else {
            return Err(Malformed(
                "a proof starts with the line c2sp.org/tlog-proof@v1",
            ));
        };
        let extra = extra.strip_prefix("extra ").and_then(decode_base64);
        let index = index.strip_prefix("index ").and_then(decimal);
        let blank = rest
            .iter()
            .position(|line| line.is_empty())
            .ok_or(Malformed("the proof has no checkpoint"))?;
        let path = rest[..blank]
            .iter()
            .map(|line| hash_line(line))
            .collect::<Option<_>>();
        Ok(Self {
            entry: Entry::decode(&extra.ok_or(Malformed(
                "the proof's second line is not `extra` and its entry",
            ))?)?,
            index: index.ok_or(Malformed(
                "the proof's third line is not `index` and a number",
            ))?,
            path: path.ok_or(Malformed(
                "a line of the proof's path is not a hash in base64",
            ))?,
            checkpoint: rest[blank..].join("\n").parse()?,
        })
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{HEADER}\nextra {}\nindex {}",
            BASE64_STANDARD.encode(self.entry.encode()),
            self.index
        )?;
        self.path
            .iter()
            .try_for_each(|hash| writeln!(f, "{}", BASE64_STANDARD.encode(hash.0)))?;
        write!(f, "\n{}", self.checkpoint)
    }
}
