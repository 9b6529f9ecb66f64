//! Paths as people give them, and as messages show them.

use std::path::Path;

use pith_signer_core::text;

/// `-` is stdin where a file is read, and stdout where one is written.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The path of an output, for a message.
pub fn output_name(path: &Path) -> String {
    if is_standard_stream(path) {
        "stdout".into()
    } else {
        name(path)
    }
}

/// A path for a message.
pub fn name(path: &Path) -> String {
    if is_standard_stream(path) {
        "stdin".into()
    } else {
        text::printable(&path.to_string_lossy())
    }
}
