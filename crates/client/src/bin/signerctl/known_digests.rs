//! Reads a builder's own record of what it had signed: its documents, or their digests.
//!
//! What this misses is taken for a thief's, so anything that cannot be read stops it.

use std::path::Path;

use pith_signer_core::{
    digest::Digest,
    document::{Kind, digest_of},
    history::KeyRing,
};
use pith_signer_files as files;
use pith_signer_terminal::{Context, Exit, Result, fail};

use crate::{document::Document, documents::Documents};

pub fn read(path: &Path, keys: &KeyRing, mut found: impl FnMut(Digest)) -> Result<()> {
    let mut documents = Documents::open(path)?;
    while let Some(batch) = documents.next_batch()? {
        for document in &batch {
            let digests = if document.text()?.trim_start().starts_with('{') {
                in_document(document, keys)
            } else {
                in_lines(document)
            };
            let subject = format!(
                "nothing was retracted, as {} cannot be read",
                files::name(path)
            );
            digests
                .or_exit(Exit::Usage, subject)?
                .into_iter()
                .for_each(&mut found);
        }
    }
    Ok(())
}

fn in_document(document: &Document, keys: &KeyRing) -> Result<Vec<Digest>> {
    let unsigned = match document.inspect(keys) {
        Ok(inspection) => return Ok(inspection.claims.iter().map(|claim| claim.digest).collect()),
        Err(failure) => failure,
    };
    // A record's digest is the same before it is signed. Signing changes an event's and a bundle's.
    let canonical = document.parse()?;
    let record = canonical.root().object();
    let record = record.filter(|object| matches!(Kind::of(object), Ok(Kind::Record)));
    let record = record.filter(|object| !object.has("receipt"));
    match record.map(|record| digest_of(&record)) {
        Some(Ok(digest)) => Ok(vec![digest]),
        _ => fail!(Usage, "{unsigned}; give each document as it was signed"),
    }
}

/// One digest a line, alone, in quotes, or before a file's name as `sha256sum` writes it.
fn in_lines(document: &Document) -> Result<Vec<Digest>> {
    let mut digests = Vec::new();
    for (line, number) in document.text()?.lines().zip(document.line..) {
        if let Some(word) = line.split_whitespace().next() {
            let place = format!("line {number} of a list of digests is not a digest");
            digests.push(word.trim_matches('"').parse().or_exit(Exit::Usage, place)?);
        }
    }
    Ok(digests)
}
