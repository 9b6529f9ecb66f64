//! Evidence files: one that is read is recognised, and is written back with the same contents.
#![no_main]

use pith_signer_core::evidence_file::{Presented, is_evidence_file};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let is_recognised = is_evidence_file(text);
    let Ok(Presented { contents, .. }) = Presented::read(text) else {
        return;
    };
    // JSON can spell the mark with escapes, and such a file is then no document either.
    assert!(is_recognised || text.contains("\\u"));
    let again = Presented::read(&contents.write()).unwrap();
    assert_eq!(again.misstated_anchor, None);
    assert_eq!(again.contents.document, contents.document);
    assert_eq!(again.contents.key_document, contents.key_document);
    assert_eq!(again.contents.proofs, contents.proofs);
});
