//! A signed tree head (c2sp.org/tlog-checkpoint), in a signed note (c2sp.org/signed-note).

use std::{fmt, str::FromStr};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Head, KeyType, Malformed, NoteKey, SignatureLine, decimal};
use crate::{
    digest::Digest,
    origin::Origin,
    public_key::{PublicKey, Signature},
    text::decode_base64,
};

const MAX_SIGNATURES: usize = 100;
/// The name on the signature line of a checkpoint that nobody has signed.
const UNSIGNED: &str = "unsigned";

/// A checkpoint as it was read. Nothing is verified until [`Checkpoint::is_signed_by`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Checkpoint {
    /// As `body` states it.
    head: Head,
    /// The signed text, with its final newline.
    body: String,
    signatures: Vec<SignatureLine>,
}

/// The log's key in the form that note verifiers take.
pub fn verifier_key(origin: &Origin, key: PublicKey) -> String {
    log_key(origin, key).to_string()
}

fn log_key(origin: &Origin, key: PublicKey) -> NoteKey {
    NoteKey::new(origin.as_str(), KeyType::Log, key).expect("an origin can be a key's name")
}

fn body(origin: &str, head: Head) -> String {
    let root = BASE64_STANDARD.encode(head.root.0);
    format!("{origin}\n{}\n{root}\n", head.size)
}

pub(crate) fn hash_line(line: &str) -> Option<Digest> {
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
        let line = log_key(origin, key).line(&sign(body.as_bytes())?.0);
        Ok(Self {
            head,
            body,
            signatures: vec![line],
        })
    }

    /// The same log's checkpoint at a cut-off's head, for a proof that is made from a mirror. The
    /// revocation vouches for that head, and the one signature line is there because a note needs one.
    pub fn unsigned_at(&self, head: Head) -> Self {
        Self {
            head,
            body: body(self.origin(), head),
            signatures: vec![SignatureLine {
                name: UNSIGNED.into(),
                bytes: vec![0; 5],
            }],
        }
    }

    /// Whether it is as [`Checkpoint::unsigned_at`] makes one.
    pub fn is_unsigned(&self) -> bool {
        matches!(&self.signatures[..], [line] if line.name == UNSIGNED)
    }

    /// Its first line.
    pub fn origin(&self) -> &str {
        self.body.lines().next().unwrap_or_default()
    }

    /// Whether a signature line names this key, whatever the signature is worth.
    pub fn names(&self, origin: &Origin, key: PublicKey) -> bool {
        !self.signatures_of(&log_key(origin, key)).is_empty()
    }

    /// Signatures by other keys, such as witnesses', are ignored.
    pub fn is_signed_by(&self, origin: &Origin, key: PublicKey) -> bool {
        let is_good = |bytes: &[u8]| {
            Signature::from_slice(bytes)
                .is_ok_and(|signature| key.verifies(self.body.as_bytes(), &signature))
        };
        let signatures = self.signatures_of(&log_key(origin, key));
        self.origin() == origin.as_str()
            && !signatures.is_empty()
            && signatures.into_iter().all(is_good)
    }

    /// The signed text.
    pub(crate) fn body(&self) -> &str {
        &self.body
    }

    pub fn lines(&self) -> &[SignatureLine] {
        &self.signatures
    }

    pub(crate) fn signatures_of(&self, key: &NoteKey) -> Vec<&[u8]> {
        let lines = self.signatures.iter();
        lines.filter_map(|line| key.signature_in(line)).collect()
    }

    /// With only the first line that names this key.
    pub fn signed_only_by(&self, origin: &Origin, key: PublicKey) -> Self {
        let key = log_key(origin, key);
        let mut bare = self.clone();
        bare.signatures
            .retain(|line| key.signature_in(line).is_some());
        bare.signatures.truncate(1);
        bare
    }

    /// Adds a line, unless its key has one already or the note is full.
    pub fn add_line(&mut self, line: SignatureLine) {
        let is_new = !self.signatures.iter().any(|own| own.names_same_key(&line));
        if is_new && self.signatures.len() < MAX_SIGNATURES {
            self.signatures.push(line);
        }
    }
}

/// The lines of a saved note or proof, without what editors add: a byte-order mark, line-end spaces,
/// CRs, and blank lines that are repeated or at either end.
pub(crate) fn tidy_lines(text: &str) -> Vec<&str> {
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
        if signatures.len() > MAX_SIGNATURES
            || lines.iter().any(|line| line.contains(char::is_control))
        {
            return Err(Malformed(
                "the checkpoint has control characters, or over 100 signatures",
            ));
        }
        let signatures = signatures.iter().map(|line| line.parse());
        Ok(Self {
            head: Head {
                size: decimal(size).ok_or(Malformed("the checkpoint's size is not a number"))?,
                root: hash_line(root)
                    .ok_or(Malformed("the checkpoint's root is not a hash in base64"))?,
            },
            body: body.join("\n") + "\n",
            signatures: signatures.collect::<Result<_, _>>()?,
        })
    }
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.body)?;
        self.signatures
            .iter()
            .try_for_each(|line| writeln!(f, "{line}"))
    }
}
