//! Reads text and secrets, up to a limit.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use pith_signer_core::text;
use zeroize::Zeroizing;

use crate::{error::FileError, path::is_standard_stream};

/// Room for the largest document that can be signed, with its signature and indentation.
pub const MAX_FILE_BYTES: usize = 128 << 20;
const MAX_SECRET_BYTES: usize = 64 << 10;

pub fn read_text(path: &Path) -> Result<String, FileError> {
    decode(path, &read_bytes(path)?)
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    read_into(path, MAX_FILE_BYTES, &mut bytes)?;
    refuse_compressed(path, &bytes)?;
    Ok(bytes)
}

/// Says so if a file that should be text starts as an archive does.
pub fn refuse_compressed(path: &Path, start: &[u8]) -> Result<(), FileError> {
    let format = match start {
        [0x1f, 0x8b, ..] => "gzip",
        [b'P', b'K', 3, ..] => "zip",
        [0x28, 0xb5, 0x2f, ..] => "zstd",
        [0xfd, b'7', b'z', ..] => "xz",
        [b'B', b'Z', b'h', ..] => "bzip2",
        _ => return Ok(()),
    };
    Err(FileError::Compressed {
        path: path.into(),
        format,
    })
}

/// A secret's text, without one final line ending. An empty one is refused.
pub fn read_secret(path: &Path) -> Result<Zeroizing<String>, FileError> {
    let bytes = read_secret_bytes(path)?;
    let mut secret = Zeroizing::new(decode(path, &bytes)?);
    let line = secret.strip_suffix("\r\n").or(secret.strip_suffix('\n'));
    let length = line.map_or(secret.len(), str::len);
    secret.truncate(length);
    if secret.trim().is_empty() {
        return Err(FileError::EmptySecret { path: path.into() });
    }
    Ok(secret)
}

pub fn read_secret_bytes(path: &Path) -> Result<Zeroizing<Vec<u8>>, FileError> {
    // Sized once, so that growing leaves no copy behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_SECRET_BYTES + 64));
    read_into(path, MAX_SECRET_BYTES, &mut bytes)?;
    Ok(bytes)
}

/// `-` is stdin.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>, FileError> {
    if is_standard_stream(path) {
        return Ok(Box::new(io::stdin()));
    }
    if path.is_dir() {
        return Err(FileError::Folder { path: path.into() });
    }
    let file = File::open(path).map_err(|cause| FileError::Read {
        path: path.into(),
        cause,
    })?;
    Ok(Box::new(file))
}

fn read_into(path: &Path, limit: usize, bytes: &mut Vec<u8>) -> Result<(), FileError> {
    let read = open(path)?.take(limit as u64 + 1).read_to_end(bytes);
    let length = read.map_err(|cause| FileError::Read {
        path: path.into(),
        cause,
    })?;
    if length > limit {
        return Err(FileError::TooLarge {
            path: path.into(),
            limit,
        });
    }
    Ok(())
}

fn decode(path: &Path, bytes: &[u8]) -> Result<String, FileError> {
    text::decode(bytes).map_err(|cause| FileError::NotText {
        path: path.into(),
        cause,
    })
}
