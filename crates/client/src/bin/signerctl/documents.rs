//! The documents in a file, in batches: one value, JSON Lines, an array, or a stream as `jq` writes.

use std::{
    collections::VecDeque,
    fs,
    io::{self, Cursor, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use indicatif::ProgressBar;
use pith_signer_core::{
    digest::{Digest, Hasher},
    text::count,
};
use pith_signer_files::{self as files, FileError};
use pith_signer_terminal::{self as terminal, Result, fail};

use crate::{
    document::Document,
    lines::Lines,
    pieces::Pieces,
    values::{self, Arrays},
};

pub const BATCH_ITEMS: usize = 1024;
/// With each item's other fields, a batch to sign stays within the 1 MiB that nginx allows by default.
pub const BATCH_BYTES: usize = 512 << 10;

pub struct Documents {
    path: PathBuf,
    pieces: Pieces,
    arrays: Arrays,
    /// Of a piece that held several.
    waiting: VecDeque<Document>,
    is_pipe: bool,
    count: u64,
    pub progress: ProgressBar,
}

impl Documents {
    /// Takes an array for a list of documents.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_as(path, Arrays::ListsOfDocuments)
    }

    pub fn open_as(path: &Path, arrays: Arrays) -> Result<Self> {
        let mut stream = files::open(path)?;
        let mut start = Vec::new();
        read(path, stream.by_ref().take(3).read_to_end(&mut start))?;
        files::refuse_compressed(path, &start)?;
        let lines = read(path, Lines::new(Box::new(Cursor::new(start).chain(stream))))?;

        let file: Arc<str> = files::name(path).into();
        let named_json_lines = path
            .extension()
            .is_some_and(|extension| extension == "jsonl" || extension == "ndjson");
        let pieces = read(path, Pieces::new(file.clone(), lines, named_json_lines))?;
        if pieces.is_empty() {
            fail!(Usage, "{file} is empty; it should hold JSON");
        }
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file);
        let length = metadata.map(|metadata| metadata.len());
        Ok(Self {
            path: path.into(),
            pieces,
            arrays,
            waiting: VecDeque::new(),
            is_pipe: length.is_none(),
            count: 0,
            progress: terminal::progress(length),
        })
    }

    /// The next documents, in order. It does not wait to fill a batch from a slow pipe.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Document>>> {
        let mut batch = Vec::new();
        let mut bytes = 0;
        while batch.len() < BATCH_ITEMS && bytes < BATCH_BYTES {
            let Some(document) = self.next()? else {
                break;
            };
            if bytes + document.length() > BATCH_BYTES && !batch.is_empty() {
                self.waiting.push_front(document);
                break;
            }
            bytes += document.length();
            batch.push(document);
            if self.is_pipe && self.waiting.is_empty() && self.pieces.is_drained() {
                break;
            }
        }
        self.count += batch.len() as u64;
        if self.count > BATCH_ITEMS as u64 {
            self.progress.set_position(self.pieces.bytes_read());
            self.progress.set_message(count(self.count, "document"));
        }
        Ok((!batch.is_empty()).then_some(batch))
    }

    fn next(&mut self) -> Result<Option<Document>> {
        if self.waiting.is_empty()
            && let Some(piece) = read(&self.path, self.pieces.next())?
        {
            self.waiting.extend(values::split(piece, self.arrays));
        }
        Ok(self.waiting.pop_front())
    }
}

/// SHA-256 of a file's exact bytes.
pub fn raw_digest(path: &Path) -> Result<Digest> {
    let mut stream = files::open(path)?;
    let mut hasher = Hasher::default();
    let mut buffer = vec![0; 64 << 10];
    loop {
        match read(path, stream.read(&mut buffer))? {
            0 => return Ok(hasher.finish()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

fn read<T>(path: &Path, result: io::Result<T>) -> Result<T, FileError> {
    result.map_err(|cause| FileError::Read {
        path: path.into(),
        cause,
    })
}
