//! The file `head`. What is read from it is written back as the same.
#![no_main]

#[allow(dead_code)]
#[path = "../../crates/signer/src/ledger/head_file.rs"]
mod head_file;

use std::fs;

use head_file::{HeadFile, Seen};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let Ok(seen) = Seen::read(file.path()) else {
        return;
    };
    HeadFile::open(file.path(), seen.unwrap()).unwrap();
    assert_eq!(Seen::read(file.path()).unwrap(), seen);
});
