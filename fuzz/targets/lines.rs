//! How signerctl cuts a file into documents. Nothing may be lost, repeated or put on the wrong line.
#![no_main]

#[allow(dead_code)]
#[path = "../../crates/client/src/bin/signerctl/lines.rs"]
mod lines;
#[allow(dead_code)]
#[path = "../../crates/client/src/bin/signerctl/pieces.rs"]
mod pieces;
#[path = "../../crates/client/src/bin/signerctl/values.rs"]
mod values;

/// As much of signerctl's as the splitter uses. The rest is messages, which need the whole program.
mod document {
    use std::sync::Arc;

    use pith_signer_core::json::Canonical;

    pub struct Document {
        pub file: Arc<str>,
        pub line: usize,
        pub indent: usize,
        pub content: Result<String, crate::lines::Unreadable>,
    }

    impl Document {
        pub fn length(&self) -> usize {
            self.content.as_ref().map_or(0, String::len)
        }

        pub fn parse(&self) -> Result<Canonical, ()> {
            Canonical::parse(self.content.as_ref().map_err(drop)?).map_err(drop)
        }
    }
}

use std::io::Cursor;

use document::Document;
use pith_signer_core::text;
use values::Arrays;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    for is_named_json_lines in [false, true] {
        let pieces = cut(file, is_named_json_lines);
        assert!(pieces.is_sorted_by(|one, next| one.line < next.line));
        let Ok(whole) = text::decode(file) else {
            continue;
        };
        let kept: String = pieces.iter().map(text_of).collect();
        assert_eq!(without_space(&kept), without_space(&whole));
        for arrays in [Arrays::ListsOfDocuments, Arrays::Values] {
            let pieces = cut(file, is_named_json_lines).into_iter();
            for document in pieces.flat_map(|piece| values::split(piece, arrays)) {
                check_place(&document, &whole);
            }
        }
    }
});

fn cut(file: &[u8], is_named_json_lines: bool) -> Vec<Document> {
    let lines = lines::Lines::new(Box::new(Cursor::new(file.to_vec()))).unwrap();
    let mut pieces = pieces::Pieces::new("file".into(), lines, is_named_json_lines).unwrap();
    std::iter::from_fn(|| pieces.next().unwrap()).collect()
}

fn text_of(piece: &Document) -> &str {
    piece.content.as_deref().ok().expect("the file is text")
}

fn without_space(text: &str) -> String {
    let is_space = |character: char| character.is_ascii_whitespace() || character == '\u{feff}';
    text.replace(is_space, "")
}

fn check_place(document: &Document, whole: &str) {
    let Ok(text) = &document.content else { return };
    let first_line = text.split('\n').next().unwrap();
    let line = whole.split('\n').nth(document.line - 1).unwrap();
    let from_there: String = line.chars().skip(document.indent).collect();
    assert!(from_there.contains(first_line));
}
