//! Finds the documents in a piece that holds several: an array of them, or values end to end.

use serde_json::{Deserializer, value::RawValue};

use crate::{document::Document, lines::Unreadable};

/// Each takes some 100 bytes, however short its text.
const MAX_DOCUMENTS: usize = 1_000_000;

/// What an array at the top of a file is.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrays {
    ListsOfDocuments,
    Values,
}

/// A piece that is not JSON stays whole, and fails when it is parsed.
pub fn split(piece: Document, arrays: Arrays) -> Vec<Document> {
    let Ok(text) = &piece.content else {
        return vec![piece];
    };
    let text = text.trim_start_matches('\u{feff}');
    let is_list =
        |text: &str| arrays == Arrays::ListsOfDocuments && text.trim_ascii_start().starts_with('[');
    if !is_list(text) && !text.contains("}{") {
        return vec![piece];
    }
    let content = match documents_in(text, is_list) {
        Err(_) => return vec![piece],
        Ok(parts) if parts.is_empty() => Err(Unreadable::EmptyList),
        Ok(parts) if parts.len() > MAX_DOCUMENTS => Err(Unreadable::TooLong),
        Ok(parts) => return locate(&piece, text, &parts),
    };
    vec![Document { content, ..piece }]
}

/// serde_json only finds where each value ends. Each is then read by our own parser.
fn documents_in(text: &str, is_list: impl Fn(&str) -> bool) -> serde_json::Result<Vec<&str>> {
    let mut parts = Vec::new();
    for value in Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value?.get();
        if is_list(value) {
            let items: Vec<&RawValue> = serde_json::from_str(value)?;
            parts.extend(items.into_iter().take(MAX_DOCUMENTS + 1).map(RawValue::get));
        } else {
            parts.push(value);
        }
        if parts.len() > MAX_DOCUMENTS {
            break;
        }
    }
    Ok(parts)
}

/// `parts` are slices of `text`, in order.
fn locate(piece: &Document, text: &str, parts: &[&str]) -> Vec<Document> {
    let mut documents = Vec::with_capacity(parts.len());
    let mut line = piece.line;
    let mut indent = 0;
    let mut passed = 0;
    for part in parts {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        let between = &text[passed..start];
        line += between.matches('\n').count();
        indent = match between.rsplit_once('\n') {
            Some((_, last_line)) => last_line.chars().count(),
            None => indent + between.chars().count(),
        };
        passed = start;
        documents.push(Document {
            file: piece.file.clone(),
            line,
            indent,
            content: Ok((*part).into()),
        });
    }
    documents
}
