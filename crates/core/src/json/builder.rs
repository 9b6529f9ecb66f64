//! Writes JSON strings, and objects with some members replaced.

use std::borrow::Cow;

use super::{escape::push_escaped, value::Object};

/// An object under construction. Members keep their order; new ones go last.
#[derive(Default)]
pub struct Builder<'a>(Vec<(&'a str, Cow<'a, str>)>);

impl<'a> Builder<'a> {
    pub fn from_object(object: &Object<'a>) -> Self {
        Self(
            object
                .members()
                .iter()
                .map(|&(name, value)| (name, value.as_str().into()))
                .collect(),
        )
    }

    /// `name` needs no escapes, and `json` is valid JSON text.
    pub fn set(mut self, name: &'a str, json: impl Into<Cow<'a, str>>) -> Self {
        match self.0.iter_mut().find(|member| member.0 == name) {
            Some(member) => member.1 = json.into(),
            None => self.0.push((name, json.into())),
        }
        self
    }

    pub fn set_text(self, name: &'a str, text: impl ToString) -> Self {
        self.set(name, quoted(&text.to_string()))
    }

    pub fn finish(&self) -> String {
        self.finish_around("").0
    }

    /// The text, and the offset at which the value of the member `name` starts.
    pub fn finish_around(&self, wanted: &str) -> (String, usize) {
        let length: usize = self
            .0
            .iter()
            .map(|(name, value)| name.len() + value.len() + 4)
            .sum();
        let mut out = String::with_capacity(length + 2);
        let mut offset = 0;
        out.push('{');
        for (position, (name, value)) in self.0.iter().enumerate() {
            out.extend([if position == 0 { "\"" } else { ",\"" }, name, "\":"]);
            if *name == wanted {
                offset = out.len();
            }
            out.push_str(value);
        }
        out.push('}');
        (out, offset)
    }
}

/// Text as a canonical JSON string.
pub fn quoted(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    text.chars().for_each(|c| push_escaped(&mut out, c));
    out.push('"');
    out
}
