//! The parser. It checks JSON text and writes its canonical spelling in the same pass.

use std::cmp::Ordering;

use super::{
    JsonError, MAX_DIGITS, Problem,
    escape::{push_escaped, read_escape, unescape},
    number,
};
use crate::text::excerpt;

pub(super) fn rewrite(text: &str, sort: bool, max_depth: usize) -> Result<String, JsonError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let out = String::with_capacity(text.len());
    let mut parser = Parser {
        text,
        at: 0,
        out,
        members: Vec::new(),
        scratch: String::new(),
        sort,
        max_depth,
    };
    match parser.document() {
        Ok(()) => Ok(parser.out),
        Err(Problem::Expected(_)) if parser.at >= text.len() => Err(JsonError::at(
            text,
            text.trim_end().len(),
            Problem::Truncated,
        )),
        Err(problem) => Err(JsonError::at(text, parser.at, problem)),
    }
}

/// A member of an open object: where it is in the output, and where it was in the input.
struct Member {
    start: usize,
    name_end: usize,
    end: usize,
    source: usize,
    escaped: bool,
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    out: String,
    members: Vec<Member>,
    scratch: String,
    sort: bool,
    max_depth: usize,
}

impl Member {
    fn name<'a>(&self, out: &'a str) -> &'a str {
        &out[self.start + 1..self.name_end - 1]
    }

    /// By code point, before escaping. UTF-8 bytes sort as their code points do.
    fn compare(&self, other: &Self, out: &str) -> Ordering {
        if self.escaped || other.escaped {
            unescape(self.name(out)).cmp(unescape(other.name(out)))
        } else {
            self.name(out).cmp(other.name(out))
        }
    }
}

