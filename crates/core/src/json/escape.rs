//! The escapes in JSON strings, read and written.

use std::{fmt::Write, iter};

use super::error::Problem;

/// The character that the escape at the start of `bytes` stands for, and the escape's length.
pub(super) fn read_escape(bytes: &[u8]) -> Result<(char, usize), Problem> {
    let simple = match bytes.get(1).ok_or(Problem::Truncated)? {
        &byte @ (b'"' | b'\\' | b'/') => byte.into(),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => return read_unicode_escape(bytes),
    };
    Ok((simple, 2))
}

fn read_unicode_escape(bytes: &[u8]) -> Result<(char, usize), Problem> {
    let first = code_unit(bytes, 0).ok_or(Problem::Escape)?;
    let units = iter::once(first).chain(code_unit(bytes, 6));
    match char::decode_utf16(units).next() {
        Some(Ok(c)) => Ok((c, 6 * c.len_utf16())),
        _ => Err(Problem::Surrogate),
    }
}

/// The value of the `\uXXXX` at `offset`.
fn code_unit(bytes: &[u8], offset: usize) -> Option<u16> {
    let digits = bytes.get(offset..offset + 6)?.strip_prefix(b"\\u")?;
    let mut unit = 0;
    for &digit in digits {
        unit = unit * 16 + char::from(digit).to_digit(16)? as u16;
    }
    Some(unit)
}

/// The characters that the inside of a valid string stands for.
pub(super) fn unescape(mut inner: &str) -> impl Iterator<Item = char> {
    iter::from_fn(move || {
        let (c, length) = match inner.chars().next()? {
            '\\' => read_escape(inner.as_bytes()).ok()?,
            c => (c, c.len_utf8()),
        };
        inner = &inner[length..];
        Some(c)
    })
}

pub(super) fn push_escaped(out: &mut String, c: char) {
    match c {
        '"' => out.push_str("\\\""),
        '\\' => out.push_str("\\\\"),
        '\u{8}' => out.push_str("\\b"),
        '\t' => out.push_str("\\t"),
        '\n' => out.push_str("\\n"),
        '\u{c}' => out.push_str("\\f"),
        '\r' => out.push_str("\\r"),
        ..' ' => drop(write!(out, "\\u{:04x}", u32::from(c))),
        _ => out.push(c),
    }
}
