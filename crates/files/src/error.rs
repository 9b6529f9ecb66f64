//! Why a file cannot be read or written.

use std::{io, path::PathBuf};

use pith_signer_core::text::NotText;

use crate::path::{name, output_name};

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot read {}: {cause}", name(path))]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} is larger than {} KiB; check that it is the right file", name(path), limit >> 10)]
    TooLarge { path: PathBuf, limit: usize },
    #[error("{}: {cause}", name(path))]
    NotText { path: PathBuf, cause: NotText },
    #[error("{} is a folder; name the files in it", name(path))]
    Folder { path: PathBuf },
    #[error(
        "{} is compressed with {format}; unpack it first, or pipe it in and give - as the file",
        name(path)
    )]
    Compressed { path: PathBuf, format: &'static str },
    #[error("{} is empty; write the secret into it", name(path))]
    EmptySecret { path: PathBuf },
    #[error("{} already exists; choose another name, or move it away", name(path))]
    Exists { path: PathBuf },
    #[error("cannot write {}: {cause}", output_name(path))]
    Write { path: PathBuf, cause: io::Error },
}

impl FileError {
    /// Whether the file was to be written, and not read.
    pub fn is_about_writing(&self) -> bool {
        matches!(self, Self::Exists { .. } | Self::Write { .. })
    }
}
