//! The bytes of an OpenTimestamps proof. They hold a tree, which is read as a list of its paths.

use super::path::{Attestation, Path, Step};
use crate::{digest::Digest, log::Malformed};

/// With the version, 1, and the digest's kind, SHA-256.
const HEADER: &[u8] = b"\0OpenTimestamps\0\0Proof\0\xbf\x89\xe2\xe8\x84\xe8\x92\x94\x01\x08";
const BITCOIN: [u8; 8] = [0x05, 0x88, 0x96, 0x0d, 0x73, 0xd7, 0x19, 0x01];
const PENDING: [u8; 8] = [0x83, 0xdf, 0xe3, 0x0d, 0x2e, 0xf9, 0x0c, 0x8e];

const ATTESTATION: u8 = 0x00;
const SHA256: u8 = 0x08;
const APPEND: u8 = 0xf0;
const PREPEND: u8 = 0xf1;
const NOT_THE_LAST: u8 = 0xff;

/// These four are the stock client's limits too.
pub const MAX_STEPS: usize = 255;
const MAX_MESSAGE_BYTES: usize = 4096;
const MAX_ATTESTATION_BYTES: usize = 8192;
const MAX_URL_BYTES: usize = 1000;

const MAX_FILE_BYTES: usize = 128 << 10;
const MAX_ATTESTATIONS: usize = 32;

const CUT_SHORT: Malformed = Malformed("the timestamp is cut short");

/// The bytes that are still to be read.
struct Input<'a>(&'a [u8]);

#[derive(Default)]
struct Walk {
    /// From the digest to the node that is being read.
    steps: Vec<Step>,
    paths: Vec<Path>,
    attestations: usize,
}

pub fn read_file(bytes: &[u8]) -> Result<(Digest, Vec<Path>), Malformed> {
    let rest = bytes.strip_prefix(HEADER).ok_or(Malformed(
        "it does not start as an .ots file for a SHA-256 digest does",
    ))?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Malformed("the timestamp is larger than 128 KiB"));
    }
    let (digest, node) = rest.split_first_chunk().ok_or(CUT_SHORT)?;
    Ok((Digest(*digest), read_node(node, digest)?))
}

/// A timestamp with no header, as a calendar gives one. It has at least one path.
pub fn read_node(bytes: &[u8], message: &[u8]) -> Result<Vec<Path>, Malformed> {
    let mut input = Input(bytes);
    let mut walk = Walk::default();
    walk.node(&mut input, message)?;
    input.finish()?;
    if walk.paths.is_empty() {
        return Err(Malformed(
            "the timestamp leads neither to Bitcoin nor to a calendar",
        ));
    }
    Ok(walk.paths)
}

impl Walk {
    fn node(&mut self, input: &mut Input, message: &[u8]) -> Result<(), Malformed> {
        loop {
            match input.byte()? {
                NOT_THE_LAST => self.item(input.byte()?, input, message)?,
                tag => return self.item(tag, input, message),
            }
        }
    }

    fn item(&mut self, tag: u8, input: &mut Input, message: &[u8]) -> Result<(), Malformed> {
        let step = match tag {
            ATTESTATION => return self.attestation(input, message),
            SHA256 => Step::Sha256,
            APPEND => Step::Append(input.counted(1, MAX_MESSAGE_BYTES)?.into()),
            PREPEND => Step::Prepend(input.counted(1, MAX_MESSAGE_BYTES)?.into()),
            _ => {
                return Err(Malformed(
                    "the timestamp has a step other than append, prepend and SHA-256",
                ));
            }
        };
        let result = step.apply(message);
        if result.len() > MAX_MESSAGE_BYTES || self.steps.len() == MAX_STEPS {
            return Err(Malformed(
                "the timestamp has over 255 steps in a row, or a message of over 4,096 bytes",
            ));
        }
        self.steps.push(step);
        self.node(input, &result)?;
        self.steps.pop();
        Ok(())
    }

    fn attestation(&mut self, input: &mut Input, message: &[u8]) -> Result<(), Malformed> {
        self.attestations += 1;
        if self.attestations > MAX_ATTESTATIONS {
            return Err(Malformed("the timestamp has over 32 attestations"));
        }
        let tag = input.take(8)?;
        let mut content = Input(input.counted(0, MAX_ATTESTATION_BYTES)?);
        let attestation = if tag == BITCOIN {
            read_block(&mut content, message)?
        } else if tag == PENDING {
            read_calendar(&mut content)?
        } else {
            return Ok(());
        };
        self.paths.push(Path {
            steps: self.steps.clone(),
            attestation,
            message: message.into(),
        });
        content.finish()
    }
}

