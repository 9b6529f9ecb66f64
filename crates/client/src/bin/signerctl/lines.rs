//! Reads a stream line by line, in UTF-8 or UTF-16, in bounded memory.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use pith_signer_core::text::Encoding;
use pith_signer_files::MAX_FILE_BYTES;

pub struct Lines {
    reader: BufReader<Box<dyn Read + Send>>,
    encoding: Encoding,
    /// Of the line last read.
    pub number: usize,
    pub bytes_read: u64,
}

/// Why a piece of the stream has no text. The lines after it can still be read.
pub enum Unreadable {
    /// On this line of the piece.
    NotText(usize),
    TooLong,
    EmptyList,
}

impl Lines {
    pub fn new(mut stream: Box<dyn Read + Send>) -> io::Result<Self> {
        let mut start = Vec::new();
        stream.by_ref().take(3).read_to_end(&mut start)?;
        let (encoding, mark) = Encoding::sniff(&start);
        let reader = BufReader::with_capacity(
            256 << 10,
            Box::new(Cursor::new(start.split_off(mark)).chain(stream)) as _,
        );
        Ok(Self {
            reader,
            encoding,
            number: 0,
            bytes_read: 0,
        })
    }

    /// Whether reading the next line that is not blank might wait for whoever writes the stream.
    pub fn is_drained(&self) -> bool {
        !self.reader.buffer().trim_ascii_start().contains(&b'\n')
    }

    /// The next line, with its line ending.
    pub fn next(&mut self) -> io::Result<Option<Result<String, Unreadable>>> {
        let mut line = Vec::new();
        let mut too_long = false;
        while !self.read_to_line_end(&mut line)? {
            if line.len() > MAX_FILE_BYTES {
                // An even number of bytes goes, so that UTF-16 stays in step.
                line.drain(..MAX_FILE_BYTES);
                too_long = true;
            }
        }
        self.number += 1;
        Ok((!line.is_empty()).then(|| {
            if too_long {
                Err(Unreadable::TooLong)
            } else {
                self.decode(line)
            }
        }))
    }

    /// Returns whether the line, or the stream, has ended.
    fn read_to_line_end(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        let mut read = self.reader.by_ref().take(1 << 20).read_until(b'\n', line)?;
        if self.encoding != Encoding::Utf8 && line.len() % 2 == 1 {
            read += self.reader.by_ref().take(1).read_to_end(line)?;
        }
        self.bytes_read += read as u64;
        let ending: &[u8] = match self.encoding {
            Encoding::Utf8 => b"\n",
            Encoding::Utf16Le => b"\n\0",
            Encoding::Utf16Be => b"\0\n",
        };
        Ok(read == 0 || line.ends_with(ending))
    }

    fn decode(&self, bytes: Vec<u8>) -> Result<String, Unreadable> {
        let slowly = |bytes: &[u8]| {
            self.encoding
                .decode(bytes)
                .map_err(|error| Unreadable::NotText(error.line))
        };
        match self.encoding {
            Encoding::Utf8 => String::from_utf8(bytes).or_else(|error| slowly(error.as_bytes())),
            Encoding::Utf16Le | Encoding::Utf16Be => slowly(&bytes),
        }
    }
}
