//! A signed tree head (c2sp.org/tlog-checkpoint), in a signed note (c2sp.org/signed-note).

use std::{fmt, str::FromStr};

use base64::prelude::{BASE64_STANDARD, Engine};
use data_encoding::HEXLOWER;

use super::{Head, Malformed, decimal};
use crate::{
    digest::Digest,
    origin::Origin,
    public_key::{PublicKey, Signature},
    text::decode_base64,
};

const ED25519: u8 = 1;
/// The name on the signature line of a checkpoint that nobody has signed.
const UNSIGNED: &str = "unsigned";

/// A checkpoint as it was read. Nothing is verified until [`Checkpoint::is_signed_by`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Checkpoint {
    /// As `body` states it.
    head: Head,
    /// The signed text, with its final newline.
    body: String,
    /// Key names, each with its key id and signature.
    signatures: Vec<(String, Vec<u8>)>,
}

/// The log's key in the form that note verifiers take.
pub fn verifier_key(origin: &Origin, key: PublicKey) -> String {
    let typed = [&[ED25519][..], key.bytes()].concat();
    format!(
        "{origin}+{}+{}",
        HEXLOWER.encode(&note_key_id(origin, key)),
        BASE64_STANDARD.encode(&typed)
    )
}

fn body(origin: &str, head: Head) -> String {
    let root = BASE64_STANDARD.encode(head.root.0);
    format!("{origin}\n{}\n{root}\n", head.size)
}

fn note_key_id(origin: &Origin, key: PublicKey) -> [u8; 4] {
    Digest::of_parts(&[origin.as_str().as_bytes(), &[b'\n', ED25519], key.bytes()]).prefix()
}

pub(super) fn hash_line(line: &str) -> Option<Digest> {
    Digest::from_slice(&decode_base64(line)?).ok()
}

impl Checkpoint {
    pub fn head(&self) -> Head {
        self.head
    }

    pub fn sign<E>(
        origin: &Origin,
        head: Head,
        key: PublicKey,
        sign: impl FnOnce(&[u8]) -> Result<Signature, E>,
    ) -> Result<Self, E> {
        let body = body(origin.as_str(), head);
        let signature = [&note_key_id(origin, key)[..], &sign(body.as_bytes())?.0].concat();
        Ok(Self {
            head,
            body,
            signatures: vec![(origin.to_string(), signature)],
        })
    }

    /// The same log's checkpoint at a cut-off's head, for a proof that is made from a mirror. The
    /// revocation vouches for that head, and the one signature line is there because a note needs one.
    pub fn unsigned_at(&self, head: Head) -> Self {
        Self {
            head,
            body: body(self.origin(), head),
            signatures: vec![(UNSIGNED.into(), vec![0; 5])],
        }
    }

    /// Whether it is as [`Checkpoint::unsigned_at`] makes one.
    pub fn is_unsigned(&self) -> bool {
        matches!(&self.signatures[..], [(name, _)] if name == UNSIGNED)
    }

    /// Its first line.
    pub fn origin(&self) -> &str {
        self.body.lines().next().unwrap_or_default()
    }

    /// Whether a signature line names this key, whatever the signature is worth.
    pub fn names(&self, origin: &Origin, key: PublicKey) -> bool {
        !self.signatures_of(origin, key).is_empty()
    }

    /// Signatures by other keys, such as witnesses', are ignored.
    pub fn is_signed_by(&self, origin: &Origin, key: PublicKey) -> bool {
        let is_good = |bytes: &[u8]| {
            Signature::from_slice(bytes)
                .is_ok_and(|signature| key.verifies(self.body.as_bytes(), &signature))
        };
        let signatures = self.signatures_of(origin, key);
        self.origin() == origin.as_str()
            && !signatures.is_empty()
            && signatures.into_iter().all(is_good)
    }

    fn signatures_of(&self, origin: &Origin, key: PublicKey) -> Vec<&[u8]> {
        let id = note_key_id(origin, key);
        let named = self
            .signatures
            .iter()
            .filter(|(name, _)| name == origin.as_str());
        named
            .filter_map(|(_, bytes)| bytes.strip_prefix(&id))
            .collect()
    }
}

/// The lines of a saved note or proof, without what editors add: a byte-order mark, line-end spaces,
/// CRs, and blank lines that are repeated or at either end.
pub(super) fn tidy_lines(text: &str) -> Vec<&str> {
    // Where files have been joined, the next one's mark is at the end of this text.
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let mut lines: Vec<_> = text.lines().map(str::trim_end).collect();
    lines.dedup_by(|line, before| line.is_empty() && before.is_empty());
    lines
}

impl FromStr for Checkpoint {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let lines = tidy_lines(text);
        let blank = lines
            .iter()
            .position(|line| line.is_empty())
            .ok_or(Malformed("the checkpoint has no signature"))?;
        let signatures = &lines[blank + 1..];
        let body @ [_, size, root, ..] = &lines[..blank] else {
            return Err(Malformed("a checkpoint has an origin, a size and a root"));
        };
        if signatures.len() > 100 || lines.iter().any(|line| line.contains(char::is_control)) {
            return Err(Malformed(
                "the checkpoint has control characters, or over 100 signatures",
            ));
        }
        let signature = |line: &&str| {
            let (name, bytes) = line.strip_prefix("— ")?.split_once(' ')?;
            Some((name.to_owned(), decode_base64(bytes)?))
        };
        let signatures = signatures.iter().map(signature).collect::<Option<_>>();
        Ok(Self {
            head: Head {
                size: decimal(size).ok_or(Malformed("the checkpoint's size is not a number"))?,
                root: hash_line(root)
                    .ok_or(Malformed("the checkpoint's root is not a hash in base64"))?,
            },
            body: body.join("\n") + "\n",
            signatures: signatures.ok_or(Malformed(
                "a signature line is not an em dash, a name and base64",
            ))?,
        })
    }
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.body)?;
        self.signatures
            .iter()
            .try_for_each(|(name, bytes)| writeln!(f, "— {name} {}", BASE64_STANDARD.encode(bytes)))
    }
}
