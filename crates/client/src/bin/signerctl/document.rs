//! One document of a file, which knows where it was.

use std::sync::Arc;

use pith_signer_core::{
    document::{Inspection, inspect},
    history::KeyRing,
    json::{Canonical, JsonError, Problem},
};
use pith_signer_terminal::{Context, Exit, Failure, Result, fail};

use crate::lines::Unreadable;

pub struct Document {
    pub file: Arc<str>,
    /// Where it starts.
    pub line: usize,
    /// The characters before it on that line.
    pub indent: usize,
    pub content: Result<String, Unreadable>,
}

impl Document {
    /// Such as `records.jsonl:7`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    pub fn length(&self) -> usize {
        self.content.as_ref().map_or(0, String::len)
    }

    pub fn text(&self) -> Result<&str> {
        match &self.content {
            Ok(text) => Ok(text.trim_end_matches(['\r', '\n'])),
            Err(Unreadable::TooLong) => fail!(
                Usage,
                "{}: it is larger than 128 MiB, or holds over a million documents; if it is a list, put one document on each line, as `jq -c '.[]'` does",
                self.place()
            ),
            Err(Unreadable::EmptyList) => fail!(
                Usage,
                "{}: the list is empty; it should hold documents",
                self.place()
            ),
            Err(Unreadable::NotText(line)) => fail!(
                Usage,
                "{}: line {} is not UTF-8 or UTF-16 text; save the file as UTF-8",
                self.file,
                self.line + line - 1
            ),
        }
    }

    pub fn parse(&self) -> Result<Canonical> {
        Canonical::parse(self.text()?).map_err(|error| self.unreadable(&error))
    }

    /// Checks all that needs no key.
    pub fn inspect(&self, keys: &KeyRing) -> Result<Inspection> {
        let is_ours = |name: &str| keys.named(name).is_some();
        inspect(self.parse()?.root(), &is_ours).or_exit(Exit::Refused, self.place())
    }

    /// Gives the error's place in the file, and not in the document.
    pub fn unreadable(&self, error: &JsonError) -> Failure {
        let cause = likely_cause(self.text().unwrap_or_default(), error);
        let mut in_file = error.clone();
        in_file.line += self.line - 1;
        if error.line == 1 {
            in_file.column += self.indent;
        }
        Exit::Usage.because(format_args!("{}: {in_file}{cause}", self.file))
    }
}

/// What copying or saving did to the text, where the parser's own words would not say.
fn likely_cause(text: &str, error: &JsonError) -> &'static str {
    let line = text.lines().nth(error.line - 1).unwrap_or_default();
    let rest: String = line.chars().skip(error.column - 1).take(3).collect();
    match error.problem {
        Problem::Expected(_) | Problem::TrailingText if rest == "```" => {
            "; remove the Markdown fence"
        }
        Problem::Expected(_) | Problem::TrailingText if rest.starts_with(['/', '#']) => {
            "; JSON has no comments"
        }
        Problem::TrailingText if line.contains('\r') => {
            "; these lines end in CR alone, so save them with LF or CRLF"
        }
        _ => "",
    }
}
