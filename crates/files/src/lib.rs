//! Reads files as people save them, and writes files so that a crash leaves the old or the new.
//!
//! This crate is internal to pith-signer, and its items may change in any release.
#![doc(hidden)]

mod error;
#[cfg(feature = "write")]
mod partial;
mod path;
mod read;
#[cfg(feature = "write")]
mod write;

pub use error::FileError;
#[cfg(feature = "write")]
pub use partial::partial_file;
pub use path::{is_standard_stream, name, output_name};
pub use read::{
    MAX_FILE_BYTES, open, read_bytes, read_secret, read_secret_bytes, read_text, refuse_compressed,
};
#[cfg(feature = "write")]
pub use write::{Readers, create, install, is_stdout, is_stream, replace, written};
