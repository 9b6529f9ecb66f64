//! Canonical JSON: the bytes of Python's
//! `json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)`.
//!
//! No tree is built. Text is rewritten in one pass, and then read in place: every value inside
//! canonical text is itself canonical, so a digest is of a slice, and equal values are equal text.
//! serde_json cannot do this job, as it drops duplicate members and the digits of long integers.

mod builder;
mod error;
mod escape;
mod number;
mod rewrite;
mod value;

pub use builder::{Builder, quoted};
pub use error::{JsonError, Problem};
pub use value::{Json, Object};

pub const MAX_DEPTH: usize = 128;
pub const MAX_DIGITS: usize = 4300;

/// The canonical text of one JSON value.
#[derive(Clone, Debug, PartialEq)]
pub struct Canonical(String);

impl Canonical {
    pub fn parse(text: &str) -> Result<Self, JsonError> {
        Self::parse_within(text, MAX_DEPTH)
    }

    /// For a value that will be nested inside another.
    pub fn parse_within(text: &str, max_depth: usize) -> Result<Self, JsonError> {
        rewrite::rewrite(text, true, max_depth).map(Self)
    }

    /// For our own types, which hold no floats and no maps.
    pub fn of(value: &impl serde::Serialize) -> Self {
        let text = serde_json::to_string(value).expect("our types serialise");
        Self::parse(&text).expect("serde_json writes valid JSON")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn into_string(self) -> String {
        self.0
    }

    pub fn root(&self) -> Json<'_> {
        Json::trusted(&self.0)
    }
}

/// Text spelt as canonical text is, but with its members in the order in which they were written.
/// Duplicate members are not looked for.
pub struct Ordered(String);

impl Ordered {
    pub fn parse(text: &str) -> Result<Self, JsonError> {
        rewrite::rewrite(text, false, MAX_DEPTH).map(Self)
    }

    pub fn root(&self) -> Json<'_> {
        Json::trusted(&self.0)
    }
}