impl Parser<'_> {
    fn document(&mut self) -> Result<(), Problem> {
        self.value(0)?;
        self.next_token()
            .map_or(Ok(()), |_| Err(Problem::TrailingText))
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn next_token(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.peek() {
            self.at += 1;
        }
        self.peek()
    }

    /// Copies the next token if it is `byte`.
    fn take(&mut self, byte: u8) -> bool {
        let found = self.next_token() == Some(byte);
        if found {
            self.at += 1;
            self.out.push(byte.into());
        }
        found
    }

    fn value(&mut self, depth: usize) -> Result<(), Problem> {
        match self.next_token() {
            Some(b'"') => self.string().map(drop),
            Some(b'{' | b'[') if depth >= self.max_depth => Err(Problem::Depth(self.max_depth)),
            Some(b'{') => self.object(depth + 1),
            Some(b'[') => self.array(depth + 1),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ => self.word(),
        }
    }

    fn word(&mut self) -> Result<(), Problem> {
        let rest = &self.text[self.at..];
        match ["true", "false", "null"]
            .into_iter()
            .find(|word| rest.starts_with(word))
        {
            Some(word) => {
                self.at += word.len();
                self.out.push_str(word);
                Ok(())
            }
            None if rest.starts_with("NaN") || rest.starts_with("Infinity") => {
                Err(Problem::NotFinite)
            }
            None => Err(Problem::Expected("a JSON value")),
        }
    }

    /// After an item: whether another follows.
    fn more(&mut self, close: u8, expected: &'static str) -> Result<bool, Problem> {
        if self.take(b',') {
            if self.next_token() == Some(close) {
                Err(Problem::TrailingComma)
            } else {
                Ok(true)
            }
        } else if self.take(close) {
            Ok(false)
        } else {
            Err(Problem::Expected(expected))
        }
    }

    fn array(&mut self, depth: usize) -> Result<(), Problem> {
        self.take(b'[');
        let mut more = !self.take(b']');
        while more {
            self.value(depth)?;
            more = self.more(b']', "`,` or `]`")?;
        }
        Ok(())
    }

    fn object(&mut self, depth: usize) -> Result<(), Problem> {
        self.take(b'{');
        let first = self.members.len();
        let body = self.out.len();
        let mut in_order = true;
        let mut more = !self.take(b'}');
        while more {
            if self.next_token() != Some(b'"') {
                return Err(Problem::Expected("a member name in double quotes"));
            }
            let start = self.out.len();
            let source = self.at;
            let escaped = self.string()?;
            let name_end = self.out.len();
            if !self.take(b':') {
                return Err(Problem::Expected("`:`"));
            }
            self.value(depth)?;
            if self.sort {
                let member = Member {
                    start,
                    name_end,
                    end: self.out.len(),
                    source,
                    escaped,
                };
                in_order = in_order
                    && self.members[first..]
                        .last()
                        .is_none_or(|last| last.compare(&member, &self.out).is_lt());
                self.members.push(member);
            }
            more = self.more(b'}', "`,` or `}`")?;
        }
        if !in_order {
            self.reorder(first, body)?;
        }
        self.members.truncate(first);
        Ok(())
    }

    fn reorder(&mut self, first: usize, body: usize) -> Result<(), Problem> {
        let members = &mut self.members[first..];
        let out = &mut self.out;
        members.sort_unstable_by(|a, b| a.compare(b, out));
        if let Some([a, b]) = members
            .windows(2)
            .find(|pair| pair[0].name(out) == pair[1].name(out))
        {
            self.at = a.source.max(b.source);
            return Err(Problem::Duplicate(format!("\"{}\"", excerpt(a.name(out)))));
        }
        self.scratch.clear();
        self.scratch.push_str(&out[body..]);
        out.truncate(body);
        for member in members {
            out.push_str(&self.scratch[member.start - body..member.end - body]);
            out.push(',');
        }
        out.pop();
        out.push('}');
        Ok(())
    }

    /// Returns whether the string had an escape.
    fn string(&mut self) -> Result<bool, Problem> {
        let mut copied = self.at;
        let mut escaped = false;
        self.at += 1;
        loop {
            self.at += plain_run(&self.text.as_bytes()[self.at..]);
            match self.peek() {
                Some(b'"') => {
                    self.at += 1;
                    self.out.push_str(&self.text[copied..self.at]);
                    return Ok(escaped);
                }
                Some(b'\\') => {
                    self.out.push_str(&self.text[copied..self.at]);
                    let (c, length) = read_escape(&self.text.as_bytes()[self.at..])?;
                    push_escaped(&mut self.out, c);
                    self.at += length;
                    copied = self.at;
                    escaped = true;
                }
                Some(_) => return Err(Problem::Control),
                None => return Err(Problem::Truncated),
            }
        }
    }

    fn digits(&mut self) -> Result<usize, Problem> {
        let count = self.text.as_bytes()[self.at..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        self.at += count;
        match count {
            0 if self.text[self.at..].starts_with("Infinity") => Err(Problem::NotFinite),
            0 => Err(Problem::Expected("a digit")),
            _ => Ok(count),
        }
    }

    fn skip(&mut self, any_of: &[u8]) -> bool {
        let found = self.peek().is_some_and(|byte| any_of.contains(&byte));
        self.at += usize::from(found);
        found
    }

    fn number(&mut self) -> Result<(), Problem> {
        let start = self.at;
        self.skip(b"-");
        let leading_zero = self.peek() == Some(b'0');
        let whole = self.digits()?;
        let fraction = if self.skip(b".") { self.digits()? } else { 0 };
        let exponent = if self.skip(b"eE") {
            self.skip(b"+-");
            self.digits()?
        } else {
            0
        };
        let literal = &self.text[start..self.at];
        if leading_zero && whole > 1 {
            Err(Problem::Expected("a number with no leading zero"))
        } else if whole + fraction + exponent > MAX_DIGITS {
            Err(Problem::Digits)
        } else if fraction + exponent > 0 {
            number::write_double(literal, exponent > 0, &mut self.out)
        } else {
            self.out
                .push_str(if literal == "-0" { "0" } else { literal });
            Ok(())
        }
        .inspect_err(|_| self.at = start)
    }
}

/// The number of bytes before the first quote, backslash or control character.
fn plain_run(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
    let (words, tail) = bytes.as_chunks::<8>();
    for (count, word) in words
        .iter()
        .map(|word| u64::from_le_bytes(*word))
        .enumerate()
    {
        let special =
            below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1);
        if special != 0 {
            return count * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8
        + tail
            .iter()
            .take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20))
            .count()
}
