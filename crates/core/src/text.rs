//! Text as people save it, and text that is safe to show on a terminal.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

/// How a text file is encoded, told from its first bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf16Le,
    Utf16Be,
}

#[derive(Debug, thiserror::Error)]
#[error("line {line} is not UTF-8 or UTF-16 text; save the file as UTF-8")]
pub struct NotText {
    pub line: usize,
}

impl Encoding {
    /// The encoding, and the length of its byte-order mark. UTF-16 with no mark is told by the
    /// zero byte in its first character, which is ASCII in every format that we read.
    pub fn sniff(start: &[u8]) -> (Self, usize) {
        match start {
            [0xef, 0xbb, 0xbf, ..] => (Self::Utf8, 3),
            [0xff, 0xfe, ..] => (Self::Utf16Le, 2),
            [0xfe, 0xff, ..] => (Self::Utf16Be, 2),
            [1..=0x7f, 0, ..] => (Self::Utf16Le, 0),
            [0, 1..=0x7f, ..] => (Self::Utf16Be, 0),
            _ => (Self::Utf8, 0),
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Result<String, NotText> {
        let after = |good: &[u8]| NotText {
            line: 1 + memchr::memchr_iter(b'\n', good).count(),
        };
        let unit = match self {
            Self::Utf8 => {
                return str::from_utf8(bytes)
                    .map(str::to_owned)
                    .map_err(|e| after(&bytes[..e.valid_up_to()]));
            }
            Self::Utf16Le => u16::from_le_bytes,
            Self::Utf16Be => u16::from_be_bytes,
        };
        let (units, odd) = bytes.as_chunks::<2>();
        let mut text = String::with_capacity(bytes.len());
        for c in char::decode_utf16(units.iter().copied().map(unit)) {
            text.push(c.map_err(|_| after(text.as_bytes()))?);
        }
        if odd.is_empty() {
            Ok(text)
        } else {
            Err(after(text.as_bytes()))
        }
    }
}

/// A whole file as text, without its byte-order mark.
pub fn decode(file: &[u8]) -> Result<String, NotText> {
    let (encoding, mark) = Encoding::sniff(file);
    encoding.decode(&file[mark..])
}

/// Padded base64 in its one spelling.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text).ok()
}

/// Whether it has only ASCII letters, digits and `-_.`.
pub fn is_plain_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    name.bytes().all(is_plain)
}

/// Whether a character can move the cursor, or hide or reorder the text around it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line with every unsafe character written as a JSON escape.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) {
            let _ = write!(safe, "\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Someone else's text, made short and printable for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// `1 entry`, `2 entries`.
pub fn count(number: u64, noun: &str) -> String {
    match noun.strip_suffix("ry") {
        _ if number == 1 => format!("1 {noun}"),
        Some(stem) => format!("{number} {stem}ries"),
        None if noun.ends_with("ss") => format!("{number} {noun}es"),
        None => format!("{number} {noun}s"),
    }
}

/// An error with its causes, which network libraries keep the useful part in.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
