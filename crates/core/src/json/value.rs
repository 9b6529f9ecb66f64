//! Reads values in place, in text that the parser wrote.

use std::{borrow::Cow, iter};

use super::escape::unescape;
use crate::digest::{Digest, Hasher};

/// One value, as valid JSON text with no white space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Json<'a>(&'a str);

/// An object's members. Names keep their escapes; the names that we look for have none.
pub struct Object<'a> {
    json: Json<'a>,
    members: Vec<(&'a str, Json<'a>)>,
}

impl<'a> Json<'a> {
    pub(crate) fn trusted(text: &'a str) -> Self {
        Self(text)
    }

    pub fn as_str(self) -> &'a str {
        self.0
    }

    pub fn digest(self) -> Digest {
        Digest::of(self.0)
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    /// The content of a string.
    pub fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        Some(if inner.contains('\\') {
            unescape(inner).collect()
        } else {
            inner.into()
        })
    }

    /// The items of an array.
    pub fn items(self) -> Option<impl Iterator<Item = Json<'a>>> {
        self.0.starts_with('[').then(|| self.children())
    }

    pub fn object(self) -> Option<Object<'a>> {
        let mut children = self.0.starts_with('{').then(|| self.children())?;
        let mut members = Vec::with_capacity(16);
        while let (Some(Json(name)), Some(value)) = (children.next(), children.next()) {
            members.push((&name[1..name.len() - 1], value));
        }
        Some(Object {
            json: self,
            members,
        })
    }

    /// A container's items, or its names and values in turn.
    fn children(self) -> impl Iterator<Item = Json<'a>> {
        let mut rest = &self.0[1..self.0.len() - 1];
        iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let (child, after) = rest.split_at(value_length(rest.as_bytes()));
            rest = after.get(1..).unwrap_or_default();
            Some(Json(child))
        })
    }
}

impl<'a> Object<'a> {
    pub fn json(&self) -> Json<'a> {
        self.json
    }

    pub fn members(&self) -> &[(&'a str, Json<'a>)] {
        &self.members
    }

    pub fn get(&self, name: &str) -> Option<Json<'a>> {
        self.members
            .iter()
            .find(|member| member.0 == name)
            .map(|member| member.1)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// A member that is present and not null.
    pub fn given(&self, name: &str) -> Option<Json<'a>> {
        self.get(name).filter(|value| !value.is_null())
    }

    pub fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        self.get(name)?.text()
    }

    pub fn object(&self, name: &str) -> Option<Object<'a>> {
        self.get(name)?.object()
    }

    /// The objects in the array `name`.
    pub fn objects(&self, name: &str) -> impl Iterator<Item = Object<'a>> + use<'a> {
        self.get(name)
            .and_then(Json::items)
            .into_iter()
            .flatten()
            .filter_map(Json::object)
    }

    pub fn digest_without(&self, left_out: &[&str]) -> Digest {
        let mut hasher = Hasher::default();
        hasher.update("{");
        let kept = self
            .members
            .iter()
            .filter(|(name, _)| !left_out.contains(name));
        for (position, (name, value)) in kept.enumerate() {
            for part in [
                if position == 0 { "\"" } else { ",\"" },
                name,
                "\":",
                value.0,
            ] {
                hasher.update(part);
            }
        }
        hasher.update("}");
        hasher.finish()
    }
}

/// The length of the value that `bytes` starts with.
fn value_length(bytes: &[u8]) -> usize {
    let mut at = 0;
    let mut depth = 0_usize;
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => loop {
                at += 1;
                at += memchr::memchr2(b'"', b'\\', &bytes[at..])
                    .expect("the parser closes every string");
                if bytes[at] == b'"' {
                    break;
                }
                at += 1;
            },
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b',' | b':' if depth == 0 => break,
            _ => {}
        }
        at += 1;
    }
    at
}
