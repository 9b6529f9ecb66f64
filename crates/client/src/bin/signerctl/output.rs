//! A result, for a person or for a script.

use std::{fmt::Display, path::Path};

use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Result};
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
    to_stderr: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            to_stderr: false,
        }
    }

    /// For a command that also writes a file. If that goes to stdout, the result must not.
    pub fn beside(self, file: &Path) -> Self {
        Self {
            to_stderr: files::is_stdout(file),
            ..self
        }
    }

    pub fn print(self, text: impl Display, json: Value) -> Result<()> {
        let result: &dyn Display = if self.json { &json } else { &text };
        if self.to_stderr {
            terminal::note(result);
            return Ok(());
        }
        terminal::print(result)
    }
}

/// A proto3 string for JSON, where what is absent is null.
pub fn given(field: &str) -> Option<&str> {
    (!field.is_empty()).then_some(field)
}
