//! A result, for a person or for a script.

use std::fmt::Display;

use pith_signer_terminal::{self as terminal, Result};
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn print(self, text: impl Display, json: Value) -> Result<()> {
        if self.json {
            terminal::print(json)
        } else {
            terminal::print(text)
        }
    }
}

/// A proto3 string for JSON, where what is absent is null.
pub fn given(field: &str) -> Option<&str> {
    (!field.is_empty()).then_some(field)
}
