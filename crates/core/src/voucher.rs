//! An outsider's word for one head of the log, and the lists in which those are published.

use std::{fmt, str::FromStr};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::{
    log::{Checkpoint, Head, Malformed, decimal},
    text::decode_base64,
};

/// Of one voucher, so that no list that is built up from several sources outgrows what can be read.
const MAX_BYTES: usize = 40 << 10;

/// A cosigned checkpoint, or a calendar's stamp.
pub trait Voucher: Clone + PartialEq + Sized {
    /// Where its lists are, below a site's root.
    const FOLDER: &str;

    fn head(&self) -> Head;

    fn encode(&self) -> Vec<u8>;

    fn decode(size: u64, bytes: &[u8]) -> Result<Self, Malformed>;

    /// Takes what a later one for the same head adds, and gives up nothing for it.
    fn merge(&mut self, later: Self);
}

/// Its text is its path below the list's folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Page {
    /// The first settled vouchers of a larger size. Those stay for ever.
    After(u64),
    /// The rest, which may yet change or go.
    Recent,
}

impl Page {
    pub const fn capacity(self) -> usize {
        match self {
            Self::After(_) => 256,
            Self::Recent => 512,
        }
    }

    /// The page that follows this one, if it is full.
    pub fn next<V: Voucher>(self, vouchers: &[V]) -> Option<Self> {
        let last = vouchers.get(self.capacity() - 1)?;
        Some(Self::After(last.head().size))
    }

    pub fn read<V: Voucher>(self, text: &str) -> Result<Vec<V>, Malformed> {
        let mut last_size = match self {
            Self::After(size) => size,
            Self::Recent => 0,
        };
        let mut vouchers = Vec::new();
        for line in text.lines().map(str::trim_end) {
            if line.is_empty() {
                continue;
            }
            let (size, bytes) =
                split_line(line).ok_or(Malformed("a line of the list is not a size and base64"))?;
            if size <= last_size || vouchers.len() == self.capacity() {
                return Err(Malformed("the list is out of order, or too long"));
            }
            let voucher = V::decode(size, &bytes)?;
            if voucher.encode().len() > MAX_BYTES {
                return Err(Malformed("an item of the list is larger than 40 KiB"));
            }
            vouchers.push(voucher);
            last_size = size;
        }
        Ok(vouchers)
    }
}

fn split_line(line: &str) -> Option<(u64, Vec<u8>)> {
    let (size, encoded) = line.split_once(' ')?;
    Some((decimal(size)?, decode_base64(encoded)?))
}

pub fn write_page<V: Voucher>(vouchers: &[V]) -> String {
    let line = |voucher: &V| {
        let encoded = BASE64_STANDARD.encode(voucher.encode());
        format!("{} {encoded}\n", voucher.head().size)
    };
    vouchers.iter().map(line).collect()
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::After(size) => write!(f, "after/{size}"),
            Self::Recent => f.write_str("recent"),
        }
    }
}

impl FromStr for Page {
    type Err = Malformed;

    fn from_str(path: &str) -> Result<Self, Malformed> {
        if path == "recent" {
            return Ok(Self::Recent);
        }
        let size = path.strip_prefix("after/").and_then(decimal);
        size.map(Self::After)
            .ok_or(Malformed("not the path of a list"))
    }
}

impl Voucher for Checkpoint {
    const FOLDER: &str = "log/witnessed";

    fn head(&self) -> Head {
        Checkpoint::head(self)
    }

    fn encode(&self) -> Vec<u8> {
        self.to_string().into()
    }

    fn decode(size: u64, bytes: &[u8]) -> Result<Self, Malformed> {
        let text = str::from_utf8(bytes).map_err(|_| Malformed("the checkpoint is not text"))?;
        let checkpoint: Self = text.parse()?;
        if checkpoint.head().size != size {
            return Err(Malformed("the checkpoint is listed under another size"));
        }
        Ok(checkpoint)
    }

    /// Each witness's first cosignature stays, since it is the earlier.
    fn merge(&mut self, later: Self) {
        if self.body() != later.body() {
            return;
        }
        let mut merged = self.clone();
        for line in later.lines() {
            merged.add_line(line.clone());
        }
        if merged.encode().len() <= MAX_BYTES {
            *self = merged;
        }
    }
}
