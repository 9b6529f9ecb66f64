//! Why JSON text was refused, and where.

use super::MAX_DIGITS;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}, column {column}: {problem}")]
pub struct JsonError {
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    pub problem: Problem,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("the JSON ends too soon; check that it is whole")]
    Truncated,
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("a comma with nothing after it; remove the comma")]
    TrailingComma,
    #[error("more text follows the JSON value; give one document, or one on each line")]
    TrailingText,
    #[error("the member {0} appears twice, which is ambiguous; keep one")]
    Duplicate(String),
    #[error("a control character in a string; write it as an escape, such as \\n")]
    Control,
    #[error("not a JSON escape; write a backslash as \\\\")]
    Escape,
    #[error("half of a surrogate pair, which is no character; write the pair or remove it")]
    Surrogate,
    #[error("NaN and Infinity are not JSON; use null or a string")]
    NotFinite,
    #[error("the number is too large for a double; write it as an integer or a string")]
    Overflow,
    #[error("the number has more than {MAX_DIGITS} digits; write it as a string")]
    Digits,
    #[error("nested more than {0} deep; flatten the document")]
    Depth(usize),
}

impl JsonError {
    pub(super) fn at(text: &str, offset: usize, problem: Problem) -> Self {
        let before = &text.as_bytes()[..offset.min(text.len())];
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
        let is_first_byte = |byte: &&u8| **byte & 0xc0 != 0x80;
        Self {
            line: 1 + memchr::memchr_iter(b'\n', before).count(),
            column: 1 + before[line_start..].iter().filter(is_first_byte).count(),
            problem,
        }
    }
}
