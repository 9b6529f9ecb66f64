//! The documents in a file: one JSON value over any number of lines, or JSON Lines of any length.

use std::{collections::VecDeque, fs, io::Read, path::Path, sync::Arc};

use indicatif::ProgressBar;
use pith_signer_core::{
    digest::{Digest, Hasher},
    json::{Canonical, JsonError, Problem},
};
use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Context, Exit, Failure, Result, fail};

use crate::lines::{Lines, Unreadable};

const BATCH_ITEMS: usize = 1024;
const BATCH_BYTES: usize = 1 << 20;

pub struct Document {
    pub file: Arc<str>,
    /// Where it starts.
    pub line: usize,
    text: Result<String, Unreadable>,
}

pub struct Documents {
    file: Arc<str>,
    lines: Lines,
    /// Read ahead to learn the file's form.
    ahead: VecDeque<Document>,
    is_pipe: bool,
    ended: bool,
    count: u64,
    pub progress: ProgressBar,
}

impl Document {
    /// Such as `records.jsonl:7`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    pub fn text(&self) -> Result<&str> {
        match &self.text {
            Ok(text) => Ok(text),
            Err(Unreadable::TooLong) => fail!(
                Usage,
                "{}: the document is larger than 128 MiB",
                self.place()
            ),
            Err(Unreadable::NotText(line)) => {
                fail!(
                    Usage,
                    "{}: line {} is not UTF-8 or UTF-16 text; save the file as UTF-8",
                    self.file,
                    self.line + line - 1
                )
            }
        }
    }

    /// An error gives the line in the file, not in the document.
    pub fn parse(&self) -> Result<Canonical> {
        let text = self.text()?.trim_end_matches(['\r', '\n']);
        let in_file = |error: JsonError| {
            let cause = likely_cause(text, &error);
            format!(
                "{}{cause}",
                JsonError {
                    line: error.line + self.line - 1,
                    ..error
                }
            )
        };
        Canonical::parse(text)
            .map_err(in_file)
            .or_exit(Exit::Usage, &self.file)
    }

    fn is_whole_object(&self) -> bool {
        self.opens_object() && self.parse().is_ok()
    }

    fn opens_object(&self) -> bool {
        self.text().is_ok_and(|text| text.starts_with('{'))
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

impl Documents {
    pub fn open(path: &Path) -> Result<Self> {
        let file: Arc<str> = files::name(path).into();
        let lines = Lines::new(files::open(path)?)
            .or_exit(Exit::Usage, format_args!("cannot read {file}"))?;
        let length = fs::metadata(path)
            .ok()
            .filter(fs::Metadata::is_file)
            .map(|metadata| metadata.len());
        let mut documents = Self {
            file,
            lines,
            ahead: VecDeque::new(),
            is_pipe: length.is_none(),
            ended: false,
            count: 0,
            progress: terminal::progress(length),
        };
        let Some(first) = documents.next_line()? else {
            fail!(Usage, "{} is empty; it should hold JSON", documents.file)
        };
        let named_lines = path
            .extension()
            .is_some_and(|extension| extension == "jsonl" || extension == "ndjson");
        // A short first line is parsed before the next is waited for; a long one only if there is a next.
        let is_short = first.text().is_ok_and(|text| text.len() < 64 << 10);
        let is_lines = is_short && first.parse().is_ok();
        documents.ahead.push_back(first);
        if !is_lines && !documents.reads_as_lines(named_lines)? {
            documents.join()?;
        }
        Ok(documents)
    }

    /// Whether it is JSON Lines, though its first line may be bad. In one JSON value, an object never
    /// follows a whole object without a comma.
    fn reads_as_lines(&mut self, named_lines: bool) -> Result<bool> {
        while self.ahead.len() < 3
            && let Some(line) = self.next_line()?
        {
            self.ahead.push_back(line);
        }
        Ok(match self.ahead.make_contiguous() {
            [_] => true,
            [first, ..] if first.parse().is_ok() => true,
            [_, second, third] if second.is_whole_object() && third.opens_object() => true,
            [first, second, ..] => {
                named_lines
                    && first.text().map_or(true, |text| text.trim() != "{")
                    && second.opens_object()
            }
            [] => false,
        })
    }

    /// Makes one document of all that is left, with every line at its own number.
    fn join(&mut self) -> Result<()> {
        let rest = self
            .lines
            .rest()
            .or_exit(Exit::Usage, format_args!("cannot read {}", self.file))?;
        self.ahead.push_back(Document {
            file: self.file.clone(),
            line: self.lines.number + 1,
            text: rest,
        });
        let (mut whole, mut line) = (String::new(), 1);
        for part in std::mem::take(&mut self.ahead) {
            whole.extend(std::iter::repeat_n('\n', part.line.saturating_sub(line)));
            whole.push_str(part.text()?);
            line = part.line + 1;
        }
        self.ahead.push_back(Document {
            file: self.file.clone(),
            line: 1,
            text: Ok(whole),
        });
        self.ended = true;
        Ok(())
    }

    fn next_line(&mut self) -> Result<Option<Document>> {
        while !self.ended {
            match self
                .lines
                .next()
                .or_exit(Exit::Usage, format_args!("cannot read {}", self.file))?
            {
                None => self.ended = true,
                Some(Ok(text)) if text.trim_start_matches('\u{feff}').trim_ascii().is_empty() => {}
                Some(text) => {
                    return Ok(Some(Document {
                        file: self.file.clone(),
                        line: self.lines.number,
                        text,
                    }));
                }
            }
        }
        Ok(None)
    }

    /// The next documents, in order. It does not wait to fill a batch from a slow pipe.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Document>>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < BATCH_ITEMS && bytes < BATCH_BYTES {
            let Some(document) = self
                .ahead
                .pop_front()
                .map_or_else(|| self.next_line(), |document| Ok(Some(document)))?
            else {
                break;
            };
            let length = document.text.as_ref().map_or(0, String::len);
            if length > BATCH_BYTES && !batch.is_empty() {
                self.ahead.push_front(document);
                break;
            }
            bytes += length;
            batch.push(document);
            if self.is_pipe && self.ahead.is_empty() && self.lines.is_drained() {
                break;
            }
        }
        self.count += batch.len() as u64;
        if self.count > BATCH_ITEMS as u64 {
            self.progress.set_position(self.lines.bytes_read);
            self.progress
                .set_message(pith_signer_core::text::count(self.count, "document"));
        }
        Ok((!batch.is_empty()).then_some(batch))
    }
}

/// The failures of a run in which a bad document does not stop the rest.
pub struct Tally {
    pub exit: Exit,
    pub failed: u64,
}

impl Tally {
    pub fn new() -> Self {
        Self {
            exit: Exit::Done,
            failed: 0,
        }
    }

    pub fn record(&mut self, progress: &ProgressBar, failure: &Failure) {
        progress.suspend(|| terminal::note(format_args!("error: {failure}")));
        (self.exit, self.failed) = (self.exit.and(failure.exit), self.failed + 1);
    }
}

/// SHA-256 of a file's exact bytes.
pub fn raw_digest(path: &Path) -> Result<Digest> {
    let (mut stream, mut hasher, mut buffer) =
        (files::open(path)?, Hasher::default(), vec![0; 64 << 10]);
    loop {
        match stream.read(&mut buffer).or_exit(
            Exit::Usage,
            format_args!("cannot read {}", files::name(path)),
        )? {
            0 => return Ok(hasher.finish()),
            read => hasher.update(&buffer[..read]),
        }
    }
}