fn read_block(content: &mut Input, message: &[u8]) -> Result<Attestation, Malformed> {
    if message.len() != 32 {
        return Err(Malformed("a block's Merkle root is 32 bytes"));
    }
    let height = content.number()?;
    Ok(Attestation::Bitcoin { height })
}

fn read_calendar(content: &mut Input) -> Result<Attestation, Malformed> {
    let url = content.counted(0, MAX_URL_BYTES)?;
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-._/:".contains(byte);
    if !url.iter().all(is_plain) {
        return Err(Malformed(
            "a calendar's URL has only letters, digits and -._/:",
        ));
    }
    let calendar = String::from_utf8_lossy(url).into();
    Ok(Attestation::Pending { calendar })
}

impl<'a> Input<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..length).ok_or(CUT_SHORT)
    }

    fn byte(&mut self) -> Result<u8, Malformed> {
        Ok(self.take(1)?[0])
    }

    /// Unsigned LEB128.
    fn number(&mut self) -> Result<u32, Malformed> {
        let too_large = Malformed("a number in the timestamp is too large");
        let mut number = 0;
        for shift in (0..u32::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return number.try_into().map_err(|_| too_large);
            }
        }
        Err(too_large)
    }

    fn counted(&mut self, least: usize, most: usize) -> Result<&'a [u8], Malformed> {
        let length = self.number()? as usize;
        if !(least..=most).contains(&length) {
            return Err(Malformed("a part of the timestamp is empty or too long"));
        }
        self.take(length)
    }

    fn finish(self) -> Result<(), Malformed> {
        match self.0 {
            [] => Ok(()),
            _ => Err(Malformed("the timestamp has bytes left over")),
        }
    }
}

pub fn write_file(digest: Digest, paths: &[Path]) -> Vec<u8> {
    let mut bytes = [HEADER, &digest.0].concat();
    write_node(&mut bytes, &paths.iter().collect::<Vec<_>>(), 0);
    bytes
}

/// `paths` share their first `depth` steps. The stock client keeps only one branch for each step, so
/// those that share the next one too are written as one.
fn write_node(bytes: &mut Vec<u8>, paths: &[&Path], depth: usize) {
    let mut branches: Vec<Vec<&Path>> = Vec::new();
    for path in paths {
        let step = path.steps.get(depth);
        let shared = branches
            .iter_mut()
            .find(|branch| step.is_some() && branch[0].steps.get(depth) == step);
        match shared {
            Some(branch) => branch.push(path),
            None => branches.push(vec![path]),
        }
    }
    for (position, branch) in branches.iter().enumerate() {
        if position + 1 < branches.len() {
            bytes.push(NOT_THE_LAST);
        }
        match branch[0].steps.get(depth) {
            Some(step) => {
                write_step(bytes, step);
                write_node(bytes, branch, depth + 1);
            }
            None => write_attestation(bytes, &branch[0].attestation),
        }
    }
}

fn write_step(bytes: &mut Vec<u8>, step: &Step) {
    let (tag, argument) = match step {
        Step::Sha256 => return bytes.push(SHA256),
        Step::Append(argument) => (APPEND, argument),
        Step::Prepend(argument) => (PREPEND, argument),
    };
    bytes.push(tag);
    bytes.extend(counted(argument));
}

fn write_attestation(bytes: &mut Vec<u8>, attestation: &Attestation) {
    let (tag, content) = match attestation {
        Attestation::Bitcoin { height } => (BITCOIN, number(*height as usize)),
        Attestation::Pending { calendar } => (PENDING, counted(calendar.as_bytes())),
    };
    bytes.push(ATTESTATION);
    bytes.extend(tag);
    bytes.extend(counted(&content));
}

fn counted(content: &[u8]) -> Vec<u8> {
    [&number(content.len()), content].concat()
}

fn number(mut left: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while left >= 0x80 {
        bytes.push(left as u8 | 0x80);
        left >>= 7;
    }
    bytes.push(left as u8);
    bytes
}
