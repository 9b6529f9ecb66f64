//! Replaces values inside a JSON text, and keeps every other byte.

use crate::json::Json;

pub(super) struct Edits<'a> {
    whole: &'a str,
    replacements: Vec<(&'a str, String)>,
}

impl<'a> Edits<'a> {
    pub fn of(whole: Json<'a>) -> Self {
        Self {
            whole: whole.as_str(),
            replacements: Vec::new(),
        }
    }

    /// `value` was read from the whole, and overlaps no other that is replaced.
    pub fn replace(&mut self, value: Json<'a>, json: String) {
        if value.as_str() != json {
            self.replacements.push((value.as_str(), json));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.replacements.is_empty()
    }

    pub fn apply(mut self) -> String {
        self.replacements.sort_by_key(|(old, _)| old.as_ptr());
        let mut text = String::with_capacity(self.whole.len());
        let mut copied = 0;
        for (old, new) in &self.replacements {
            let start = old.as_ptr().addr() - self.whole.as_ptr().addr();
            text.push_str(&self.whole[copied..start]);
            text.push_str(new);
            copied = start + old.len();
        }
        text.push_str(&self.whole[copied..]);
        text
    }
}
