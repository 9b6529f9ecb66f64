//! Cuts a stream into pieces of whole lines: a line of JSON Lines, or a value that is spread over many.
//! A bad piece never takes the next one with it.

use std::{collections::VecDeque, io, sync::Arc};

use pith_signer_files::MAX_FILE_BYTES;

use crate::{
    document::Document,
    lines::{Lines, Unreadable},
};

/// A first line up to this long is parsed before the next is waited for.
const SHORT_LINE_BYTES: usize = 64 << 10;

pub struct Pieces {
    file: Arc<str>,
    lines: Lines,
    /// Lines that have been read, and are not yet in a piece.
    ahead: VecDeque<Document>,
    is_json_lines: bool,
    has_ended: bool,
}

impl Pieces {
    /// `named_json_lines` is whether the file's name says that it is JSON Lines.
    pub fn new(file: Arc<str>, lines: Lines, named_json_lines: bool) -> io::Result<Self> {
        let mut pieces = Self {
            file,
            lines,
            ahead: VecDeque::new(),
            is_json_lines: false,
            has_ended: false,
        };
        pieces.is_json_lines = pieces.reads_as_json_lines(named_json_lines)?;
        Ok(pieces)
    }

    pub fn is_empty(&self) -> bool {
        self.has_ended && self.ahead.is_empty()
    }

    /// Whether the next piece might have to wait for whoever writes the stream.
    pub fn is_drained(&self) -> bool {
        self.ahead.iter().all(opens_spread_value) && self.lines.is_drained()
    }

    pub fn bytes_read(&self) -> u64 {
        self.lines.bytes_read
    }

    pub fn next(&mut self) -> io::Result<Option<Document>> {
        self.read_ahead(1)?;
        let Some(mut piece) = self.ahead.pop_front() else {
            return Ok(None);
        };
        if self.is_json_lines && !opens_spread_value(&piece) {
            return Ok(Some(piece));
        }
        let mut last_line = piece.line;
        let mut last_character = piece.content.as_deref().ok().and_then(last_of);
        loop {
            self.read_ahead(1)?;
            let Some(line) = self.ahead.pop_front() else {
                return Ok(Some(piece));
            };
            if starts_another(last_character, &line) {
                self.ahead.push_front(line);
                return Ok(Some(piece));
            }
            last_character = line.content.as_deref().ok().and_then(last_of);
            let blank_lines = line.line - last_line - 1;
            last_line = line.line;
            append(&mut piece, blank_lines, line);
        }
    }

    /// Whether it is JSON Lines, though its first line may be bad.
    fn reads_as_json_lines(&mut self, is_named_so: bool) -> io::Result<bool> {
        self.read_ahead(1)?;
        let is_short_value =
            |line: &Document| line.length() < SHORT_LINE_BYTES && line.parse().is_ok();
        if self.ahead.front().is_some_and(is_short_value) {
            return Ok(true);
        }
        self.read_ahead(3)?;
        Ok(match self.ahead.make_contiguous() {
            [] | [_] => true,
            [first, ..] if first.parse().is_ok() => true,
            // In one JSON value, an object never follows a whole object without a comma.
            [_, second, third]
                if opens_object(second) && second.parse().is_ok() && opens_object(third) =>
            {
                true
            }
            [_, second, ..] => is_named_so && opens_object(second),
        })
    }

    /// Reads until `count` lines that are not blank are waiting, or the stream ends.
    fn read_ahead(&mut self, count: usize) -> io::Result<()> {
        while self.ahead.len() < count && !self.has_ended {
            match self.lines.next()? {
                None => self.has_ended = true,
                Some(Ok(text)) if unmarked(&text).trim_ascii().is_empty() => {}
                Some(content) => {
                    let line = self.lines.number;
                    self.ahead.push_back(Document {
                        file: self.file.clone(),
                        line,
                        indent: 0,
                        content,
                    });
                }
            }
        }
        Ok(())
    }
}

/// Files that were joined may each have had a byte-order mark.
fn unmarked(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

fn last_of(text: &str) -> Option<char> {
    text.trim_ascii_end().chars().next_back()
}

fn opens_object(line: &Document) -> bool {
    line.content
        .as_deref()
        .is_ok_and(|text| unmarked(text).starts_with('{'))
}

/// Whether a line is the first of a value as `jq` writes one.
fn opens_spread_value(line: &Document) -> bool {
    line.content
        .as_deref()
        .is_ok_and(|text| matches!(unmarked(text).trim_ascii(), "{" | "["))
}

/// Whether a line opens a value where the one before it could not go on with one.
fn starts_another(last_character: Option<char>, line: &Document) -> bool {
    let opens_value = line
        .content
        .as_deref()
        .is_ok_and(|text| unmarked(text).starts_with(['{', '[']));
    opens_value && matches!(last_character, Some('}' | ']' | '{'))
}

/// Keeps every line at its own number, for the sake of messages.
fn append(piece: &mut Document, blank_lines: usize, line: Document) {
    let Ok(text) = &mut piece.content else {
        return;
    };
    match line.content {
        Ok(more) if text.len() + blank_lines + more.len() <= MAX_FILE_BYTES => {
            text.extend(std::iter::repeat_n('\n', blank_lines));
            text.push_str(&more);
        }
        Ok(_) | Err(Unreadable::TooLong | Unreadable::EmptyList) => {
            piece.content = Err(Unreadable::TooLong)
        }
        Err(Unreadable::NotText(_)) => {
            piece.content = Err(Unreadable::NotText(line.line - piece.line + 1))
        }
    }
}
