//! Why a file cannot be read or written.

use std::{io, path::PathBuf};

use pith_signer_core::text::NotText;

use crate::path::name;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot read {}: {cause}", name(path))]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} is larger than {} KiB; check that it is the right file", name(path), limit >> 10)]
    TooLarge { path: PathBuf, limit: usize },
    #[error("{}: {cause}", name(path))]
    NotText { path: PathBuf, cause: NotText },
    #[error("{} is empty; write the secret into it", name(path))]
    EmptySecret { path: PathBuf },
    #[error("{} already exists; choose another name, or move it away", name(path))]
    Exists { path: PathBuf },
    #[error("cannot write {}: {cause}", name(path))]
    Write { path: PathBuf, cause: io::Error },
}

impl FileError {
    /// Whether the file was to be written, and not read.
    pub fn is_about_writing(&self) -> bool {
        matches!(self, Self::Exists { .. } | Self::Write { .. })
    }
}
